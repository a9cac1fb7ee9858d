"""Which readings a claim gets, and what is made of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from pentad.judges.entailment.calibration import Cuts
from pentad.judges.entailment.evidence import EVIDENCE_BYTES, IndexedSource, indexed, tidy
from pentad.judges.entailment.layout import BROAD_TOKENS, NARROW_TOKENS, answer_is
from pentad.judges.entailment.reading import Model, Reader, Reading, Said
from pentad.model.support import Context, Pair
from pentad.text.language import language_of
from pentad.text.terms import terms

ACROSS_LANGUAGES = "mixed"
_FOREIGN_SHARE = 0.5  # of the sources' size

# In log-odds. A claim this near its cut is read again, alone and on less evidence.
_CLOSE_CALL = (-1.2, 2.0)
_SECOND_READING = 0.4  # its weight
_MISATTRIBUTED_BY = 1.0  # how much less the cited sources must give than all of them


@dataclass(frozen=True)
class Hearing:
    """A model, for claims and sources of one language."""

    model: Model
    cuts: Cuts
    language: str

    def alone(self, pair: Pair) -> Reading:
        """For a model without an adapter. `support` is counted from the cut."""
        reader = self._reader(pair.sources, pair, EVIDENCE_BYTES)
        return reader.read([("", tidy(pair.claim))])[0]

    def in_context(self, pair: Pair) -> Reading:
        """The claim is first held against all the sources, whatever it cites, so that a right
        citation cannot count against it. `support` is counted from the cut.
        """
        context = pair.context or Context((), pair.sources)
        overall = _overall(self, replace(pair, sources=context.sources))
        if set(pair.sources) >= set(context.sources):
            return overall
        cited = self._read(pair, BROAD_TOKENS if pair.short_answer else NARROW_TOKENS)
        if cited.support < 0 and cited.excerpted and not pair.short_answer:
            cited = max(cited, self._read(pair, BROAD_TOKENS), key=_support)
        if overall.support < 0:  # other sources may only be at odds with the cited one
            return replace(overall, support=max(overall.support, _mean(overall, cited, 0.5)))
        falls = cited.support < min(0, overall.support - _MISATTRIBUTED_BY)
        if falls and self._rests_elsewhere(pair, context, cited):
            return replace(cited, claim=overall.claim)
        return overall

    def grade(self, pair: Pair) -> Reading:
        """Whether the one source, an answer, gives the reference, counted from the cut."""
        (reading,) = self._reader(pair.sources, pair, BROAD_TOKENS).read([_said(pair)])
        return replace(reading, support=reading.support - self.cuts.grade)

    def against_all(self, pair: Pair) -> Reading:
        said, others = _said(pair), pair.context.claims if pair.context else ()
        if pair.short_answer or said not in others:  # the steps before it must not excuse it
            first = self._read(pair, BROAD_TOKENS)
        else:
            first = _together(self, replace(pair, claim="", lead=""))[others.index(said)]
        if first.support < 0 and first.excerpted and len(others) > 1:
            # The claims shared the evidence, and this one's part of it may have been too small.
            first = max(first, self._read(pair, BROAD_TOKENS // 2), key=_support)
        reader = self._reader(pair.sources, pair, NARROW_TOKENS)
        adds_nothing = len(others) < 2 and reader.reads_whole
        is_close = _CLOSE_CALL[0] < first.support < _CLOSE_CALL[1]
        if pair.short_answer or adds_nothing or not is_close:
            return first
        second = self._read(pair, NARROW_TOKENS)
        return replace(first, support=_mean(first, second, _SECOND_READING))

    def together(self, pair: Pair) -> list[Reading]:
        assert pair.context is not None
        readings = self._reader(pair.sources, pair, BROAD_TOKENS).read(pair.context.claims)
        return [replace(each, support=each.support - self.cuts.claim) for each in readings]

    def _rests_elsewhere(self, pair: Pair, context: Context, cited: Reading) -> bool:
        """Whether other sources give what the cited ones lack, or the model only wavered."""
        rest = tuple(source for source in context.sources if source not in pair.sources)
        if _held(pair.claim, rest) - _held(pair.claim, pair.sources):
            return True
        return self._read(replace(pair, sources=rest), NARROW_TOKENS).support > max(
            cited.support, 0
        )

    def _read(self, pair: Pair, budget: int) -> Reading:
        (reading,) = self._reader(pair.sources, pair, budget).read([_said(pair)])
        # The cut is set for answers, which are mostly true. A claim of no answer has even odds.
        cut = self.cuts.claim if pair.context else 0.0
        cut = self.cuts.short_answer if pair.short_answer else cut
        return replace(reading, support=reading.support - cut)

    def _reader(self, sources: Iterable[str], pair: Pair, budget: int) -> Reader:
        across = self.language == ACROSS_LANGUAGES
        whole = list(map(indexed, sources))
        return Reader(self.model, whole, pair.question, budget, across, bool(pair.short_answer))


# Each of a claim's citations is tested in turn, and each test starts from these.
_overall: Callable[[Hearing, Pair], Reading] = lru_cache(maxsize=256)(Hearing.against_all)
_together: Callable[[Hearing, Pair], list[Reading]] = lru_cache(maxsize=64)(Hearing.together)


def language_for(pair: Pair) -> str:
    """That of the claims around it too, as a short one says little. JSON is of no language."""
    context = pair.context or Context((), pair.sources)
    language = language_of(" ".join(text for _, text in context.claims) or pair.claim)
    sources = list(map(indexed, context.sources))
    foreign = sum(source.size for source in sources if not source.may_be_in(language))
    is_mixed = foreign > _FOREIGN_SHARE * sum(source.size for source in sources)
    return ACROSS_LANGUAGES if is_mixed else language


def _said(pair: Pair) -> Said:
    return ("", answer_is(pair.short_answer)) if pair.short_answer else (pair.lead, pair.claim)


def _held(claim: str, sources: Sequence[str]) -> set[str]:
    whole: list[IndexedSource] = list(map(indexed, sources))
    return {term for term in terms(claim) if any(term in source.holding for source in whole)}


def _support(reading: Reading) -> float:
    return reading.support


def _mean(first: Reading, second: Reading, weight: float) -> float:
    return (1 - weight) * first.support + weight * second.support
