"""People's labels, and the verdicts that they are held against."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from pentad.model.annotation import FROM_CLIENTS, PERSON, Annotation
from pentad.model.cause import Blame
from pentad.model.run import REPORTED, Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.review.annotations import ANNOTATIONS, add_annotations
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import lock_runs, run_pks
from pentad.store.runs.selection import selected
from pentad.store.schema.annotations import annotations
from pentad.store.schema.runs import run_facts, runs, spans, verdicts
from pentad.store.schema.scores import scores
from pentad.store.scoring.scores import OF_LAST_VISIT, of_runs, of_threads
from pentad.text.masking import mask

_label = annotations.c
_SAME = ("run_pk", "span_id", "thread_id", "name", "claim_text")
_REPLACED = annotations.delete().where(
    _label.project_id == sa.bindparam("project"),
    _label.source != FROM_CLIENTS,
    *(_label[name].is_not_distinct_from(sa.bindparam(f"{name}_")) for name in _SAME[1:]),
    sa.case((_label.author.startswith(PERSON), _label.author)).is_not_distinct_from(
        sa.bindparam("person", type_=_label.author.type)
    ),
)
_REPLACED_ON_RUN = _REPLACED.where(_label.run_pk == sa.bindparam("run_pk_"))
_REPLACED_ON_THREAD = _REPLACED.where(_label.run_pk.is_(None))


class Judged(NamedTuple):
    """One verdict of a grader, a metric or a verifier."""

    run_id: str | None
    span_id: str | None
    thread_id: str | None  # only where a thread is what was judged
    claim_text: str | None
    passed: bool
    by: str | None  # the judge, grader or verifier; None for a metric that asks none
    value: float | None = None
    threshold: float | None = None
    claim_id: str | None = None
    confident: bool = True

    @property
    def item(self) -> tuple[str | None, ...]:
        return self[:4]


def save_labels(tx: Tx, project_id: int, labels: Sequence[Annotation]) -> None:
    """Each replaces its person's earlier label of the item, or else the one that has no person.

    One whose value is None only takes that back.
    """
    by_item = {(each.run_id, *(getattr(each, n) for n in _SAME[1:])): each for each in labels}
    run_ids = {each.run_id for each in labels if each.run_id}
    lock_runs(tx, project_id, run_ids)
    pks = run_pks(tx, project_id, run_ids)
    replaced = defaultdict(list)
    for (run_id, *rest), label in by_item.items():
        values = zip(_SAME, [pks.get(run_id or ""), *rest], strict=True)
        given = {"project": project_id, "person": label.person}
        given |= {f"{name}_": value for name, value in values}
        replaced[_REPLACED_ON_RUN if run_id else _REPLACED_ON_THREAD].append(given)
    for statement, parameters in replaced.items():
        tx.execute(statement, parameters)
    add_annotations(tx, project_id, [each for each in by_item.values() if each.value is not None])


def clear_for_replacing(tx: Tx, project_id: int, new: Mapping[str, Run]) -> int:
    """Delete the stored runs that these replace, and return how many had a person's word on them.

    One that keeps its input and output keeps its labels and a person's cause, but no scores.
    """
    run = runs.c
    said_of = sa.or_(run.cause_source == "person", sa.exists().where(_label.run_pk == run.pk))
    mine = Selection(project_id=project_id, run_ids=list(new))
    query = sa.select(run.pk, run.run_id, run.input, run.output)
    labelled = tx.execute(query.where(selected(mine, runs), said_of)).all()
    kept = [
        pk
        for pk, run_id, *texts in labelled
        if texts == [text and mask(text) for text in (new[run_id].input, new[run_id].output)]
    ]
    delete_runs(tx, mine, run.pk.not_in(kept))
    tx.execute(scores.delete().where(scores.c.run_pk.in_(kept)))
    others = runs.update().where(run.pk.in_(kept), run.cause_source != "person")
    tx.execute(others.values(dict.fromkeys(Blame._fields)))
    return len(labelled) - len(kept)


def load_labels(tx: Tx, selection: Selection, *, named: bool = False) -> list[Annotation]:
    """Of the selected runs, their spans and their threads; oldest first.

    `named` leaves out those of a whole run, of which live traffic may have very many.
    """
    mine: list[Any] = [_label.project_id == selection.project_id]
    if named:
        mine.append(sa.text("(annotations.name IS NOT NULL OR annotations.claim_id IS NOT NULL)"))
    threads = sa.select(runs.c.thread_id).where(selected(selection, runs))
    found = []
    for there, chosen in (
        (_label.run_pk.is_not(None), selected(selection, runs)),
        (_label.thread_id.is_not(None), _label.thread_id.in_(threads)),
    ):
        if tx.scalar(sa.select(sa.exists().where(*mine, there).select_from(annotations))):
            query = ANNOTATIONS.where(*mine, there, chosen).order_by(_label.created_at)
            found += [Annotation(**row) for row in tx.execute(query).mappings()]
    return found


def claim_labelled_run_ids(
    tx: Tx, project_id: int, verifier: str, language: str | None
) -> list[str]:
    """The project's runs that this verifier checked, and that have a label on a claim."""
    fact = run_facts.c
    labelled = sa.select(_label.run_pk).where(
        _label.project_id == project_id, _label.claim_id.is_not(None)
    )
    query = sa.select(fact.run_id).where(
        fact.run_pk.in_(labelled),
        fact.verifier == verifier,
        fact.language.is_not_distinct_from(language),
    )
    return list(tx.scalars(query))


def grades(tx: Tx, selection: Selection) -> list[Judged]:
    """A crash fails a run without anyone having judged it, so only completed runs are here."""
    run = runs.c
    query = sa.select(run.run_id, run.success, run.graded_by).where(
        selected(selection, runs), run.status == "completed", run.success.is_not(None)
    )
    return [Judged(run_id, None, None, None, *rest) for run_id, *rest in tx.execute(query)]


def metric_verdicts(tx: Tx, selection: Selection) -> dict[str, list[Judged]]:
    """The current scores that passed or failed, by metric."""
    score = scores.c
    query = sa.select(
        *(score.metric, score.run_id, score.span_id, score.thread_id, score.passed),
        *(score.judge, score.value, score.threshold, score.strict_mode),
    ).where(score.is_current, score.passed.is_not(None))
    found: dict[str, list[Judged]] = {}
    # A label is about a thread as it has ended.
    for which in (of_runs(selection), of_threads(selection) & OF_LAST_VISIT):
        for row in tx.execute(query.where(which)):
            item = (row.run_id, row.span_id, None if row.run_id else row.thread_id)
            scale = (None, None) if row.strict_mode else (row.value, row.threshold)
            judged = Judged(*item, None, row.passed, row.judge, scale[0], scale[1])
            found.setdefault(row.metric, []).append(judged)
    return found


def claim_verdicts(tx: Tx, selection: Selection) -> list[Judged]:
    """Those behind the claim figures, less the claims that had no source to be checked against."""
    fact = run_facts.c
    checked = sa.select(fact.run_id, fact.verifier).where(
        selected(selection, run_facts), fact.n_claims > 0
    )
    ours = checked.add_columns(verdicts.c.eval_meta).where(verdicts.c.run_pk == fact.run_pk)
    reported = checked.add_columns(spans.c.eval_meta).where(
        spans.c.run_pk == fact.run_pk, spans.c.kind == "verdict"
    )
    found = []
    for run_id, verifier, meta in chain.from_iterable(map(tx.execute, (ours, reported))):
        said = (meta or {}).get
        passed = said("ok") if said("supported") is None else said("supported")
        text = said("claim_text") or said("claim_id")
        asked = said("label") not in ("uncited", "fabricated_source")
        if text and asked and passed is not None and (said("verifier") or REPORTED) == verifier:
            claim = said("claim_id") or text, said("confident") is not False
            value = said("confidence")
            found.append(Judged(run_id, None, None, text, passed, verifier, value, None, *claim))
    return found
