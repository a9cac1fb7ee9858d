"""Label what a grader, a metric or the verifier judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pentad.board.labelled import (
    GRADER,
    VERIFIER,
)
from pentad.formats.values import folded
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.model.annotation import FROM_CLIENTS, Annotation, person_in
from pentad.model.errors import InputError, NotFoundError, did_you_mean
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.production.wanted import queue_rated
from pentad.store.engine.database import Tx
from pentad.store.review import labels as stored
from pentad.store.runs.records import find_run, run_id_of
from pentad.store.scoring.scores import load_scores, thread_scores
from pentad.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class NewLabel:
    """`run` is anything that names a run. With no metric and no claim, it is about all of it."""

    passed: bool | None = None  # None takes the label back
    run: str | None = None
    span_id: str | None = None
    thread_id: str | None = None
    metric: str | None = None
    claim_id: str | None = None
    note: str | None = None
    sampled: bool = False  # `next_items` chose the item


def save_label(
    workspace: Workspace, subject: str, passed: bool | None, *, run_id: str | None, **about: Any
) -> None:
    """From a page. `about` is the rest of a `NewLabel`."""
    metric = None if subject in (GRADER, VERIFIER) else subject
    label = NewLabel(passed=passed, run=run_id, metric=metric, **about)
    if (subject == VERIFIER) != bool(label.claim_id):
        raise InputError("A label is about a claim only if it is for the verifier.")
    with workspace.store.write() as tx:
        annotation = annotation_for(tx, workspace, label, "web")
        stored.save_labels(tx, workspace.project_id, [annotation])
        queue_rated(tx, workspace.project_id, [annotation.run_id])


def is_own(workspace: Workspace, label: Annotation) -> bool:
    """Whether a new label of the same item, from this caller, would replace it."""
    return label.source != FROM_CLIENTS and label.person == person_in(workspace.author)


def correct_label(workspace: Workspace, run: str, id_: str, passed: bool | None, note: str) -> None:
    """One that was drawn at random still counts as that. None takes it back."""
    with workspace.store.write() as tx:
        run_id = run_id_of(tx, workspace.project_id, run)
        for old in stored.load_labels(tx, workspace.runs([run_id])):
            if old.id == id_ and is_own(workspace, old):
                value = None if passed is None else int(passed)
                new = replace(old, value=value, explanation=note or None, author=workspace.author)
                stored.save_labels(tx, workspace.project_id, [replace(new, id=None)])
                return queue_rated(tx, workspace.project_id, [run_id])
    raise NotFoundError("This run has no such label of yours. It may have been changed since.")


def last_label(workspace: Workspace, selection: Selection, subject: str) -> Annotation | None:
    """The newest that this caller gave on the page, for this subject."""
    with workspace.store.read() as tx:
        labels = stored.load_labels(tx, selection, named=folded(subject) != GRADER)
    mine = [
        each
        for each in labels
        if each.source == "web" and each.author == workspace.author
        if folded(VERIFIER if each.claim_id else each.name or GRADER) == folded(subject)
    ]
    return max(mine, key=lambda each: each.created_at or 0, default=None)


def annotation_for(tx: Tx, workspace: Workspace, label: NewLabel, source: str) -> Annotation:
    """Refuses a label whose run, claim or score does not exist."""
    project_id = workspace.project_id
    if bool(label.run) == bool(label.thread_id):
        raise InputError("A label is about one run, or one thread. Name one of the two.")
    if label.metric and label.claim_id:
        raise InputError("A label is about a metric or a claim, not both.")
    run_id = run_id_of(tx, project_id, label.run) if label.run else None
    name = None
    if label.metric:
        if run_id:
            scores = load_scores(tx, workspace.runs([run_id]))
        else:
            scores = thread_scores(tx, project_id, str(label.thread_id))
        scored = [score.metric for score in scores if score.span_id == (label.span_id or None)]
        name = named_among(
            label.metric, scored, f"'{label.run or label.thread_id}' has no score for"
        )
    claim_id = claim_text = None
    if label.claim_id:
        run = find_run(tx, project_id, run_id) if run_id else None
        claim_id, claim_text = _claim(run, label.claim_id)
    return Annotation(
        value=None if label.passed is None else int(label.passed),
        run_id=run_id,
        span_id=label.span_id or None,
        thread_id=label.thread_id or None,
        name=name,
        claim_id=claim_id,
        claim_text=claim_text,
        explanation=label.note or None,
        source=source,
        sampled=label.sampled,
        author=workspace.author,
    )


def _claim(run: Run | None, claim_id: str) -> tuple[str, str]:
    """With its text, by which the label finds it after the answer has been split anew."""
    verdicts = claim_verdicts(run) if run else []
    texts = {str(v.claim_id or v.claim_text): str(v.claim_text or v.claim_id) for v in verdicts}
    for spelt in (claim_id, claim_id.casefold(), f"c{claim_id}"):
        if spelt in texts:
            return spelt, texts[spelt]
    has = f"It has {', '.join(list(texts)[:20])}" if texts else "None of its claims was checked"
    raise NotFoundError(f"The run has no claim '{claim_id}'. {has}; see `pentad show`.")


def named_among(name: str, known: Sequence[str], lacking: str) -> str:
    for each in sorted(known, key=lambda each: each != name):
        if folded(each) == folded(name):
            return each
    there = f" There are: {', '.join(dict.fromkeys(known))}." if known else " Score it first."
    raise NotFoundError(f"{lacking} '{name}'.{did_you_mean(name, known) or there}")
