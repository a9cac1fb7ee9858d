"""Which stored golden each arriving task is a newer form of."""

from collections import Counter
from collections.abc import Sequence

from pentad.model.dataset import Golden, is_conversation
from pentad.model.run import Run
from pentad.text.masking import digest, mask
from pentad.text.task_ids import as_given, is_number, question_in


def asked_by(task: Run) -> str | None:
    return digest([task.scenario, task.turns]) if is_conversation(task) else question_in(task.input)


def identity(task: Run) -> tuple[str | None, ...]:
    """Tasks that agree in this are one, in any list."""
    if task.task_id is None:
        return None, asked_by(task), _material(task), digest(task.expected)
    given = as_given(mask(task.task_id))
    return (given, asked_by(task)) if is_number(given) else (mask(task.task_id),)


def counterparts(given: Sequence[Run], stored: Sequence[Golden]) -> list[Golden | None]:
    """No golden is the counterpart of two tasks."""
    by_identity = {identity(golden.task): golden for golden in stored}
    asked = [Counter(map(asked_by, tasks)) for tasks in (given, (old.task for old in stored))]
    found = [by_identity.pop(identity(task), None) for task in given]
    left = list(by_identity.values())
    by_id = {old.task.task_id: old for old in left if old.task.task_id}
    by_question = {asked_by(old.task): old for old in left}
    by_material = {(asked_by(old.task), _material(old.task)): old for old in left}
    claimed: set[str | None] = set()
    for place, task in enumerate(given):
        if found[place]:
            continue
        question, old = asked_by(task), by_id.get(task.task_id or "")
        if old and question and asked_by(old.task):
            old = None  # the number is all that they share
        if old is None and question:
            # One question, such as "Sum this up", may be put about many passages.
            if asked[0][question] == asked[1][question] == 1:
                old = by_question.get(question)
            elif _material(task):
                old = by_material.get((question, _material(task)))
            old = old if old and _may_be_one(task, old.task) else None
        if old and old.id not in claimed:
            claimed.add(old.id)
            found[place] = old
    return found


def _may_be_one(task: Run, other: Run) -> bool:
    named = (each.task_id and not is_number(as_given(each.task_id)) for each in (task, other))
    materials = {_material(task), _material(other)} - {None}
    # Other passages make another task, unless nothing says that they change its answer.
    return not all(named) and (len(materials) < 2 or task.expected in (None, other.expected))


def _material(task: Run) -> str | None:
    return digest([task.sources, task.context]) if task.sources or task.context else None
