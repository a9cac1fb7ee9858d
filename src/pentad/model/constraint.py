"""Rules for a plain dataclass's field, for the times when pydantic reads one.

They need no import of pydantic, which would slow the start of every command and traced program.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

T = TypeVar("T")


class Constraint:
    """As in `Annotated[int, Constraint(ge=0)]`."""

    def __init__(self, **limits: float | str) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: Any, schema_of: Callable[[Any], Any]) -> Any:
        return schema_of(source) | self._limits


Many = Annotated[list[T], Constraint(fail_fast=True)]  # or each of a million bad items is an error


class _Stays:
    def __get_pydantic_core_schema__(self, source: Any, schema_of: Callable[[Any], Any]) -> Any:
        return {"type": "none"}


# For a field with no repr that a server keeps to itself: a command then finds None in it.
STAYS = _Stays()
