"""Conditions on traces, spans or threads, in the shape of Confident AI's filter sets.

`production/filters.py` reads and checks one, and `store/runs/selection.py` makes SQL of it.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pentad.model.constraint import Many
from pentad.model.records import stated

LONGEST_KEY = 200

ORDERS = ("Is less than", "Is equal or less than", "Is greater than", "Is equal or greater than")
NEGATIONS = {
    "Is not": "Is",
    "Does not equal": "Is equal to",
    "Has not": "Has",
    "Is not one of": "Is one of",
    "Does not contain": "Contains",
    "Is empty": "Is not empty",
}
CONDITIONS = (*NEGATIONS.values(), *NEGATIONS, "Contains only", *ORDERS, "Is between")
SIGNS = {"Is": "=", "Is not": "!=", "Contains": "~", "Does not contain": "!~"}
SIGNS |= zip(ORDERS, ("<", "<=", ">", ">="), strict=True)

_LENIENT = {"extra": "ignore"}  # Confident AI's clients may add keys of their own
_NEEDS_QUOTES = re.compile(
    r"[^\w .@/:+-]|^ | $|\b(?i:and|or|null|none)\b|^(True|False|TRUE|FALSE)$"
)


@dataclass(frozen=True, kw_only=True)
class Condition:
    """It holds if some value of the category meets it, and its negation if none does."""

    category: str
    condition: str
    value: Any = None  # a text, a number, or a list of texts
    key: str | None = None

    __pydantic_config__ = _LENIENT

    @property
    def texts(self) -> list[str]:
        return list(map(str, self.value if isinstance(self.value, list) else [self.value]))

    def __str__(self) -> str:
        name = f"{self.category}.{self.key}" if self.key else self.category
        sign = SIGNS.get(self.condition, self.condition.lower())
        return f"{name} {sign} {', '.join(map(_quoted, self.texts))}".strip()


def _quoted(text: str) -> str:
    quote = "" if not _NEEDS_QUOTES.search(text) else "'" if '"' in text else '"'
    return f"{quote}{text}{quote}"


@dataclass(frozen=True, kw_only=True)
class Group:
    operator: str = "AND"
    filters: Many[Condition]

    __pydantic_config__ = _LENIENT


@dataclass(frozen=True, kw_only=True)
class Filter:
    operator: str = "AND"
    groups: Many[Group]

    __pydantic_config__ = _LENIENT

    @classmethod
    def of(cls, *conditions: Condition) -> Self | None:
        """All must hold."""
        return cls(groups=[Group(filters=list(conditions))]) if conditions else None

    @classmethod
    def stored(cls, written: Mapping[str, Any] | None) -> Self | None:
        """From the JSON of one that was checked before it was written."""
        if written is None:
            return None
        groups = [
            Group(operator=each["operator"], filters=[Condition(**one) for one in each["filters"]])
            for each in written["groups"]
        ]
        return cls(operator=written["operator"], groups=groups)

    @property
    def conditions(self) -> list[Condition]:
        return [one for group in self.groups for one in group.filters]

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        """As it is typed: all of its lines must hold."""
        if self.operator == "OR" and len(self.groups) > 1:
            joined = (f" {group.operator} ".join(map(str, group.filters)) for group in self.groups)
            return " OR ".join(f"({group})" for group in joined)
        joins = {"AND": "\n", "OR": " OR "}
        return "\n".join(joins[each.operator].join(map(str, each.filters)) for each in self.groups)

    def on_one_line(self) -> str:
        """As `--where` takes it, unless it mixes AND with OR."""
        lines = str(self).split("\n")
        return " AND ".join(f"({line})" if " OR " in line and lines[1:] else line for line in lines)


def number_of(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def equal(values: Mapping[str, object]) -> Filter | None:
    """That each of these categories has its value, where that is not None."""
    given = stated(**values)
    return Filter.of(*(Condition(category=c, condition="Is", value=v) for c, v in given.items()))


def containing(text: str | None) -> Filter | None:
    """What a search box asks."""
    return Filter.of(Condition(category="Text", condition="Contains", value=text)) if text else None


FAILED = Filter.of(Condition(category="Failure", condition="Is not empty"))
# By its grade; or, with none, by a metric and with no failure.
PASSED = Filter(
    groups=[
        Group(
            operator="OR",
            filters=[Condition(category="Grade", condition="Is", value="PASSED"), other],
        )
        for other in (
            Condition(category="Passed Metric", condition="Is not empty"),
            Condition(category="Failure", condition="Is empty"),
        )
    ]
)
