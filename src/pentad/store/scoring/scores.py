"""Write and load scores. An item has one current score for each metric; earlier ones are kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from pentad.model.score import Score, ScoreStatus, Target
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, insert_many, lock
from pentad.store.runs.changes import note_changed
from pentad.store.runs.ids import stored_threads
from pentad.store.runs.records import run_pks
from pentad.store.runs.selection import selected
from pentad.store.runs.visits import returns_to
from pentad.store.schema.columns import now
from pentad.store.schema.runs import runs
from pentad.store.schema.scores import scores
from pentad.text.masking import digest, mask

if TYPE_CHECKING:
    from pentad.model.case import Case

_FIELDS = [field.name for field in fields(Score)]
_COLUMNS = [scores.c[name] for name in _FIELDS]
# Spelt as in the partial index, or SQLite does not use that.
IS_CURRENT = sa.text("scores.is_current")
_later = scores.alias("later")
# Of a thread's scores for a metric, the one that stands for the thread.
OF_LAST_VISIT = ~sa.exists().where(
    *(_later.c[name] == scores.c[name] for name in ("project_id", "thread_id", "metric")),
    _later.c.run_pk.is_(None),
    _later.c.is_current,
    _later.c.visit_at.is_not(None),
    sa.or_(scores.c.visit_at.is_(None), _later.c.visit_at > scores.c.visit_at),
)

ScoreKey = tuple[str, str]  # an `item_key`, and a metric's name as stored


def item_key(
    target: Target,
    run_id: str | None = None,
    span_id: str | None = None,
    thread_id: str | None = None,
    visit_at: datetime | None = None,
) -> str:
    if target != "thread":
        return digest([target, run_id, span_id])
    return digest([target, thread_id, visit_at.timestamp()] if visit_at else [target, thread_id])


def item_of(item: "Score | Case") -> str:
    return item_key(item.target, item.run_id, item.span_id, item.thread_id, item.visit_at)


class Standing(NamedTuple):
    """The little of a current score that says whether to make another."""

    score_id: int
    collection: str | None
    status: ScoreStatus
    fingerprint: str
    created_at: datetime
    reason: str | None


_STANDING = sa.select(*scores.c["item", "metric", *Standing._fields]).where(
    scores.c.project_id == sa.bindparam("project_id"),
    scores.c.item.in_(sa.bindparam("items", expanding=True)),
    IS_CURRENT,
)


def standing_scores(tx: Tx, project_id: int, items: Iterable[str]) -> dict[ScoreKey, Standing]:
    return {
        (item, metric): Standing(*rest)
        for some in chunks(set(items))
        for item, metric, *rest in tx.execute(_STANDING, {"project_id": project_id, "items": some})
    }


def save_scores(
    tx: Tx,
    project_id: int,
    new: Sequence[Score],
    is_needless: Callable[[Score, Standing], bool] = lambda new, current: False,
) -> int:
    """Make these the current scores, and return how many were written.

    One whose run or thread has been deleted is dropped. So is one that `is_needless` beside the
    current score, which is asked under the item's lock.
    """
    by_key = {(item_of(score), mask(score.metric)): score for score in new}
    lock(tx, *(f"score {project_id} {item}" for item, _ in by_key))
    current = standing_scores(tx, project_id, (item for item, _ in by_key))
    threads = stored_threads(
        tx, project_id, {str(s.thread_id) for s in new if s.target == "thread"}
    )
    pk_of = run_pks(tx, project_id, {score.run_id for score in new if score.run_id})
    rows: list[dict[str, Any]] = []
    replaced = []
    for key, score in by_key.items():
        run_pk = None if score.target == "thread" else pk_of.get(mask(score.run_id or ""))
        if run_pk is None and (
            score.target != "thread" or mask(str(score.thread_id)) not in threads
        ):
            continue
        if old := current.get(key):
            if is_needless(score, old):
                continue
            replaced.append(old.score_id)
        row = {name: getattr(score, name) for name in _FIELDS if name != "score_id"}
        row.update(project_id=project_id, run_pk=run_pk, item=key[0], is_current=True)
        rows.append(row | {"created_at": now()})
    for ids in chunks(replaced):
        _retire(tx, scores.c.score_id.in_(ids))
    insert_many(tx, scores, rows)
    note_changed(tx, (pk_of[mask(row["run_id"])] for row in rows if row["run_pk"]))
    for thread_id in threads:  # a late trace can join two visits, or move the start of one
        gone = scores.c.visit_at.not_in(returns_to(tx, project_id, thread_id))
        _retire(tx, _of_thread(project_id, thread_id), scores.c.visit_at.is_not(None), gone)
    return len(rows)


def retire_elsewhere_in_thread(tx: Tx, thread: Selection, standing: Score) -> None:
    """A batch keeps a conversation's score on one of its runs, which need not stay the same one."""
    others = scores.c.run_id != standing.run_id
    same = (scores.c.metric == standing.metric, scores.c.span_id.is_(None))
    _retire(tx, of_runs(thread), others, *same)
    note_changed(tx, sa.select(runs.c.pk).where(selected(thread, runs)))


def _retire(tx: Tx, *conditions: sa.ColumnElement[bool]) -> None:
    tx.execute(scores.update().where(scores.c.is_current, *conditions).values(is_current=False))


def _of_thread(project_id: int, thread_id: str) -> sa.ColumnElement[bool]:
    mine = (scores.c.project_id == project_id, scores.c.thread_id == thread_id)
    return sa.and_(*mine, scores.c.run_pk.is_(None))


def of_runs(selection: Selection) -> sa.ColumnElement[bool]:
    return scores.c.run_pk.in_(sa.select(runs.c.pk).where(selected(selection, runs)))


def of_threads(selection: Selection) -> sa.ColumnElement[bool]:
    threads = sa.select(runs.c.thread_id).where(selected(selection, runs))
    mine = (scores.c.project_id == selection.project_id, scores.c.thread_id.in_(threads))
    return sa.and_(*mine, scores.c.run_pk.is_(None))


def load_scores(tx: Tx, selection: Selection, *, earlier: bool = False) -> list[Score]:
    """Of the selected runs and their spans, oldest first. `earlier` adds replaced scores."""
    return _load(tx, of_runs(selection), earlier)


def thread_scores(tx: Tx, project_id: int, thread_id: str, *, earlier: bool = False) -> list[Score]:
    """Each metric's of the last visit that has one. `earlier` adds all the rest."""
    mine = _of_thread(project_id, thread_id)
    return _load(tx, mine if earlier else sa.and_(mine, OF_LAST_VISIT), earlier)


def _load(tx: Tx, condition: sa.ColumnElement[bool], earlier: bool) -> list[Score]:
    query = sa.select(*_COLUMNS).where(condition, sa.true() if earlier else scores.c.is_current)
    rows = tx.execute(query.order_by(scores.c.score_id)).mappings()
    return [Score(**row) for row in rows]


def scored_metrics(tx: Tx, selection: Selection) -> set[str]:
    """Those with a current score on the selected runs, their spans or their threads."""
    names = sa.select(scores.c.metric).where(scores.c.is_current)
    return set(
        tx.scalars(sa.union(names.where(of_runs(selection)), names.where(of_threads(selection))))
    )


def has_metric(tx: Tx, project_id: int, name: str) -> bool:
    named = sa.func.lower(scores.c.metric) == sa.func.lower(sa.literal(name, scores.c.metric.type))
    return bool(tx.scalar(sa.select(sa.exists().where(scores.c.project_id == project_id, named))))


def metric_names(tx: Tx, project_id: int) -> list[str]:
    names = sa.select(scores.c.metric).where(scores.c.project_id == project_id, IS_CURRENT)
    return sorted(tx.scalars(names.distinct()))
