"""The question that every verifier answers: do these sources support this claim?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Pair:
    """A claim, and the sources that should support it together."""

    claim: str
    sources: tuple[str, ...]
    question: str = ""  # what the claim's answer replies to
    lead: str = ""  # the heading and lead-in that the claim stands under
    short_answer: str = ""  # where the claim is that this answers the question
    context: "Context | None" = None


@dataclass(frozen=True, slots=True)
class Context:
    """The stretch of an answer that a claim is part of, and all that the answer had to rest on."""

    claims: tuple[tuple[str, str], ...]  # each as its lead and its text
    sources: tuple[str, ...]


@dataclass(slots=True, kw_only=True)
class Support:
    """A verifier's answer for one pair."""

    supported: bool
    confidence: float  # the probability that the claim is supported
    confident: bool = True  # False for a verdict too close to call
    contradicted: bool | None = None  # None where the verifier cannot tell this from silence
    is_claim: bool = True  # False for a courtesy, a refusal or the like
    unsupported: list[tuple[int, int]] = field(default_factory=list)  # stretches of the claim
    evidence: list[tuple[int, str]] = field(default_factory=list)  # (index of source, sentence)
    excerpted: bool = False  # the sources were too long to read whole
    verifier: str
    language: str | None = None
    calibrated: bool = True
    cost_usd: float | None = None
    latency_ms: float | None = None


class Verifier(Protocol):
    @property
    def name(self) -> str:
        """Changes whenever the answers could, since it keys the cache."""

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        """One answer per pair, in order. Raises PentadError where it can give none."""
