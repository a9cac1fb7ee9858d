"""The GAIA benchmark's rule. Its quirks are kept, so that scores match the leaderboard's."""

import math
import re
import string

from pentad.metrics.graders.grade import Grade, Task
from pentad.metrics.graders.marker import after_marker, final_answer
from pentad.metrics.graders.normal_form import expected_text, without_spaces

_NO_UNITS = str.maketrans("", "", "$%,")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SEPARATOR = re.compile("[,;]")


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _item_matches(answer: str, gold: str, *, punctuation: bool) -> bool:
    if (wanted := _number(gold)) is not None:
        given = _number(answer.translate(_NO_UNITS))
        return wanted == (math.inf if given is None else given)
    if not punctuation:
        answer, gold = answer.translate(_NO_PUNCTUATION), gold.translate(_NO_PUNCTUATION)
    return without_spaces(answer).lower() == without_spaces(gold).lower()


def matches(answer: str, gold: str) -> bool:
    """The gold answer picks the rule: a number, a list, or words."""
    if not _SEPARATOR.search(gold):
        return _item_matches(answer, gold, punctuation=False)
    items, gold_items = _SEPARATOR.split(answer), _SEPARATOR.split(gold)
    return len(items) == len(gold_items) and all(
        _item_matches(item, gold_item, punctuation=True)
        for item, gold_item in zip(items, gold_items, strict=True)
    )


def grade(text: str, task: Task) -> Grade:
    gold = expected_text(task.expected)
    readings = {part for part in (final_answer(text), after_marker(text)) if part}
    if any(matches(reading, gold) for reading in readings):
        return Grade(True)
    spacing = any(matches(without_spaces(reading), without_spaces(gold)) for reading in readings)
    return Grade(False, only_spacing=spacing)
