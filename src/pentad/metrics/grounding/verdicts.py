"""A verdict on each claim of an answer, and on each citation by leaving it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pentad.metrics.grounding.brief import MOST_TESTED_CITATIONS, Brief
from pentad.model.run import Source, Verdict
from pentad.model.support import Pair, Support, Verifier
from pentad.model.usage import whole_sum
from pentad.text.claims import Statement
from pentad.text.places import place_words


@dataclass(eq=False)
class _Hearing:
    """One claim, and the answers that it has had so far."""

    claim: Statement
    ids: list[str]
    verdict: Verdict
    answers: dict[Pair, Support] = field(default_factory=dict)
    is_claim: bool = True


async def examine(brief: Brief, verifier: Verifier, *, weigh: bool = True) -> list[Verdict]:
    """One verdict per claim, less those that the verifier finds to be none.

    Without `weigh`, citations are not tested one by one.
    """
    hearings = [
        _Hearing(claim, brief.rests_on(claim), _unchecked(claim, brief, verifier.name))
        for claim in brief.claims
    ]
    checked = [hearing for hearing in hearings if hearing.ids]
    await _decide(brief, verifier, checked)
    await _decide(brief, verifier, _not_covered_after_all(brief, checked))
    if weigh:
        cited = [h for h in checked if h.verdict.supported and h.ids == h.verdict.cited_ids]
        await _weigh_citations(brief, verifier, cited)
    kept = [hearing.verdict for hearing in hearings if hearing.is_claim]
    for aside in (hearing.verdict for hearing in hearings if kept and not hearing.is_claim):
        _charge(kept[0], aside.cost_usd, aside.verify_latency_ms)
    return kept


async def _decide(brief: Brief, verifier: Verifier, hearings: list[_Hearing]) -> None:
    answers = await _ask(brief, verifier, [(hearing, hearing.ids) for hearing in hearings])
    for hearing, support in zip(hearings, answers, strict=True):
        claim, cites = hearing.claim, bool(hearing.verdict.cited_ids)
        hearing.verdict = verdict_of(
            support, brief.sources_of(hearing.ids), cites=cites, of=hearing.verdict
        )
        words = place_words(claim, support.unsupported, brief.answer)
        hearing.verdict.unsupported = list(map(list, words)) or None
        hearing.is_claim = support.is_claim or claim.is_surely_one or not brief.may_split


def _not_covered_after_all(brief: Brief, hearings: list[_Hearing]) -> list[_Hearing]:
    """A closing mark that is right for its own sentence may have been meant for that alone.

    A claim before it that it does not carry then has no mark, rather than a wrong one.
    """
    right = {(h.claim.start, h.claim.end) for h in hearings if h.verdict.supported}
    unmarked = []
    for hearing in hearings:
        by = hearing.claim.covered_by
        if by and (by.start, by.end) in right and not hearing.verdict.supported:
            hearing.ids = list(brief.evidence)
            hearing.verdict.cited_ids, hearing.verdict.shared_ids = [], None
            unmarked.append(hearing)
    return unmarked


def _unchecked(claim: Statement, brief: Brief, verifier: str) -> Verdict:
    """The verdict on a claim that cites something that does not exist, or has no source at all."""
    invented = [id_ for id_ in claim.cited_ids if id_ not in brief.sources]
    return Verdict(
        ok=False,
        supported=False,
        hallucination=bool(invented),
        confidence=0.0,
        confident=True,
        label="fabricated_source" if invented else "unsupported",
        claim_id=claim.claim_id,
        claim_text=claim.text,
        cited_ids=claim.cited_ids,
        shared_ids=claim.shared_ids or None,
        fabricated_ids=invented or None,
        part_of=claim.part_of,
        repeats=claim.repeats or None,
        cost_usd=0.0,
        verifier=verifier,
        start=claim.start,
        end=claim.end,
        concludes=bool(claim.short_answer) or None,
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
        excerpted=support.excerpted or None,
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
        _charge(hearing.verdict, answers[pair].cost_usd, answers[pair].latency_ms)
    return [
        hearing.answers.get(pair) or hearing.answers.setdefault(pair, answers[pair])
        for (hearing, _), pair in zip(questions, pairs, strict=True)
    ]


def _charge(verdict: Verdict, cost_usd: float | None, latency_ms: float | None) -> None:
    verdict.cost_usd = whole_sum([verdict.cost_usd, cost_usd])
    if latency_ms is not None:
        verdict.verify_latency_ms = (verdict.verify_latency_ms or 0.0) + latency_ms
