"""The output has every required section."""

import json
import re
from typing import Any

from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.normal_form import fold
from pentad.metrics.graders.objective import DIRECTION_KEYS, direction, expected_direction

Section = tuple[str, ...]  # any one of these names will do

_SETS = ("set", "집합")
_PARAMETERS = ("parameter", "파라미터", "매개 변수", "모수")
_VARIABLES = ("variable", "decision variable", "변수", "결정 변수", "의사 결정 변수")
_OBJECTIVE = ("objective", "objective function", "목적 함수", "목적 식", "목표 함수", "목적")
_CONSTRAINTS = ("constraint", "subject to", "s.t.", "제약 조건", "제약 식", "제약 사항", "제약")
DEFAULT_SECTIONS = (_SETS + _PARAMETERS, _VARIABLES, _OBJECTIVE, _CONSTRAINTS)

_HEADING_CHARS = 80
_MARKED = re.compile(
    r"#{1,6} ?(.+)|\\(?:sub)*section\*?\{(.+)\}|(?:\d\W? )?(?:\*\*|__)(.+?)(?:\*\*|__)"
)
_ORNAMENT = re.compile(r"^(?:[\W_]|\d|(?:[ivx]+|[a-z가나다라마])[.)] )+")
_JOINER = re.compile(r" and | & |/|,| 및 |[와과] |[()]")
_LABEL = re.compile(r"(?:^|[.;,{] ?)([^.;:,{]{1,40}):")
_OPENS_CONSTRAINTS = re.compile(r"subject to\b|s\.t\.")
_OPENS_OBJECTIVE = re.compile(r"(?:max|min)imi[sz]e\b")
_LABEL_WORDS = 3


def _key(name: str) -> str:
    """A name without spaces, marks or a plural ending."""
    return re.sub(r"[\W_]", "", name).removesuffix("s")


def _headings(text: str) -> tuple[set[str], str]:
    """What stands alone on a line or before a colon; and the text of marked-up headings."""
    plain: set[str] = set()
    marked = []
    for line in map(fold, set(text.splitlines())):
        line = line.replace("매개 변수", "매개변수")  # parameters, whose second word is "variables"
        bare = _ORNAMENT.sub("", line[:_HEADING_CHARS])
        labels: list[str] = _LABEL.findall(line) if ":" in line else []
        for label in {bare.partition(":")[0], *labels}:
            plain.update(map(_key, {label, *_JOINER.split(label)}))
        # "Binary variables:" names the section by its last word.
        plain.update(_key(w[-1]) for w in map(str.split, labels) if 1 < len(w) <= _LABEL_WORDS)
        if _OPENS_CONSTRAINTS.match(bare):
            plain.add(_key(_CONSTRAINTS[0]))
        if _OPENS_OBJECTIVE.match(bare):
            plain.add(_key(_OBJECTIVE[0]))
        if heading := _MARKED.match(line[:_HEADING_CHARS]):
            marked.append(heading[heading.lastindex or 0])
    return plain, "\n".join(marked)


def _has(section: Section, plain: set[str], marked: str) -> bool:
    for name in map(fold, section):
        spelling = " ?".join(map(re.escape, name.removesuffix("s").split()))
        if _key(name) in plain or re.search(rf"(?<!\w){spelling}s?(?![a-z])", marked):
            return True
    return False


def _with_synonyms(names: Any) -> Section:
    given = tuple(map(str, names)) if isinstance(names, list) else (str(names),)
    keys = {_key(fold(name)) for name in given}
    known = (_SETS, _PARAMETERS, _VARIABLES, _OBJECTIVE, _CONSTRAINTS)
    return sum((group for group in known if keys & set(map(_key, group))), given)


def _required(expected: Any) -> tuple[Section, ...]:
    if isinstance(expected, dict):
        lists = [expected[key] for key in ("sections", "required_sections") if key in expected]
        if expected_direction(expected):
            expected = {key: value for key, value in expected.items() if key not in DIRECTION_KEYS}
        named = [
            [key, *value] if isinstance(value, list) else key for key, value in expected.items()
        ]
        expected = lists[0] if lists else named
    if isinstance(expected, str):
        # Several lines are a model answer, and "max" is a direction: neither names sections.
        is_list = "\n" not in expected.strip() and not expected_direction(expected)
        expected = [name for name in re.split("[,;]", expected) if name.strip()] if is_list else []
    if not expected:
        return DEFAULT_SECTIONS
    if not isinstance(expected, list):
        raise CannotGrade("The structure grader needs a list of section names in `expected`.")
    return tuple(map(_with_synonyms, expected))


def grade(text: str, task: Task) -> Grade:
    expected = task.expected
    if isinstance(expected, str) and expected.lstrip().startswith(("{", "[")):
        try:
            expected = json.loads(expected)
        except ValueError as error:
            raise CannotGrade(f"The list of sections in `expected` is no JSON: {error}.") from error
    plain, marked = _headings(text)
    passed = all(_has(section, plain, marked) for section in _required(expected))
    wanted = expected_direction(expected)
    correct = direction(text) == wanted if wanted else None
    return Grade(passed, structure_pass=passed, objective_correct=correct)
