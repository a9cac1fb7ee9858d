"""Has a model read some claims beside the evidence for them, however long either is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

from pentad.judges.entailment.evidence import (
    Evidence,
    IndexedSource,
    cut_to_size,
    fits,
    passages,
    select_evidence,
    size_of,
)
from pentad.text.sentences import Span, split_sentences

CLAIM_BYTES = 600
_MOST_PASSAGES = 8

Said = tuple[str, str]  # a claim's lead and its text


@dataclass(frozen=True, slots=True)
class Reading:
    """What a model makes of one claim and its evidence."""

    support: float  # log-odds
    contradiction: float | None = None  # of a rejection; None for a model without that class
    claim: float | None = None  # log-odds that it is a claim at all
    words: tuple[tuple[Span, float], ...] = ()  # log-odds that each word is unsupported
    excerpted: bool = False


class Model(Protocol):
    def size_of(self, sentence: str) -> int:
        """In the unit of its budgets."""

    def read(
        self, evidence: Evidence, question: str, claims: Sequence[Said]
    ) -> list[Reading] | None:
        """None where these are more than it takes at once."""


@dataclass(frozen=True)
class Reader:
    model: Model
    sources: Sequence[IndexedSource]
    question: str
    budget: int
    across_languages: bool = False
    seeks_question: bool = False  # the claims are short answers, which name too little to go by

    @property
    def reads_whole(self) -> bool:
        return fits(self.sources, self.budget, self.model.size_of)

    def read(self, claims: Sequence[Said]) -> list[Reading]:
        """A long claim is read a sentence at a time, and its weakest part decides."""
        parts = [list(_parts(text)) for _, text in claims]
        said = [
            (lead, part) for (lead, _), its in zip(claims, parts, strict=True) for _, part in its
        ]
        readings = iter(self._read(said))
        return [_weakest([(start, next(readings)) for start, _ in its]) for its in parts]

    def _read(self, claims: Sequence[Said]) -> list[Reading]:
        choices, excerpted = self._evidence(claims)
        found = [self.model.read(evidence, self.question, claims) for evidence in choices]
        if None in found:
            return self._read_less(claims)
        each_claims = zip(*filter(None, found), strict=True)
        best = (max(readings, key=lambda reading: reading.support) for readings in each_claims)
        return [replace(reading, excerpted=excerpted) for reading in best]

    def _evidence(self, claims: Sequence[Said]) -> tuple[list[Evidence], bool]:
        sources, budget, size = self.sources, self.budget, self.model.size_of
        if self.across_languages:  # shared words cannot find the evidence, so all of it is read
            whole = list(islice(passages(sources, budget, size), _MOST_PASSAGES + 1))
            if len(whole) <= _MOST_PASSAGES:
                return whole, False
        sought = [
            f"{self.question if self.seeks_question else lead} {text}" for lead, text in claims
        ]
        chosen = select_evidence(sought, sources, budget, size, fill=True)
        return [chosen], not self.reads_whole

    def _read_less(self, claims: Sequence[Said]) -> list[Reading]:
        """For text such as tables of figures, which takes far more tokens than it seems to."""
        if half := len(claims) // 2:
            return self._read(claims[:half]) + self._read(claims[half:])
        ((_, text),) = claims
        if 2 * self.model.size_of(text) <= self.budget or len(text) < 2:
            return replace(self, budget=self.budget * 2 // 3)._read([("", text)])
        halves = list(_placed(text, cut_to_size(text, size_of(text) - 1)))
        return [_weakest([(start, self._read([("", part)])[0]) for start, part in halves])]


def _parts(claim: str) -> Iterator[tuple[int, str]]:
    sentences = [claim] if size_of(claim) <= CLAIM_BYTES else split_sentences(claim)
    return _placed(claim, (part for each in sentences for part in cut_to_size(each, CLAIM_BYTES)))


def _placed(text: str, parts: Iterator[str]) -> Iterator[tuple[int, str]]:
    place = 0
    for part in parts:
        start = text.index(part, place)
        place = start + len(part)
        yield start, part


def _weakest(parts: list[tuple[int, Reading]]) -> Reading:
    words = tuple(
        ((start + first, start + last), odds)
        for start, reading in parts
        for (first, last), odds in reading.words
    )
    weakest = min((reading for _, reading in parts), key=lambda reading: reading.support)
    return replace(weakest, words=words, claim=weakest.claim if len(parts) == 1 else None)
