"""Label what a grader, a metric or the verifier judged, and hold each against those labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pentad.board.labelled import (
    GRADER,
    VERIFIER,
    Calibration,
    ItemKey,
    Label,
    calibrate,
    carried_over,
    labels_by_subject,
)
from pentad.formats.values import folded
from pentad.metrics.graders import JUDGE
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.model.annotation import FROM_CLIENTS, Annotation, person_in
from pentad.model.errors import InputError, NotFoundError, did_you_mean
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.production.wanted import queue_rated
from pentad.review.agreement import Agreement, agreement
from pentad.review.dealing import open_to
from pentad.review.label_items import LabelItem, item_to_label
from pentad.store.engine.database import Tx
from pentad.store.review import labels as stored
from pentad.store.review.holds import held_by_others, hold_item
from pentad.store.review.labels import Judged
from pentad.store.runs.records import find_run
from pentad.store.scoring.scores import load_scores, thread_scores
from pentad.text.masking import digest
from pentad.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Subject:
    name: str  # GRADER, VERIFIER or a metric's
    n_items: int
    n_labelled: int
    agreement: Agreement | None
    by_person: Counter[str]  # how many labels each gave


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
        run_id = str(find_run(tx, workspace.project_id, run).run_id)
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
        labels = stored.load_labels(tx, selection)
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
    run = find_run(tx, project_id, label.run) if label.run else None
    name = None
    if label.metric:
        if run:
            scores = load_scores(tx, Selection(project_id=project_id, run_ids=[str(run.run_id)]))
        else:
            scores = thread_scores(tx, project_id, str(label.thread_id))
        scored = [score.metric for score in scores if score.span_id == (label.span_id or None)]
        name = _among(label.metric, scored, f"'{label.run or label.thread_id}' has no score for")
    claim_id, claim_text = _claim(run, label.claim_id) if label.claim_id else (None, None)
    return Annotation(
        value=None if label.passed is None else int(label.passed),
        run_id=run.run_id if run else None,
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


def _among(name: str, known: Sequence[str], lacking: str) -> str:
    for each in sorted(known, key=lambda each: each != name):
        if folded(each) == folded(name):
            return each
    there = f" There are: {', '.join(dict.fromkeys(known))}." if known else " Score it first."
    raise NotFoundError(f"{lacking} '{name}'.{did_you_mean(name, known) or there}")


class _Evidence:
    """Every verdict on the selected runs, by subject, and every label."""

    def __init__(self, workspace: Workspace, selection: Selection, only: str | None = None) -> None:
        wanted = only and folded(only)
        judged: dict[str, list[Judged]] = {}
        with workspace.store.read() as tx:
            self._labels = labels_by_subject(stored.load_labels(tx, selection))
            if wanted not in (GRADER, VERIFIER):
                judged |= sorted(stored.metric_verdicts(tx, selection).items())
            if wanted in (None, GRADER):
                grades = stored.grades(tx, selection)
                judged[GRADER] = [each for each in grades if each.by == JUDGE] or grades
            if wanted in (None, VERIFIER):
                judged[VERIFIER] = stored.claim_verdicts(tx, selection)
        self.judged = {name: verdicts for name, verdicts in judged.items() if verdicts}

    def labels(self, subject: str) -> dict[ItemKey, Label]:
        return self._labels.get(folded(subject), {})

    def named(self, subject: str) -> str:
        return _among(subject, list(self.judged), "These runs have no verdicts from")

    def calibration(self, subject: str) -> Calibration:
        judged = self.judged[subject]
        found = calibrate(subject, judged, self.labels(subject))
        if found.n or subject == VERIFIER or not any(each.by for each in judged):
            return found
        overall = calibrate(subject, judged, self.labels(GRADER))
        note = "It has no labels of its own, so it is held against those of whole runs."
        return replace(overall, borrowed=True, notes=[note, *overall.notes]) if overall.n else found

    def subject(self, name: str) -> Subject:
        judged, labels = self.judged[name], self.labels(name)
        given = [labels[each.item] for each in judged if each.item in labels]
        by_person = Counter(person for label in given for person in label.voices)
        return Subject(name, len(judged), len(given), agreement(judged, labels), by_person)

    def in_order(self, subject: str, seed: int) -> list[Judged]:
        return sorted(self.judged[subject], key=lambda each: digest([seed, each.item]))

    def in_doubt(self, subject: str) -> bool:
        """A rule needs no labels to be believed, but labels that it has are still counted."""
        examiners = {each.by for each in self.judged[subject]}
        by_model = JUDGE in examiners if subject == GRADER else examiners != {None}
        return by_model or bool(self.labels(subject))


def subjects(workspace: Workspace, selection: Selection) -> list[Subject]:
    """Each judged metric, the grader and the verifier, where they gave verdicts."""
    evidence = _Evidence(workspace, selection)
    return [
        evidence.subject(name)
        for name in evidence.judged
        if name == GRADER or evidence.in_doubt(name)
    ]


def next_items(
    workspace: Workspace, selection: Selection, subject: str, *, count: int = 1, seed: int = 0
) -> list[LabelItem]:
    """The first items that want a label, in a seeded random order, without their verdicts."""
    evidence = _Evidence(workspace, selection, subject)
    subject = evidence.named(subject)
    waiting = open_to(workspace, evidence.in_order(subject, seed), evidence.labels(subject), {})
    with workspace.store.read() as tx:
        return [item_to_label(tx, workspace, subject, each) for each in islice(waiting, count)]


def deal(
    workspace: Workspace, selection: Selection, subject: str, *, skip: int = 0, seed: int = 0
) -> LabelItem | None:
    """As `next_items`, less those that others have before them. It is held for its reviewer."""
    evidence = _Evidence(workspace, selection, subject)
    subject = evidence.named(subject)
    items, whose = (
        evidence.in_order(subject, seed),
        (workspace.project_id, subject, str(workspace.author)),
    )
    with workspace.store.write() as tx:
        held = held_by_others(tx, *whose)
        # Afresh, since someone may have labelled their item and moved on meanwhile.
        labels = labels_by_subject(stored.load_labels(tx, selection)).get(folded(subject), {})
        dealt = next(islice(open_to(workspace, items, labels, held), skip, None), None)
        if dealt is None:
            return None
        hold_item(tx, *whose, digest(dealt.item))
    with workspace.store.read() as tx:
        return item_to_label(tx, workspace, subject, dealt)


def calibration(workspace: Workspace, selection: Selection, subject: str) -> Calibration:
    evidence = _Evidence(workspace, selection, subject)
    return evidence.calibration(evidence.named(subject))


def calibrations(
    workspace: Workspace, selection: Selection, labels_from: Selection | None = None
) -> list[Calibration]:
    """Of whatever asked a model or has labels, here or in the batch `labels_from`."""
    evidence = _Evidence(workspace, selection)
    found = {n: evidence.calibration(n) for n in evidence.judged if evidence.in_doubt(n)}
    if labels_from is not None:
        for other in calibrations(workspace, labels_from):
            if other.n and other.subject in evidence.judged:
                own = evidence.calibration(other.subject)
                found[other.subject] = carried_over(own, other, str(labels_from.batch))
    return list(found.values())
