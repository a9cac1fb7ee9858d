"""Extraction: every expected field has the expected value."""

import re
from typing import Any

from pentad.metrics.graders.embedded_data import object_in
from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.marker import after_marker
from pentad.metrics.graders.normal_form import fold, same, written_out

Path = tuple[str, ...]

_LABELLED_LINE = re.compile(r"^[-*•\t ]{0,8}([^:：\n]{1,80})[:：]\**(.*)$", re.M)


def _leaves(value: Any, deepest: int) -> dict[Path, Any]:
    leaves: dict[Path, Any] = {}
    pending: list[tuple[Path, Any]] = [((), value)]
    while pending:
        path, value = pending.pop()
        if value and isinstance(value, dict | list) and len(path) < deepest:
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, fold(str(key))), child) for key, child in children]
        else:
            leaves[path] = value
    return leaves


def _given(text: str, deepest: int) -> dict[Path, Any]:
    found = object_in(after_marker(text) or "") or object_in(text)
    if found:
        return _leaves(found, deepest)
    lines = _LABELLED_LINE.findall(after_marker(text) or text)
    return {tuple(fold(label).strip("*").split(".")): value for label, value in lines}


def _matches(given: dict[Path, Any], path: Path, expected: Any, *, ignore_spaces: bool) -> bool:
    value = given.get(path)
    if expected is None or value is None:
        return expected is value and bool(given)
    return same(written_out(value), written_out(expected), ignore_spaces=ignore_spaces)


def grade(text: str, task: Task) -> Grade:
    expected = object_in(task.expected) if isinstance(task.expected, str) else task.expected
    if not expected or not isinstance(expected, dict | list):
        raise CannotGrade('The fields grader needs an object in `expected`, like {"city": "Oslo"}.')
    wanted, given = _leaves(expected, task.limits.nesting), _given(text, task.limits.nesting)
    # A field that holds an object is not absent, so it does not match an expected null.
    given |= {path[:end]: "{…}" for path in given for end in range(1, len(path))}
    wrong = [item for item in wanted.items() if not _matches(given, *item, ignore_spaces=False)]
    spacing = bool(wrong) and all(_matches(given, *item, ignore_spaces=True) for item in wrong)
    accuracy = (len(wanted) - len(wrong)) / len(wanted)
    return Grade(not wrong, only_spacing=spacing, field_accuracy=accuracy)
