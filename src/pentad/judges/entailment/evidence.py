"""Chooses the sentences of the sources that bear on some claims, so that no source is cut short.

Sizes are in UTF-8 bytes, which follow a model's token count across scripts better than words do.
"""

import heapq
import math
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, zip_longest

import orjson

from pentad.text.language import language_of
from pentad.text.sentences import split_sentences
from pentad.text.terms import terms

EVIDENCE_BYTES = 850  # about 130 English words; twice as much was no more accurate
_SENTENCE_BYTES = 400
_ALREADY_COVERED = 0.3  # what a term is still worth once a chosen sentence holds it
_COMMON = 200  # a term that more sentences hold finds only this many, and ranks the others' finds
_BEST = 3  # of each claim's sentences, these come before their neighbours, and the rest after
_MISFITS = 20  # sentences too long for what is left of the budget, before the search ends
_REFERS_BACK = re.compile(
    r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b|그(?:녀|들|것)?[는은가이의] "
)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')

Place = tuple[int, int]  # index of the source, index of the sentence
Evidence = list[tuple[int, str]]  # index of the source, sentence
Terms = tuple[str, ...]


def size_of(text: str) -> int:
    return len(text.encode(errors="replace")) + 1


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def cut_to_size(sentence: str, limit: int) -> Iterator[str]:
    """Parts of about equal size, cut after a comma or at a space where there is one."""
    if size_of(sentence) <= limit or len(sentence) < 2:
        yield sentence
        return
    middle, reach = len(sentence) // 2, len(sentence) // 5
    gaps = (sentence.find(gap, middle - reach, middle + reach) for gap in ("; ", ", "))
    space = sentence.find(" ", middle, middle + reach)
    cut = next((gap + 1 for gap in (*gaps, space) if gap > 0), middle)
    for part in (sentence[:cut].strip(), sentence[cut:].strip()):
        if part:
            yield from cut_to_size(part, limit)


class IndexedSource:
    """A source in sentences, indexed by term. Built once, however many claims cite it."""

    def __init__(self, text: str) -> None:
        text = tidy(text)
        record = _readable_json(text)
        self._is_json = record is not None
        self.sentences = [
            part
            for sentence in split_sentences(record or text)
            for part in cut_to_size(" ".join(sentence.split()), _SENTENCE_BYTES)
        ]
        self.size = sum(map(size_of, self.sentences))

    @cached_property
    def holding(self) -> dict[str, list[int]]:
        holding: dict[str, list[int]] = {}
        for index, sentence in enumerate(self.sentences):
            for term in set(terms(sentence)):
                holding.setdefault(term, []).append(index)
        return holding

    def may_be_in(self, language: str) -> bool:
        """A record's keys are English whatever it is about, and every model here reads those."""
        return self._language == language or (self._is_json and self._language == "en")

    @cached_property
    def _language(self) -> str:
        return language_of(" ".join(self.sentences[:100]))

    @cached_property
    def needs(self) -> dict[int, int]:
        """A table's row needs its header, and a pronoun the sentence before it."""
        needs: dict[int, int] = {}
        for index, sentence in enumerate(self.sentences[1:], start=1):
            if sentence.startswith("|") and self.sentences[index - 1].startswith("|"):
                needs[index] = needs.get(index - 1, index - 1)
            elif _REFERS_BACK.match(sentence):
                needs[index] = index - 1
        return needs


indexed = lru_cache(maxsize=1024)(IndexedSource)


def _readable_json(text: str) -> str | None:
    """JSON without its quotes and escapes, and with a line for each record."""
    title, _, body = ("", "", text) if text.startswith(("{", "[")) else text.partition("\n")
    try:
        if not body.startswith(("{", "[")) or not orjson.loads(body):
            return None
    except orjson.JSONDecodeError:
        return None
    unquoted = _JSON_STRING.sub(lambda string: orjson.loads(string[0]), " ".join(body.split()))
    return f"{title}\n" + re.sub(r"\}, ?\{", "},\n\n{", unquoted)


def select_evidence(
    claims: Sequence[str],
    sources: Sequence[IndexedSource],
    budget: int = EVIDENCE_BYTES,
    size: Callable[[str], int] = size_of,
    *,
    fill: bool = False,
) -> Evidence:
    """In reading order: everything if it fits, and otherwise the claims take turns to choose.

    With `fill`, the budget goes to the sentences around the best ones too.
    """
    if fits(sources, budget, size):
        return list(whole(sources))
    rankings = [_ranked(claim, sources) for claim in claims]
    best = list(_in_turns(islice(ranking, _BEST) for ranking in rankings))
    around = [(at, index + step) for at, index in best for step in (-1, 1)] if fill else []
    # For a paraphrase or another language, the openings are the best guess.
    longest = max(len(source.sentences) for source in sources) if fill else 0 if best else 3
    openings = ((at, index) for index in range(min(longest, budget)) for at in range(len(sources)))

    chosen: dict[str, Place] = {}
    misfits = 0
    for at, first in chain(best, around, _in_turns(rankings), openings):
        source = sources[at]
        if not 0 <= first < len(source.sentences):
            continue
        for index in (first, source.needs.get(first, first)):
            if (sentence := source.sentences[index]) in chosen:
                continue
            if size(sentence) > budget:
                misfits += 1
                break
            chosen[sentence], budget = (at, index), budget - size(sentence)
        if misfits > _MISFITS + len(best):
            break
    return [(at, sources[at].sentences[index]) for at, index in sorted(chosen.values())]


def whole(sources: Sequence[IndexedSource]) -> Iterator[tuple[int, str]]:
    return ((at, sentence) for at, source in enumerate(sources) for sentence in source.sentences)


def fits(
    sources: Sequence[IndexedSource], budget: int, size: Callable[[str], int] = size_of
) -> bool:
    return all((budget := budget - size(sentence)) >= 0 for _, sentence in whole(sources))


def passages(
    sources: Sequence[IndexedSource], budget: int, size: Callable[[str], int] = size_of
) -> Iterator[Evidence]:
    """All of the sources, a budget at a time."""
    passage: Evidence = []
    left = budget
    for at, sentence in whole(sources):
        if passage and size(sentence) > left:
            yield passage
            passage, left = [], budget
        passage.append((at, sentence))
        left -= size(sentence)
    yield passage


def _in_turns(rankings: Iterable[Iterator[Place]]) -> Iterator[Place]:
    return filter(None, chain.from_iterable(zip_longest(*rankings)))


def _ranked(claim: str, sources: Sequence[IndexedSource]) -> Iterator[Place]:
    """The sentences that share terms with the claim. Each adds the most to those before it."""
    held, worth = _matches(claim, sources)

    def rank(found: Terms) -> tuple[float, Place, Terms]:
        return -sum(worth[term] for term in found), held[found][-1], found

    # A sentence's worth only ever falls, so one that still leads when re-scored is the best.
    queue = list(map(rank, held))
    heapq.heapify(queue)
    while queue:
        *_, found = heapq.heappop(queue)
        if not queue or rank(found) < queue[0]:
            yield held[found].pop()
            for term in found:
                worth[term] *= _ALREADY_COVERED
        if held[found]:
            heapq.heappush(queue, rank(found))


def _matches(
    claim: str, sources: Sequence[IndexedSource]
) -> tuple[dict[Terms, list[Place]], dict[str, float]]:
    """The sentences that hold each set of the claim's terms, last first, and each term's worth:
    more when rare. A log or a table has many sentences to a set, which rank as one.
    """
    total = sum(len(source.sentences) for source in sources)
    found: set[Place] = set()
    worth = {}
    for term in dict.fromkeys(terms(claim)):
        holders = [(at, s.holding[term]) for at, s in enumerate(sources) if term in s.holding]
        if holders:
            found.update(islice(((at, i) for at, held in holders for i in held), _COMMON))
            worth[term] = math.log(1 + total / sum(len(held) for _, held in holders))
    alike: dict[Terms, list[Place]] = defaultdict(list)
    for at, index in sorted(found, reverse=True):
        holding = sources[at].holding
        alike[tuple(t for t in worth if _among(index, holding.get(t, ())))].append((at, index))
    return alike, worth


def _among(index: int, ordered: Sequence[int]) -> bool:
    at = bisect_left(ordered, index)
    return at < len(ordered) and ordered[at] == index
