"""Numbers and conditions over the facts of one run, kept as data.

`figures/runs.py` works them out with numpy, and `store/schema/figure_sql.py` writes them as SQL.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal, NoReturn

from pentad.model.errors import did_you_mean
from pentad.model.facts import FACT_NAMES

Operation = Literal[
    "fact", "minus", "otherwise", "known", "above", "at_least", "equal", "and", "or", "not", "true"
]


@dataclass(frozen=True)
class Term:
    operation: Operation
    parts: tuple["Term | float | str", ...] = ()

    def compiled(self, operations: Mapping[Operation, Callable[..., Any]]) -> Any:
        parts = (p.compiled(operations) if isinstance(p, Term) else p for p in self.parts)
        return operations[self.operation](*parts)

    @cached_property
    def name(self) -> str:
        """The same for equal terms."""
        parts = (part.name if isinstance(part, Term) else str(part) for part in self.parts)
        return f"{self.operation}({','.join(parts)})"

    @property
    def facts(self) -> set[str]:
        """The names of those that it reads."""
        if self.operation == "fact":
            return {str(self.parts[0])}
        return {name for part in self.parts if isinstance(part, Term) for name in part.facts}

    def __bool__(self) -> NoReturn:
        raise TypeError("Join conditions with &, | and ~, each comparison in brackets.")


class Number(Term):
    """Unknown where a part of it is. A boolean fact is 0 or 1."""

    def __sub__(self, other: "Number | float") -> "Number":
        return Number("minus", (self, other))

    def otherwise(self, other: "Number | float") -> "Number":
        """`other` where this is unknown."""
        return Number("otherwise", (self, other))

    def __gt__(self, other: "Number | float") -> "Predicate":
        return Predicate("above", (self, other))

    def __ge__(self, other: "Number | float") -> "Predicate":
        return Predicate("at_least", (self, other))

    def __lt__(self, other: "Number | float") -> "Predicate":
        return Predicate("above", (other, self))

    def __le__(self, other: "Number | float") -> "Predicate":
        return Predicate("at_least", (other, self))

    @property
    def known(self) -> "Predicate":
        return Predicate("known", (self,))

    @property
    def is_true(self) -> "Predicate":
        return Predicate("equal", (self, 1))

    @property
    def is_false(self) -> "Predicate":
        return Predicate("equal", (self, 0))


class Predicate(Term):
    """A comparison with an unknown number does not hold, and so its negation does."""

    def __and__(self, other: "Predicate") -> "Predicate":
        return other if self is ALWAYS else Predicate("and", (self, other))

    def __or__(self, other: "Predicate") -> "Predicate":
        return Predicate("or", (self, other))

    def __invert__(self) -> "Predicate":
        return Predicate("not", (self,))

    @property
    def known(self) -> "Predicate":
        """Whether all its facts are. As a figure's value, it counts only then."""
        return reduce(operator.and_, (getattr(fact, n).known for n in sorted(self.facts)), ALWAYS)


class _Facts:
    """`fact.success` is that field of `RunFacts`."""

    def __getattr__(self, name: str) -> Number:
        if name not in FACT_NAMES:
            raise AttributeError(f"RunFacts has no '{name}'.{did_you_mean(name, FACT_NAMES)}")
        return Number("fact", (name,))


fact = _Facts()
ALWAYS = Predicate("true")
