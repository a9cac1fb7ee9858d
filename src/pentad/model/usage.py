"""Sums of tokens and dollars, of which a part may be unknown."""

from collections.abc import Iterable
from dataclasses import dataclass


def whole_sum(parts: Iterable[float | None]) -> float | None:
    """None unless there are parts and every one is known."""
    total = None
    for part in parts:
        if part is None:
            return None
        total = part if total is None else total + part
    return total


@dataclass(slots=True)
class Usage:
    """What calls to a judge have used. A reply from the cache adds nothing."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0

    def add(self, other: "Usage") -> None:
        for name in ("calls", "input_tokens", "output_tokens", "cost_usd"):
            setattr(self, name, whole_sum([getattr(self, name), getattr(other, name)]))
