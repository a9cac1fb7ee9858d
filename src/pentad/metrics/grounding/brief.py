"""What there is to check in one answer: its claims, and all that they may rest on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pentad.metrics.grounding.sources import (
    citable_sources,
    citations_of,
    given_sources,
    retrieved_nothing,
    tool_results,
    what_it_was_told,
)
from pentad.model.run import Run, Source
from pentad.model.settings import Settings
from pentad.model.support import Context, Pair
from pentad.text.claims import Statement, question_in, share_list, split_claims, without_repeats
from pentad.text.places import sentence_finder

# Of a claim's citations, this many are tested one by one: first those that gave evidence.
MOST_TESTED_CITATIONS = 10
_CONTEXT_BYTES = 2000  # of claims that are read together


@dataclass
class Brief:
    claims: list[Statement]
    sources: dict[str, Source]  # what may be cited
    question: str = ""
    answer: str = ""
    may_split: bool = True  # False for claims that came with the run
    background: dict[str, Source] = field(default_factory=dict)  # supports, and is never cited
    rests_on_tools: bool = False  # it was given no sources, and cites none

    @cached_property
    def cites(self) -> bool:
        return any(claim.cited_ids for claim in self.claims)

    @cached_property
    def evidence(self) -> dict[str, Source]:
        return self.sources | {k: v for k, v in self.background.items() if k not in self.sources}

    @cached_property
    def passages(self) -> dict[str, str]:
        return {id_: source.passage for id_, source in self.evidence.items()}

    def rests_on(self, claim: Statement) -> list[str]:
        """The sources to check a claim against; none where it cites one that does not exist."""
        if not all(id_ in self.sources for id_ in claim.cited_ids):
            return []
        if claim.short_answer and claim.cited_ids:  # its mark is only for the last hop
            return list(dict.fromkeys(claim.cited_ids + self._cited))
        return claim.cited_ids or list(self.evidence)

    def pair(self, claim: Statement, ids: Sequence[str]) -> Pair:
        context = self._contexts[claim.claim_id]
        is_all = len(ids) == len(self.evidence)
        sources = context.sources if is_all else tuple(self.passages[id_] for id_ in ids)
        return Pair(claim.text, sources, self.question, claim.lead, claim.short_answer, context)

    def sources_of(self, ids: Sequence[str]) -> list[Source]:
        """In the order of their pair's."""
        is_all = len(ids) == len(self.evidence)
        return [self.evidence[id_] for id_ in (self.evidence if is_all else ids)]

    def likely_pairs(self) -> Iterator[Pair]:
        """What `examine` asks if every claim holds: for telling how long it will take."""
        for claim in self.claims:
            if ids := self.rests_on(claim):
                yield self.pair(claim, ids)
            if len(ids) > 1 and ids == claim.cited_ids:
                yield from (self.pair(claim, [id_]) for id_ in ids[:MOST_TESTED_CITATIONS])

    @cached_property
    def _cited(self) -> list[str]:
        cited = dict.fromkeys(id_ for claim in self.claims for id_ in claim.cited_ids)
        return [id_ for id_ in cited if id_ in self.sources]

    @cached_property
    def _contexts(self) -> dict[str, Context]:
        """Stretches of about equal size, since each one costs a reading of the sources."""
        sources = tuple(self.passages.values())
        said = [claim for claim in self.claims if not claim.short_answer]
        sizes = [len(claim.text.encode(errors="replace")) for claim in said]
        total = sum(sizes) + 1
        count, before = -(-total // _CONTEXT_BYTES), 0
        stretches: list[list[Statement]] = [[] for _ in range(count)]
        for claim, size in zip(said, sizes, strict=True):
            stretches[(before + size // 2) * count // total].append(claim)
            before += size
        contexts = dict.fromkeys((claim.claim_id for claim in self.claims), Context((), sources))
        for stretch in stretches:
            context = Context(tuple((claim.lead, claim.text) for claim in stretch), sources)
            contexts |= dict.fromkeys((claim.claim_id for claim in stretch), context)
        return contexts


def brief_of(run: Run, settings: Settings) -> Brief | None:
    """None for a run that has nothing to hold its claims against. A brief may have no claims."""
    if run.is_unread:
        return None
    if any(span.has_ids_alone for span in run.spans):  # no claim can be held against an id
        run = replace(run, spans=[span for span in run.spans if not span.has_ids_alone])
    answer, sources = run.output or "", citable_sources(run, settings)
    citations, known = citations_of(run, sources)
    if run.claims:
        place_of = sentence_finder(answer)
        claims = without_repeats(
            Statement(claim.claim_text, known.resolve(claim.cited_ids), claim_id=claim.claim_id)
            for claim in run.claims
        )
        for claim in claims:
            claim.start, claim.end = place_of(claim.text) or (None, None)
        share_list(claims, citations.listed if any(c.cited_ids for c in claims) else citations.ids)
    else:
        claims = split_claims(answer, run.input, citations)
    cites = any(claim.cited_ids for claim in claims)
    results = tool_results(run, settings)
    if cites and not sources and not retrieved_nothing(run, settings):
        for claim in claims:  # what its marks mean is unknown
            claim.cited_ids, claim.shared_ids, claim.covered_by = [], [], None
        cites = False
    if not (sources or results or cites):
        return None
    return Brief(
        claims,
        {source.id: source for source in sources},
        question_in(run.input) or "",
        answer,
        may_split=not run.claims,
        background={source.id: source for source in (*results, *what_it_was_told(run))},
        rests_on_tools=not cites and not given_sources(run),
    )
