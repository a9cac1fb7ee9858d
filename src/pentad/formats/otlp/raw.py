"""A span as OpenTelemetry has it, whatever it was encoded in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
STATUS_ERROR = 2
IS_REMOTE = 0x200  # among a span's flags
_REASONS_SHOWN = 3


@dataclass(slots=True)
class RawSpan:
    trace_id: str  # ids are in lower-case hex
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]
    resource: Mapping[str, Any] = field(default_factory=dict)
    failed: bool = False
    status_message: str = ""
    events: Sequence[tuple[str, dict[str, Any]]] = ()  # each a name with its attributes
    links: Sequence[str] = ()  # the traces that it links to
    remote_parent: bool = False  # its parent is in another service


@dataclass(slots=True)
class LogRecord:
    trace_id: str
    span_id: str
    time_ns: int
    name: str
    fields: dict[str, Any]  # its attributes and its body's


@dataclass(slots=True)
class Rejections:
    """The spans that were left out, and why."""

    count: int = 0
    reasons: list[str] = field(default_factory=list)

    def add(self, reason: str, count: int = 1) -> None:
        self.count += count
        if len(self.reasons) < _REASONS_SHOWN:
            self.reasons.append(reason)

    @property
    def message(self) -> str:
        return " ".join(self.reasons)


def hex_id(value: bytes, size: int, name: str) -> str:
    if len(value) != size or not any(value):
        raise ValueError(f"its {name} must be {size} bytes, and not all zero")
    return value.hex()


def parent_hex(value: bytes) -> str | None:
    """Some senders write a root's parent as zeros."""
    return hex_id(value, SPAN_ID_BYTES, "parent's id") if any(value) else None
