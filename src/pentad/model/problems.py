"""What is wrong with some input, in words. Every error of pydantic's that is shown passes here."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pentad.model.errors import InputError

MOST_LISTED = 50
UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")

_WANTED = {
    "string": "text",
    "bool": "true or false",
    "int": "a whole number",
    **dict.fromkeys(("float", "finite"), "a number"),
    **dict.fromkeys(("list", "tuple"), 'a list, such as ["a", "b"]'),
    **dict.fromkeys(("dict", "model", "dataclass"), "an object or a table, with keys and values"),
}
_BOUNDS = {
    "ge": "{:,.16g} or more",
    "gt": "above {:,.16g}",
    "le": "at most {:,.16g}",
    "lt": "below {:,.16g}",
}
_WRONG_TYPE = re.compile(r"([a-z]+)_(?:attributes_)?(?:type|parsing|from_float|number)")


class Advice(str):
    """Stands for the value of an unknown key, and is said after its name."""


def problems(errors: Iterable[Mapping[str, Any]]) -> list[str]:
    """A sentence for each, such as "testCases[2].input is missing."."""
    return [_problem(error) for error in errors]


def _problem(error: Mapping[str, Any]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in error["loc"])
    place, kind, given = "".join(steps).removeprefix("."), error["type"], error.get("input")
    if isinstance(given, Advice) or kind in UNKNOWN_KEY:
        return f"There is no key '{place}'.{given if isinstance(given, Advice) else ''}"
    if kind == "missing":
        return f"{place} is missing." if place else "Send a JSON object."
    said = error["msg"].removeprefix("Value error, ").rstrip(".")
    if (wrong := _WRONG_TYPE.fullmatch(kind)) and wrong[1] in _WANTED:
        said = f"{reprlib.repr(given)} is not {_WANTED[wrong[1]]}"
    elif kind.startswith(("greater_than", "less_than")):
        ((name, bound),) = error["ctx"].items()
        said = f"it must be {_BOUNDS[name].format(bound)}, not {reprlib.repr(given)}"
    elif kind == "string_too_short":
        said = "it cannot be empty"
    elif kind == "literal_error":
        said = f"it must be {error['ctx']['expected']}, not {reprlib.repr(given)}"
    return f"{place}: {said}." if place else f"{said}."


def refusal(where: str, found: Sequence[str]) -> InputError:
    """One error that lists them all."""
    if len(found) == 1:
        return InputError(f"{where}: {found[0]}")
    listed = "".join(f"\n  - {problem}" for problem in found[:MOST_LISTED])
    return InputError(f"{where} has {len(found)} problems:{listed}")
