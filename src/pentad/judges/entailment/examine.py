"""Turns a claim and its sources into the signals that a calibration weighs."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pentad.judges.entailment.evidence import (
    EVIDENCE_BYTES,
    Source,
    cut_to_size,
    select_evidence,
    size_of,
)
from pentad.judges.entailment.signals import signals_of
from pentad.model.support import Pair
from pentad.text.language import language_of
from pentad.text.sentences import split_sentences

CLAIM_BYTES = 600
_MOST_PASSAGES = 8

Evidence = list[tuple[int, str]]


class Reading(NamedTuple):
    """What a model makes of one claim and its evidence."""

    entailment: float  # log-odds
    contradiction: float | None  # probability; None for a model without that class


# (language, evidence, claim), giving None where the two are too long for the model.
Read = Callable[[str, str, str], Reading | None]

ACROSS_LANGUAGES = "mixed"


@dataclass(frozen=True)
class Examination:
    language: str  # ACROSS_LANGUAGES where the claim's is not the evidence's
    evidence: Evidence
    reading: Reading
    signals: dict[str, float]
    thorough: bool  # False where the sentences that matter may have been missed


def examine(pair: Pair, read: Read) -> list[Examination]:
    """One examination for each part of the claim; none if there is no claim or no source text."""
    sources = [_indexed(text) for text in pair.sources]
    claim = _tidy(pair.claim)
    if not claim.strip() or not any(source.sentences for source in sources):
        return []
    return [found for part in _parts(claim) for found in _examine_part(part, sources, read)]


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


@lru_cache(maxsize=128)
def _indexed(text: str) -> Source:
    return Source(_tidy(text))


def _parts(claim: str) -> Iterator[str]:
    """A claim too long for one reading is checked a sentence at a time."""
    for sentence in [claim] if size_of(claim) <= CLAIM_BYTES else split_sentences(claim):
        yield from cut_to_size(" ".join(sentence.split()), CLAIM_BYTES)


def _examine_part(
    claim: str, sources: Sequence[Source], read: Read, budget: int = EVIDENCE_BYTES
) -> list[Examination]:
    choices, thorough = [select_evidence(claim, sources, budget)], True
    language = language_of(claim)
    if language_of(_joined(choices[0])) != language:
        # Shared words cannot find the evidence in another language, so the model reads it all.
        language = ACROSS_LANGUAGES
        thorough = sum(source.size for source in sources) <= _MOST_PASSAGES * budget
        choices = list(_passages(sources, budget)) if thorough else choices
    readings = []
    for evidence in choices:
        reading = read(language, _joined(evidence), claim)
        if reading is None:
            return _examine_smaller(claim, sources, read, budget)
        readings.append((reading, evidence))
    reading, evidence = max(readings, key=lambda entry: entry[0].entailment)
    signals = signals_of(claim, [sentence for _, sentence in evidence], sources, reading.entailment)
    return [Examination(language, evidence, reading, signals, thorough and bool(evidence))]


def _examine_smaller(
    claim: str, sources: Sequence[Source], read: Read, budget: int
) -> list[Examination]:
    """For text such as tables of figures, which takes far more tokens than its size suggests."""
    if 2 * size_of(claim) > budget:
        parts = cut_to_size(claim, size_of(claim) - 1)
        return [found for part in parts for found in _examine_part(part, sources, read, budget)]
    return _examine_part(claim, sources, read, budget * 2 // 3)


def _passages(sources: Sequence[Source], budget: int) -> Iterator[Evidence]:
    passage: Evidence = []
    for at, source in enumerate(sources):
        for sentence in source.sentences:
            if passage and size_of(_joined(passage) + sentence) >= budget:
                yield passage
                passage = []
            passage.append((at, sentence))
    yield passage


def _joined(evidence: Evidence) -> str:
    return " ".join(sentence for _, sentence in evidence)
