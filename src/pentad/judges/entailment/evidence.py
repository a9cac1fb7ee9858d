"""Chooses the sentences of the sources that bear on a claim, so that no source is cut short.

Sizes are in UTF-8 bytes, which follow a model's token count across scripts better than words do.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pentad.judges.entailment.terms import terms
from pentad.text.sentences import split_sentences

EVIDENCE_BYTES = 850  # about 130 English words; twice as much was no more accurate
_SENTENCE_BYTES = 400
_ALREADY_COVERED = 0.3  # what a term is still worth once a chosen sentence holds it
_REFERS_BACK = re.compile(
    r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b|그(?:녀|들|것)?[는은가이의] "
)

Place = tuple[int, int]  # index of the source, index of the sentence
Terms = tuple[str, ...]


def size_of(text: str) -> int:
    return len(text.encode())


def cut_to_size(sentence: str, limit: int) -> Iterator[str]:
    """Parts of about equal size, cut after a comma or at a space where there is one."""
    size = size_of(sentence)
    if size <= limit or len(sentence) < 2:
        yield sentence
        return
    middle, reach = len(sentence) // 2, len(sentence) // 5
    gaps = (sentence.find(gap, middle - reach, middle + reach) for gap in ("; ", ", "))
    space = sentence.find(" ", middle, middle + reach)
    cut = next((gap + 1 for gap in (*gaps, space) if gap > 0), middle)
    for part in (sentence[:cut].strip(), sentence[cut:].strip()):
        if part:
            yield from cut_to_size(part, limit)


class Source:
    """A source in sentences, indexed by term. Built once, however many claims cite it."""

    def __init__(self, text: str) -> None:
        self.sentences = [
            part
            for sentence in split_sentences(text)
            for part in cut_to_size(" ".join(sentence.split()), _SENTENCE_BYTES)
        ]
        self.size = sum(size_of(sentence) + 1 for sentence in self.sentences)
        self.holding: dict[str, list[int]] = {}
        for index, sentence in enumerate(self.sentences):
            for term in set(terms(sentence)):
                self.holding.setdefault(term, []).append(index)


def select_evidence(
    claim: str, sources: Sequence[Source], budget: int = EVIDENCE_BYTES
) -> list[tuple[int, str]]:
    """(index of source, sentence) in reading order: everything if it fits, else the best match."""
    if sum(source.size for source in sources) <= budget:
        return [
            (at, sentence) for at, source in enumerate(sources) for sentence in source.sentences
        ]
    chosen: dict[str, Place] = {}

    def take(at: int, index: int) -> bool:
        nonlocal budget
        sentence = sources[at].sentences[index]
        if sentence in chosen or size_of(sentence) >= budget:
            return False
        chosen[sentence] = (at, index)
        budget -= size_of(sentence) + 1
        return True

    held, worth = _matches(claim, sources)

    def ranked(found: Terms) -> tuple[float, Place, Terms]:
        return -sum(worth[term] for term in found), held[found][-1], found

    # A sentence's worth only ever falls, so one that still leads when re-scored is the best.
    queue = list(map(ranked, held))
    heapq.heapify(queue)
    while queue and budget > 20:
        *_, found = heapq.heappop(queue)
        places = held[found]
        while places and size_of(sources[places[-1][0]].sentences[places[-1][1]]) >= budget:
            places.pop()
        if not places:
            continue
        if not queue or ranked(found) < queue[0]:
            at, index = places.pop()
            if take(at, index):
                for term in found:
                    worth[term] *= _ALREADY_COVERED
                if index and _REFERS_BACK.match(sources[at].sentences[index]):
                    take(at, index - 1)
        if places:
            heapq.heappush(queue, ranked(found))
    if not held:  # a paraphrase or another language: the openings are the best guess
        for index in range(3):
            for at, source in enumerate(sources):
                if index < len(source.sentences):
                    take(at, index)
    return [(at, sources[at].sentences[index]) for at, index in sorted(chosen.values())]


def _matches(
    claim: str, sources: Sequence[Source]
) -> tuple[dict[Terms, list[Place]], dict[str, float]]:
    """The sentences that hold each set of the claim's terms, last first, and each term's worth:
    more when rare. A log or a table has thousands of sentences to a set, which rank as one.
    """
    total = sum(len(source.sentences) for source in sources)
    held: dict[Place, list[str]] = defaultdict(list)
    worth = {}
    for term in dict.fromkeys(terms(claim)):
        places = [
            (at, index)
            for at, source in enumerate(sources)
            for index in source.holding.get(term, ())
        ]
        for place in places:
            held[place].append(term)
        worth[term] = math.log(1 + total / max(len(places), 1))
    alike: dict[Terms, list[Place]] = defaultdict(list)
    for place in sorted(held, reverse=True):
        alike[tuple(held[place])].append(place)
    return alike, worth
