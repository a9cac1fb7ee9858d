"""Write and load runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pentad.model.cause import Blame, blame_on, cause_number, prevailing
from pentad.model.errors import InputError, NotFoundError
from pentad.model.facts import Derived
from pentad.model.run import BY_MODEL, Run, Span
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, insert_many, lock
from pentad.store.engine.store import Store
from pentad.store.runs.facts import delete_derived, insert_derived
from pentad.store.runs.partitions import keys_for_batches
from pentad.store.runs.ratings import update_ratings
from pentad.store.runs.rows import (
    insert_spans,
    insert_verdicts,
    run_from,
    run_row,
    span_from,
    verdict_from,
)
from pentad.store.runs.selection import selected
from pentad.store.runs.sizes import in_portions
from pentad.store.schema.columns import now
from pentad.store.schema.runs import runs, spans, verdicts
from pentad.text.masking import digest, mask

_WRITTEN_ONCE = {"pk", "project_id", "run_id", "recorded_at", "content_hash"}
_CLEARED = dict.fromkeys(set(runs.c.keys()) - _WRITTEN_ONCE)
_REWRITE = runs.update().where(runs.c.pk == sa.bindparam("key"))
# Built once, since building it takes longer than running it.
_BY_IDS = sa.select(
    *runs.c["run_id", "pk", "batch_id", "recorded_at", "content_hash", "success", *Blame._fields]
).where(
    runs.c.project_id == sa.bindparam("project"),
    runs.c.run_id.in_(sa.bindparam("ids", expanding=True)),
)
_KEYS = sa.select(runs.c.pk, runs.c.run_id).where(runs.c.project_id == sa.bindparam("project"))
_BY_ID = _KEYS.where(runs.c.run_id == sa.bindparam("id"))
_BY_PLACE = _KEYS.where(
    runs.c.batch_id == sa.bindparam("batch"),
    runs.c.task_id == sa.bindparam("task"),
    sa.cast(runs.c.attempt, sa.Text) == sa.bindparam("attempt"),
)


@dataclass(slots=True)
class Prepared:
    """A run that is ready to store."""

    run: Run
    derived: Derived | None  # None while it is running
    content_hash: str | None = None  # of the run as it arrived, to tell a repeat from a change
    size: int = 0  # in bytes of JSON, where that is known


def run_id_for(batch: str, task_id: str, attempt: int) -> str:
    return digest([batch, task_id, attempt])[:16]


def save_runs(tx: Tx, project_id: int, prepared: Sequence[Prepared]) -> None:
    """Insert each run, or rewrite the one with its `run_id`, which keeps its scores."""
    by_id = {mask(_id_of(item.run)): item for item in prepared}
    lock_runs(tx, project_id, by_id)
    known = {row.run_id: row for row in _lookup(tx, project_id, by_id)}
    time = now()
    rows = {}
    for run_id, item in by_id.items():
        stored = known.get(run_id)
        if stored and stored.batch_id not in (None, item.run.batch_id and mask(item.run.batch_id)):
            raise InputError(f"Run {run_id} is in batch '{stored.batch_id}'. Choose another id.")
        recorded_at = stored.recorded_at if stored else time
        _settle_cause(item, stored)
        row = rows[run_id] = run_row(item.run)
        row.update(project_id=project_id, recorded_at=recorded_at)
        row["listed_at"] = item.run.started_at or recorded_at
        if item.content_hash is not None:
            row["content_hash"] = item.content_hash

    if known:
        tx.execute(_REWRITE, [_rewritten(rows[id_], stored) for id_, stored in known.items()])
    for pks in chunks(stored.pk for stored in known.values()):
        tx.execute(spans.delete().where(spans.c.run_pk.in_(pks)))
        tx.execute(verdicts.delete().where(verdicts.c.run_pk.in_(pks)))
        delete_derived(tx, pks)
    new = [run_id for run_id in by_id if run_id not in known]
    _insert_runs(tx, [rows[run_id] for run_id in new])

    pk_of = {run_id: stored.pk for run_id, stored in known.items()} | run_pks(tx, project_id, new)
    placed = [
        (pk_of[run_id], position, span)
        for run_id, item in by_id.items()
        for position, span in enumerate(item.run.spans)
    ]
    insert_spans(tx, placed)
    insert_verdicts(tx, {pk_of[run_id]: item.run.verdicts for run_id, item in by_id.items()})
    derived = [(pk_of[i], rows[i], item.derived) for i, item in by_id.items() if item.derived]
    insert_derived(tx, derived)
    update_ratings(tx, (stored.pk for stored in known.values()), were_unrated=True)


def _insert_runs(tx: Tx, rows: list[dict[str, Any]]) -> None:
    batched = [row for row in rows if "batch_id" in row]
    if keys := keys_for_batches(tx, len(batched)):
        insert_many(tx, runs, [row | {"pk": pk} for row, pk in zip(batched, keys, strict=True)])
        rows = [row for row in rows if "batch_id" not in row]
    insert_many(tx, runs, rows)


def save_verdicts(tx: Tx, project_id: int, item: Prepared) -> None:
    """For one of `locked_runs`, of which only the verdicts and so the facts have changed."""
    run, derived = item.run, item.derived
    assert derived is not None
    (stored,) = _lookup(tx, project_id, [str(run.run_id)])
    _settle_cause(item, stored)
    tx.execute(verdicts.delete().where(verdicts.c.run_pk == stored.pk))
    insert_verdicts(tx, {stored.pk: run.verdicts})
    row = run_row(run) | {
        "project_id": project_id,
        "listed_at": run.started_at or stored.recorded_at,
    }
    delete_derived(tx, [stored.pk])
    insert_derived(tx, [(stored.pk, row, derived)])
    update_ratings(tx, [stored.pk], were_unrated=True)


def _settle_cause(item: Prepared, stored: sa.Row[Any] | None) -> None:
    """Done here, under the run's lock, so that no kind of rewrite can lose a person's cause."""
    run, derived = item.run, item.derived
    before = Blame(*stored[-len(Blame._fields) :]) if stored and stored.cause_source else None
    # One that failed only a metric or a claim keeps a judge's cause while its grade stays.
    failed = derived is None or derived.facts.success is False
    failed |= stored is not None and stored.success == run.success and run.success is not False
    blame = prevailing(before, blame_on(run), derived.cause if derived else None, failed=failed)
    if blame or run.root_cause:
        run.root_cause, run.failure_stage, run.cause_source, run.cause_note = blame or (None,) * 4
    if blame and derived:
        derived.facts.cause_number = cause_number(blame.root_cause)
        derived.facts.cause_rank = blame.rank


def forget_causes(tx: Tx, project_id: int, run_ids: Sequence[str]) -> None:
    """Save the runs afterwards, in the same transaction."""
    mine = sa.and_(runs.c.project_id == project_id, runs.c.run_id.in_(run_ids))
    tx.execute(runs.update().where(mine).values(dict.fromkeys(Blame._fields)))


def _rewritten(row: dict[str, Any], stored: sa.Row[Any]) -> dict[str, Any]:
    return _CLEARED | {"key": stored.pk, "content_hash": stored.content_hash} | row


def _id_of(run: Run) -> str:
    if run.run_id is None:
        assert run.batch_id is not None and run.task_id is not None and run.attempt is not None
        run.run_id = run_id_for(run.batch_id, run.task_id, run.attempt)
    return run.run_id


def lock_runs(tx: Tx, project_id: int, run_ids: Iterable[str]) -> None:
    """Call before loading runs that this transaction will change and save."""
    lock(tx, *(f"run {project_id} {run_id}" for run_id in run_ids))


def run_pks(tx: Tx, project_id: int, run_ids: Iterable[str]) -> dict[str, int]:
    """The keys that other tables refer to runs by, for those of `run_ids` that exist."""
    return {row.run_id: row.pk for row in _lookup(tx, project_id, run_ids)}


def _lookup(tx: Tx, project_id: int, run_ids: Iterable[str]) -> Iterator[sa.Row[Any]]:
    for some in chunks(run_ids):
        yield from tx.execute(_BY_IDS, {"project": project_id, "ids": some}).all()


def put_spans(tx: Tx, project_id: int, run_id: str, changed: Mapping[int, Span]) -> None:
    """Write some spans of a running run, each at its place in `run.spans`."""
    pk = run_pks(tx, project_id, [run_id]).get(run_id)
    if pk is None:
        raise NotFoundError(f"Run {run_id} was deleted while it ran.")
    for positions in chunks(changed):
        tx.execute(spans.delete().where(spans.c.run_pk == pk, spans.c.position.in_(positions)))
    insert_spans(tx, [(pk, position, span) for position, span in changed.items()])


def content_hashes(tx: Tx, selection: Selection) -> dict[str, str | None]:
    query = sa.select(runs.c.run_id, runs.c.content_hash).where(selected(selection, runs))
    return {row.run_id: row.content_hash for row in tx.execute(query)}


def questions_asked(tx: Tx, project_id: int, batch: str) -> Iterator[tuple[str, str | None]]:
    """The task id and the input of each run of a batch."""
    mine = selected(Selection(project_id=project_id, batch=batch), runs)
    query = sa.select(runs.c.task_id, runs.c.input).where(mine).order_by(runs.c.pk)
    rows = tx.execute(query, execution_options={"yield_per": 1000})
    return ((task_id, text) for task_id, text in rows)


def load_runs(tx: Tx, selection: Selection, *, with_spans: bool = True) -> list[Run]:
    """In the order they were first stored. For more than fit in memory, use `run_pages`."""
    return _load(tx, selected(selection, runs), with_spans)


def locked_runs(tx: Tx, project_id: int, run_ids: Sequence[str]) -> list[Run]:
    """Those that still exist, as they are now, for this transaction to change and save."""
    lock_runs(tx, project_id, run_ids)
    return load_runs(tx, Selection(project_id=project_id, run_ids=run_ids))


def run_pages(store: Store, selection: Selection, size: int = 200) -> Iterator[list[Run]]:
    """Whole runs, some at a time, with no transaction held in between."""
    with store.read() as tx:
        query = sa.select(runs.c.pk, runs.c.run_id).where(selected(selection, runs))
        ids = dict(tx.execute(query).all())
    mine = runs.c.project_id + 0 == selection.project_id  # the sum keeps it off the project's index
    for page in _pages(store, sorted(ids), size):
        with store.read() as tx:
            loaded = _load(tx, runs.c.pk.in_(page) & mine, with_spans=True)
        # SQLite gives a deleted run's key to the next one, which need not be selected.
        wanted = {ids[pk] for pk in page}
        yield [run for run in loaded if run.run_id in wanted]


def pages_by_id(
    store: Store, project_id: int, run_ids: Iterable[str], size: int = 100
) -> Iterator[list[Run]]:
    """As `run_pages`, in the order of `run_ids`, without those that have been deleted."""
    for some in chunks(run_ids, size):
        with store.read() as tx:
            pk_of = run_pks(tx, project_id, some)
        id_of = {pk_of[run_id]: run_id for run_id in some if run_id in pk_of}
        for page in _pages(store, id_of, size):
            wanted = [id_of[pk] for pk in page]
            with store.read() as tx:
                loaded = load_runs(tx, Selection(project_id=project_id, run_ids=wanted))
            by_id = {run.run_id: run for run in loaded}
            yield [by_id[run_id] for run_id in wanted if run_id in by_id]


def _pages(store: Store, pks: Iterable[int], size: int) -> Iterator[list[int]]:
    for some in chunks(pks, size):
        with store.read() as tx:
            portions = in_portions(tx, some)
        yield from portions


def _load(tx: Tx, condition: sa.ColumnElement[bool], with_spans: bool) -> list[Run]:
    rows = tx.execute(sa.select(runs).where(condition)).mappings().all()
    by_pk = {row["pk"]: run_from(row) for row in sorted(rows, key=lambda row: row["pk"])}
    for pks in chunks(by_pk if with_spans else ()):
        query = sa.select(spans).where(spans.c.run_pk.in_(pks))
        for row in tx.execute(query.order_by(spans.c.run_pk, spans.c.position)).mappings():
            by_pk[row["run_pk"]].spans.append(span_from(row))
        query = sa.select(verdicts).where(verdicts.c.run_pk.in_(pks))
        for row in tx.execute(query.order_by(verdicts.c.run_pk, verdicts.c.position)).mappings():
            run = by_pk[row["run_pk"]]
            run.verdicts = run.verdicts or []
            run.verdicts.append(verdict_from(row["eval_meta"]))
    return list(by_pk.values())


def find_run(tx: Tx, project_id: int, reference: str) -> Run:
    """The run with this id, or the only one whose id starts so, or BATCH/TASK[/ATTEMPT]."""
    return _load(tx, runs.c.pk == _found(tx, project_id, reference).pk, with_spans=True)[0]


def run_id_of(tx: Tx, project_id: int, reference: str) -> str:
    """As `find_run`, without reading the run."""
    return str(_found(tx, project_id, reference).run_id)


def _found(tx: Tx, project_id: int, reference: str) -> sa.Row[Any, Any]:
    if row := tx.execute(_BY_ID, {"project": project_id, "id": reference}).first():
        return row
    # A batch named after a branch has slashes of its own, and so can a task.
    cuts = [place for place, character in enumerate(reference) if character == "/"][:8]
    for cut in cuts:
        batch, rest = reference[:cut], reference[cut + 1 :]
        for task, attempt in ((rest, "1"), rest.rpartition("/")[::2]):
            place = {"project": project_id, "batch": batch, "task": task, "attempt": mask(attempt)}
            if row := tx.execute(_BY_PLACE, place).first():
                return row
    mine = runs.c.project_id == project_id
    if len(reference) <= 2000:  # SQLite refuses a very long pattern
        starting = _KEYS.where(runs.c.run_id.startswith(reference, autoescape=True)).limit(2)
        rows = tx.execute(starting, {"project": project_id}).all()
        if len(rows) > 1:
            raise InputError(f"Several runs' ids start with '{reference}'. Give more of the id.")
        if rows:
            return rows[0]
    batches = [reference, *(reference[:cut] for cut in cuts)]
    places = sa.select(runs.c.batch_id, runs.c.task_id, runs.c.attempt)
    near = tx.execute(places.where(mine, runs.c.batch_id.in_(batches)).limit(1)).first()
    example = f", such as '{'/'.join(map(str, near))}'" if near else ""
    raise NotFoundError(
        f"There is no run '{reference}'. Give a run's id, or BATCH/TASK/ATTEMPT{example}."
    )


def answers_of(
    tx: Tx, project_id: int, run_ids: Iterable[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Each run's input and output, in the order of `run_ids`."""
    query = sa.select(*runs.c["run_id", "input", "output"]).where(runs.c.project_id == project_id)
    for some in chunks(run_ids):
        rows = {row.run_id: row for row in tx.execute(query.where(runs.c.run_id.in_(some)))}
        yield from ((rows[run_id].input, rows[run_id].output) for run_id in some)


def count_runs(tx: Tx, selection: Selection) -> dict[str, int]:
    """How many there are of each status."""
    query = sa.select(runs.c.status, sa.func.count().label("n")).where(selected(selection, runs))
    return {row.status: row.n for row in tx.execute(query.group_by(runs.c.status))}


def grade_errors(tx: Tx, selection: Selection) -> dict[str, tuple[int, str]]:
    """By grader: on how many runs it could give no verdict, and one of the reasons."""
    query = sa.select(runs.c.graded_by, sa.func.count(), sa.func.min(runs.c.grade_error))
    query = query.where(selected(selection, runs), runs.c.grade_error.is_not(None))
    rows = tx.execute(query.where(runs.c.success.is_(None)).group_by(runs.c.graded_by))
    return {grader or "reported": (count, reason) for grader, count, reason in rows}


def model_graders(tx: Tx, selection: Selection) -> Counter[tuple[str, str]]:
    """How many runs each local model graded, by its name and their language."""
    graded = sa.select(runs.c.judge_meta).where(
        selected(selection, runs), runs.c.graded_by == BY_MODEL
    )
    metas = (meta or {} for meta in tx.scalars(graded))
    return Counter((str(meta.get("judge")), str(meta.get("language"))) for meta in metas)
