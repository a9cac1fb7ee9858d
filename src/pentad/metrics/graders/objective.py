"""Optimisation models: the stated direction, max or min, is the expected one."""

import re
from itertools import islice
from typing import Any

from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.marker import final_answer

DIRECTION_KEYS = ("objective", "direction", "sense")

_NOT_NEGATED = r"(?<!not )(?<!n't )(?<!than )(?<!instead of )"
_VERB = r"(?:max|min)imi[sz](?:e|es|ed|ing|ation)(?![a-z])|(?:최대|최소|극대|극소)화|최[대소]로"
_NOUN = r"(?:max|min)(?:imum)?(?![a-z])|최[대소]"
_KOREAN_NEGATION = r"(?![가이]? ?아니|하지 ?않)"
_START = r"(?=[ml최극])(?:(?<![a-z])(?:lp)?)" + _NOT_NEGATED
_STRONG = re.compile(f"{_START}({_VERB}){_KOREAN_NEGATION}")
_ANY = re.compile(f"{_START}((?>{_VERB}|{_NOUN})){_KOREAN_NEGATION}")
_FORMULA = re.compile(r"^[\s$\\*#>-]{0,8}(max|min)(?![a-z])(?!_[a-z])", re.M)
_HEADING = re.compile(r"objective|목적 ?(?:함수|식)|목표 ?함수")
_HEADING_REACH = 200
_HEADINGS_READ = 50


def direction(text: str) -> str | None:
    """Gives "max" or "min". The objective's own line outranks a constraint's "minimum order"."""
    answer, text = (final_answer(text) or "").lower(), text.lower()
    found = _STRONG.search(answer) or _ANY.fullmatch((answer or text).strip(" \n.*`"))
    if not found:
        headings = islice(_HEADING.finditer(text), _HEADINGS_READ)
        near = (text[heading.end() : heading.end() + _HEADING_REACH] for heading in headings)
        found = next(filter(None, map(_stated_after_heading, near)), None)
    found = found or _STRONG.search(text) or _FORMULA.search(text)
    if not found:
        return None
    return "max" if found[1].startswith(("max", "최대", "극대")) else "min"


def _stated_after_heading(text: str) -> re.Match[str] | None:
    section = re.split(r"constraint|subject to|s\.t\.|제약", text, maxsplit=1)[0]
    return _STRONG.search(section) or _ANY.search(section)


def expected_direction(expected: Any) -> str | None:
    if isinstance(expected, dict):
        expected = next((expected[key] for key in DIRECTION_KEYS if key in expected), None)
    return direction(f"objective: {expected}") if isinstance(expected, str) else None


def grade(text: str, task: Task) -> Grade:
    if (wanted := expected_direction(task.expected)) is None:
        raise CannotGrade('The objective grader needs "max" or "min" in `expected`.')
    correct = direction(text) == wanted
    return Grade(correct, objective_correct=correct)
