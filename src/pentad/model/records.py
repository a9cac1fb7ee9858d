"""Small helpers for plain records."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


def stated(**fields: Any) -> dict[str, Any]:
    """Those that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def grouped_by(name: str, records: Iterable[T]) -> defaultdict[Any, list[T]]:
    """By the value of this attribute. Any other value has an empty list."""
    groups = defaultdict(list)
    for record in records:
        groups[getattr(record, name)].append(record)
    return groups
