"""Where a claim, and each word of it, stands in its answer."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

from pentad.text.claims import Statement
from pentad.text.sentences import Span, overlaps, sentence_spans

_WORD = re.compile(r"\w+")
_LOOK_BACK = 12  # words; more than a citation mark or a bullet puts between two of a claim's
_SEARCHED = 20_000  # characters of an answer, for a claim that is not in it word for word
_LEAST_LIKENESS = 0.9


def aligned_words(claim: Statement, answer: str) -> list[tuple[Span, Span]]:
    """Each word's place in the claim's text and in the answer, less the words that were put in."""
    if claim.start is None or claim.end is None:
        return []
    written = list(_WORD.finditer(answer, claim.start, claim.end))
    aligned = []
    for word in reversed(list(_WORD.finditer(claim.text))):  # what is put in comes first
        near = range(len(written) - 1, max(len(written) - _LOOK_BACK, -1), -1)
        at = next((at for at in near if written[at][0].lower().startswith(word[0].lower())), None)
        if at is not None:
            aligned.append((word.span(), written[at].span()))
            del written[at:]
    return aligned[::-1]


def place_words(claim: Statement, stretches: Sequence[Span], answer: str) -> list[Span]:
    """Where stretches of a claim's text stand in the answer."""

    def is_marked(word: tuple[Span, Span]) -> bool:
        return overlaps(word[0], stretches)

    runs = (list(run) for marked, run in groupby(aligned_words(claim, answer), is_marked) if marked)
    return [(run[0][1][0], run[-1][1][1]) for run in runs]


def sentence_finder(answer: str) -> Callable[[str], Span | None]:
    """For claims that came without a place: each is a sentence reworded, or a part of one."""

    @cache
    def sentences() -> dict[Span, set[str]]:
        spans = sentence_spans(answer[:_SEARCHED])
        return {span: _letter_triples(answer[slice(*span)]) for span in spans}

    def place_of(claim: str) -> Span | None:
        if claim.strip() and (start := answer.find(claim)) >= 0:
            return start, start + len(claim)
        triples = _letter_triples(claim[:2000])
        likeness = {span: _likeness(triples, theirs) for span, theirs in sentences().items()}
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] >= _LEAST_LIKENESS else None

    return place_of


def _letter_triples(text: str) -> set[str]:
    """Unlike words, these survive Korean particles and English endings."""
    letters = re.sub(r"\[[^\[\]]{0,80}\]|\W", "", text.casefold())
    return {letters[at : at + 3] for at in range(len(letters) - 2)}


def _likeness(a: set[str], b: set[str]) -> float:
    """From 0 to 2: how much of each is in the other."""
    shared = len(a & b)
    return shared / len(a) + shared / len(b) if shared else 0.0
