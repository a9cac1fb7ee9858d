"""Hold a grader, a metric or the verifier against labels, and choose what to label next."""

from collections import Counter
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice

import orjson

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
from pentad.model.selection import Selection
from pentad.review.agreement import Agreement, agreement
from pentad.review.dealing import open_to
from pentad.review.label_items import LabelItem, item_to_label
from pentad.review.labels import named_among
from pentad.store.review import labels as stored
from pentad.store.review.holds import held_by_others, hold_item
from pentad.store.review.labels import Judged
from pentad.text.masking import digest
from pentad.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Subject:
    name: str  # GRADER, VERIFIER or a metric's
    n_items: int
    n_labelled: int
    agreement: Agreement | None
    by_person: Counter[str]  # how many labels each gave


class Evidence:
    """Every verdict on the selected runs, by subject, and every label. Reading them is most of
    the work, so a page or a command makes one and asks it everything.
    """

    def __init__(self, workspace: Workspace, selection: Selection, only: str | None = None) -> None:
        self._workspace, self._selection = workspace, selection
        wanted = only and folded(only)
        judged: dict[str, list[Judged]] = {}
        with workspace.store.read() as tx:
            labels = stored.load_labels(tx, selection, named=wanted == VERIFIER)
            if wanted not in (GRADER, VERIFIER):
                judged |= sorted(stored.metric_verdicts(tx, selection).items())
            if wanted in (None, GRADER):
                grades = stored.grades(tx, selection)
                judged[GRADER] = [each for each in grades if each.by == JUDGE] or grades
            if wanted in (None, VERIFIER):
                judged[VERIFIER] = stored.claim_verdicts(tx, selection)
        self._labels = labels_by_subject(labels)
        self._judged = {name: verdicts for name, verdicts in judged.items() if verdicts}

    def subjects(self) -> list[Subject]:
        """Each judged metric, the grader and the verifier, where they gave verdicts."""
        return [self._subject(n) for n in self._judged if n == GRADER or self._in_doubt(n)]

    def calibration(self, subject: str) -> Calibration:
        subject = self._named(subject)
        judged = self._judged[subject]
        found = calibrate(subject, judged, self._labels_of(subject))
        if found.n or subject == VERIFIER or not any(each.by for each in judged):
            return found
        overall = calibrate(subject, judged, self._labels_of(GRADER))
        note = "It has no labels of its own, so it is held against those of whole runs."
        return replace(overall, borrowed=True, notes=[note, *overall.notes]) if overall.n else found

    def calibrations(self, labels_from: Selection | None = None) -> list[Calibration]:
        """Of whatever asked a model or has labels, here or in the batch `labels_from`."""
        found = {name: self.calibration(name) for name in self._judged if self._in_doubt(name)}
        if labels_from is not None:
            for other in Evidence(self._workspace, labels_from).calibrations():
                if other.n and other.subject in self._judged:
                    own = self.calibration(other.subject)
                    found[other.subject] = carried_over(own, other, str(labels_from.batch))
        return list(found.values())

    def next_items(self, subject: str, *, count: int = 1, seed: int = 0) -> list[LabelItem]:
        """The first items that want a label, in a seeded random order, without their verdicts."""
        workspace, subject = self._workspace, self._named(subject)
        waiting = open_to(workspace, self._in_order(subject, seed), self._labels_of(subject), {})
        with workspace.store.read() as tx:
            return [item_to_label(tx, workspace, subject, each) for each in islice(waiting, count)]

    def deal(self, subject: str, *, skip: int = 0, seed: int = 0) -> LabelItem | None:
        """As `next_items`, less those that others have before them. It is held for its reviewer."""
        workspace, subject = self._workspace, self._named(subject)
        items = self._in_order(subject, seed)
        whose = workspace.project_id, subject, str(workspace.author)
        with workspace.store.write() as tx:
            held = held_by_others(tx, *whose)
            # Afresh, since someone may have labelled their item and moved on meanwhile.
            given = stored.load_labels(tx, self._selection, named=folded(subject) != GRADER)
            labels = labels_by_subject(given).get(folded(subject), {})
            dealt = next(islice(open_to(workspace, items, labels, held), skip, None), None)
            if dealt is None:
                return None
            hold_item(tx, *whose, digest(dealt.item))
        with workspace.store.read() as tx:
            return item_to_label(tx, workspace, subject, dealt)

    def _labels_of(self, subject: str) -> dict[ItemKey, Label]:
        return self._labels.get(folded(subject), {})

    def _named(self, subject: str) -> str:
        return named_among(subject, list(self._judged), "These runs have no verdicts from")

    def _subject(self, name: str) -> Subject:
        judged, labels = self._judged[name], self._labels_of(name)
        given = [labels[each.item] for each in judged if each.item in labels]
        by_person = Counter(person for label in given for person in label.voices)
        return Subject(name, len(judged), len(given), agreement(judged, labels), by_person)

    def _in_order(self, subject: str, seed: int) -> list[Judged]:
        """By the items' digests. They were masked when they were stored."""
        return sorted(
            self._judged[subject], key=lambda each: sha256(orjson.dumps([seed, each.item])).digest()
        )

    def _in_doubt(self, subject: str) -> bool:
        """A rule needs no labels to be believed, but labels that it has are still counted."""
        examiners = {each.by for each in self._judged[subject]}
        by_model = JUDGE in examiners if subject == GRADER else examiners != {None}
        return by_model or bool(self._labels_of(subject))
