"""A verdict on each claim of an answer, and on each citation by leaving it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pentad.metrics.grounding.sources import (
    citable_sources,
    citations_of,
    given_sources,
    retrieved_nothing,
)
from pentad.model.run import Run, Source, Verdict
from pentad.model.settings import Settings
from pentad.model.support import Pair, Support, Verifier
from pentad.model.usage import whole_sum
from pentad.text.claims import Statement, share_list, split_claims, without_repeats

# Of a claim's citations, this many are tested one by one: first those that gave evidence.
MOST_TESTED_CITATIONS = 10


@dataclass
class Brief:
    """What there is to check in one answer."""

    claims: list[Statement]
    sources: dict[str, Source]
    question: str | None = None
    may_split: bool = True  # False for claims that came with the run

    @cached_property
    def cites(self) -> bool:
        return any(claim.cited_ids for claim in self.claims)

    @cached_property
    def passages(self) -> dict[str, str]:
        return {id_: source.passage for id_, source in self.sources.items()}

    def rests_on(self, claim: Statement) -> list[str]:
        """The sources to check a claim against; none where its verdict needs no verifier."""
        if not self.cites:
            return list(self.sources)
        return claim.cited_ids if all(id_ in self.sources for id_ in claim.cited_ids) else []

    def pair(self, claim: Statement, ids: Sequence[str]) -> Pair:
        return Pair(claim.text, tuple(self.passages[id_] for id_ in ids))

    def likely_pairs(self) -> Iterator[Pair]:
        """What `examine` asks if every claim holds: for telling how long it will take."""
        for claim in self.claims:
            if ids := self.rests_on(claim):
                yield self.pair(claim, ids)
            if self.cites and len(ids) > 1:
                yield from (self.pair(claim, [id_]) for id_ in ids[:MOST_TESTED_CITATIONS])


def brief_of(run: Run, settings: Settings) -> Brief | None:
    """None for a run that has no sources. A brief may have no claims."""
    sources = citable_sources(run, settings)
    citations, known = citations_of(run, sources)
    if run.claims:
        claims = without_repeats(
            Statement(claim.claim_text, known.resolve(claim.cited_ids), claim_id=claim.claim_id)
            for claim in run.claims
        )
        share_list(claims, citations.listed if any(c.cited_ids for c in claims) else citations.ids)
    else:
        claims = split_claims(run.output or "", run.input, citations)
    cites = any(claim.cited_ids for claim in claims)
    if not cites:
        sources = given_sources(run)
    if not sources and not (cites and retrieved_nothing(run, settings)):
        return None
    return Brief(claims, {source.id: source for source in sources}, run.input, not run.claims)


@dataclass(eq=False)
class _Hearing:
    """One claim, and the answers that it has had so far."""

    claim: Statement
    ids: list[str]
    verdict: Verdict
    answers: dict[Pair, Support] = field(default_factory=dict)


async def examine(brief: Brief, verifier: Verifier, *, weigh: bool = True) -> list[Verdict]:
    """One verdict per claim. Without `weigh`, citations are not tested one by one."""
    hearings = [
        _Hearing(claim, brief.rests_on(claim), _unchecked(claim, brief, verifier.name))
        for claim in brief.claims
    ]
    checked = [hearing for hearing in hearings if hearing.ids]
    answers = await _ask(brief, verifier, [(hearing, hearing.ids) for hearing in checked])
    for hearing, support in zip(checked, answers, strict=True):
        sources = [brief.sources[id_] for id_ in hearing.ids]
        hearing.verdict = verdict_of(support, sources, cites=brief.cites, of=hearing.verdict)
    if weigh and brief.cites:
        await _weigh_citations(brief, verifier, [h for h in checked if h.verdict.supported])
    return [hearing.verdict for hearing in hearings]


def _unchecked(claim: Statement, brief: Brief, verifier: str) -> Verdict:
    """The verdict on a claim that cites nothing, or something that does not exist."""
    invented = [id_ for id_ in claim.cited_ids if id_ not in brief.sources]
    return Verdict(
        ok=False,
        supported=False,
        hallucination=bool(invented),
        confidence=0.0,
        confident=True,
        label="fabricated_source" if invented else "uncited",
        claim_id=claim.claim_id,
        claim_text=claim.text,
        cited_ids=claim.cited_ids,
        shared_ids=claim.shared_ids or None,
        fabricated_ids=invented or None,
        part_of=claim.part_of,
        repeats=claim.repeats or None,
        cost_usd=0.0,
        verifier=verifier,
    )


def verdict_of(
    support: Support, sources: Sequence[Source], *, cites: bool, of: Verdict | None = None
) -> Verdict:
    """A verifier's answer on a claim and these sources. `of` gives the rest of the fields."""
    rejection = "misattributed" if cites else "unsupported"
    quoted = [(sources[at], sentence) for at, sentence in support.evidence]
    return replace(
        of or Verdict(verifier=support.verifier),
        ok=support.supported,
        supported=support.supported,
        label="supported" if support.supported else rejection,
        hallucination=False if support.supported else support.contradicted,
        confidence=support.confidence,
        confident=support.confident,
        language=support.language,
        calibrated=support.calibrated,
        evidence=[Source(s.id, sentence) for s, sentence in quoted if sentence != s.title],
    )


async def _weigh_citations(brief: Brief, verifier: Verifier, supported: list[_Hearing]) -> None:
    """A citation is idle if it fails alone and the others still do without it."""
    inline = {id_ for c in brief.claims for id_ in set(c.cited_ids) - set(c.shared_ids)}
    tested: list[tuple[_Hearing, str]] = []
    for hearing in supported:
        verdict = hearing.verdict
        verdict.idle_ids, verdict.confidently_idle_ids = [], []
        if len(hearing.ids) > 1:
            counted_elsewhere = inline & set(hearing.claim.shared_ids)
            quoted = {source.id for source in verdict.evidence}
            ids = [id_ for id_ in hearing.ids if id_ not in counted_elsewhere]
            ids.sort(key=lambda id_: id_ not in quoted)
            tested += [(hearing, id_) for id_ in ids[:MOST_TESTED_CITATIONS]]
            verdict.idle_ids += ids[MOST_TESTED_CITATIONS:]

    alone = await _ask(brief, verifier, [(hearing, [id_]) for hearing, id_ in tested])
    results = list(zip(tested, alone, strict=True))
    # Where one source is enough alone, the others need no second test to be found idle.
    carried = {hearing for (hearing, _), support in results if support.supported}
    failed = [
        (hearing, id_, support) for (hearing, id_), support in results if not support.supported
    ]
    open_ = [(h, id_) for h, id_, _ in failed if h not in carried]
    without = await _ask(brief, verifier, [(h, [i for i in h.ids if i != id_]) for h, id_ in open_])
    needed = {(h, id_) for (h, id_), rest in zip(open_, without, strict=True) if not rest.supported}
    for hearing, id_, support in failed:
        if (hearing, id_) not in needed:
            verdict = hearing.verdict
            verdict.idle_ids = [*(verdict.idle_ids or ()), id_]
            if support.confident:
                verdict.confidently_idle_ids = [*(verdict.confidently_idle_ids or ()), id_]


async def _ask(
    brief: Brief, verifier: Verifier, questions: list[tuple[_Hearing, list[str]]]
) -> list[Support]:
    """Each distinct pair is asked once. What it took goes to the first claim that needed it."""
    pairs = [brief.pair(hearing.claim, ids) for hearing, ids in questions]
    new: dict[Pair, _Hearing] = {}
    for (hearing, _), pair in zip(questions, pairs, strict=True):
        if pair not in hearing.answers:
            new.setdefault(pair, hearing)
    answers = dict(zip(new, await verifier.check(list(new)), strict=True)) if new else {}
    for pair, hearing in new.items():
        _charge(hearing.verdict, answers[pair])
    return [
        hearing.answers.get(pair) or hearing.answers.setdefault(pair, answers[pair])
        for (hearing, _), pair in zip(questions, pairs, strict=True)
    ]


def _charge(verdict: Verdict, support: Support) -> None:
    verdict.cost_usd = whole_sum([verdict.cost_usd, support.cost_usd])
    if support.latency_ms is not None:
        verdict.verify_latency_ms = (verdict.verify_latency_ms or 0.0) + support.latency_ms
