"""Two batches may give one question different numbers, or one number to different questions."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from pentad.board.said import Said
from pentad.figures.runs import Runs
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.records import questions_asked
from pentad.text.task_ids import as_given, is_number, question_in, set_apart


@dataclass(frozen=True)
class Pairing:
    renamed: dict[str, str]  # from ids of B, to what those tasks are called beside A's
    notes: list[Said]

    def applied(self, b: Runs) -> Runs:
        ids = [self.renamed.get(id_, id_) for id_ in b.task_ids] if self.renamed else b.task_ids
        return replace(b, task_ids=np.array(ids, dtype=object))


def pairing(tx: Tx, a: Selection, b: Selection) -> Pairing:
    """A question that both ask decides. Other wording may be another prompt for the same task."""
    in_a, in_b = _numbered(tx, a), _numbered(tx, b)
    differing = {id_: in_b[id_] for id_ in in_b if in_b[id_].isdisjoint(in_a.get(id_, ()))}
    asked_in_a: defaultdict[str | None, list[str]] = defaultdict(list)
    for id_, texts in in_a.items() if differing else ():
        if id_ in differing or id_ not in in_b:
            asked_in_a[question_in(min(texts))].append(id_)
    renamed, reworded = {}, []
    for id_, texts in differing.items():
        same = asked_in_a.get(question_in(min(texts)), [])
        if len(same) == 1:
            renamed[id_] = same.pop()
        elif id_ in in_a and id_ not in same:
            reworded.append(id_)
    moved, taken, notes = sum(old != new for old, new in renamed.items()), {*renamed.values()}, []
    renamed |= {
        id_: set_apart(id_, min(texts))
        for id_, texts in differing.items()
        if id_ in taken and id_ not in renamed
    }
    if moved:
        notes.append(Said("Paired by question, since their numbers differ: {n:task}.", n=moved))
    if reworded := [id_ for id_ in reworded if id_ not in taken]:
        notes.append(
            Said(
                "Paired by number, though their inputs differ: {n:task}, such as '{id}'. "
                "If those are other questions, the comparison means nothing.",
                n=len(reworded),
                id=reworded[0],
            )
        )
    return Pairing(renamed, notes)


def _numbered(tx: Tx, selection: Selection) -> dict[str, set[str]]:
    found = defaultdict(set)
    if selection.batch is not None:
        for task_id, text in questions_asked(tx, selection.project_id, selection.batch):
            if text and is_number(as_given(task_id)):
                found[task_id].add(text)
    return dict(found)
