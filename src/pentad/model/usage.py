"""What calls to a judge have used."""

from dataclasses import dataclass


@dataclass(slots=True)
class Usage:
    """A sum is None once any part of it is unknown. A reply from the cache adds nothing."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0

    def add(self, other: "Usage") -> None:
        for name in ("calls", "input_tokens", "output_tokens", "cost_usd"):
            mine, theirs = getattr(self, name), getattr(other, name)
            setattr(self, name, None if mine is None or theirs is None else mine + theirs)
