"""An answer cut into the stretches that its verdicts speak of, for any view to mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pentad.model.run import Verdict
from pentad.text.places import sentence_finder
from pentad.text.sentences import Span

Parts = list[tuple[str, bool]]  # some text, and whether those are the unsupported words


@dataclass(frozen=True, slots=True)
class Stretch:
    parts: Parts
    claims: list[int]  # indices of the verdicts on it; none for the text between claims


def places_of(verdicts: Sequence[Verdict], answer: str) -> list[Span | None]:
    """A verdict that came with its run has no place of its own, so its sentence is looked for."""
    place_of = sentence_finder(answer)
    return [
        place_of(each.claim_text or "")
        if each.start is None or each.end is None
        else (each.start, each.end)
        for each in verdicts
    ]


def stretches(answer: str, verdicts: Sequence[Verdict]) -> list[Stretch]:
    """All of the answer, in order. Claims that overlap, as a sentence's hops do, share one."""
    placed = sorted((place, at) for at, place in enumerate(places_of(verdicts, answer)) if place)
    merged: list[tuple[int, int, list[int]]] = []
    for (start, end), at in placed:
        if merged and start < merged[-1][1]:
            first, last, claims = merged.pop()
            merged.append((first, max(last, end), [*claims, at]))
        elif start < len(answer):
            merged.append((start, end, [at]))
    found, done = [], 0
    for start, end, claims in merged:
        words = [word for at in claims for word in verdicts[at].unsupported or ()]
        cuts = sorted({start, end, *(cut for word in words for cut in word if start < cut < end)})
        parts = [
            (answer[a:b], any(first <= a < last for first, last in words))
            for a, b in pairwise(cuts)
        ]
        found += [Stretch([(answer[done:start], False)], []), Stretch(parts, claims)]
        done = end
    return [*found, Stretch([(answer[done:], False)], [])]
