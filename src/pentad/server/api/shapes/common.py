"""What many shapes share."""

from dataclasses import field
from typing import Any

from typing_extensions import TypedDict

SOMETIMES = "sometimes"


def sometimes() -> Any:
    """For a dataclass's key that a reply may lack."""
    return field(default=None, metadata={SOMETIMES: True})


class Id(TypedDict):
    id: str


class Numbered(TypedDict):
    page: int
    pageSize: int


class Continued(TypedDict):
    nextCursor: str | None
