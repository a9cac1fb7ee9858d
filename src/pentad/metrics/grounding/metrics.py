"""The entailment figures, as metrics that a collection can name. Higher is better for each."""

from collections.abc import Callable
from typing import Any

from pentad.metrics.grounding.brief import brief_of
from pentad.metrics.grounding.scores import (
    CitationScores,
    claim_verdicts,
    entailment_scores,
    is_supported,
    label_of,
)
from pentad.metrics.grounding.verdicts import examine
from pentad.metrics.registry import metric
from pentad.model.case import Case
from pentad.model.run import Run, Source, Verdict
from pentad.model.score import Failed, Result, Scored, Skipped
from pentad.model.settings import Settings
from pentad.model.support import Verifier
from pentad.text.claims import split_claims

_NO_CLAIM = Skipped("The answer makes no checkable claim.")


@metric("Citation Recall", axis="grounding")
async def citation_recall(case: Case, verifier: Verifier | None, settings: Settings) -> Result:
    """The share of the answer's claims that the sources they cite entail."""
    return await _citation_score(case, verifier, settings, lambda scores: scores.recall)


@metric("Citation Precision", axis="grounding")
async def citation_precision(case: Case, verifier: Verifier | None, settings: Settings) -> Result:
    """The share of the answer's citations that carry weight, found by leaving each one out."""
    return await _citation_score(case, verifier, settings, lambda scores: scores.precision)


@metric("Citation F1", axis="grounding")
async def citation_f1(case: Case, verifier: Verifier | None, settings: Settings) -> Result:
    """The harmonic mean of Citation Recall and Citation Precision. It needs no gold sources."""
    return await _citation_score(case, verifier, settings, lambda scores: scores.f1)


@metric("Claim Verified Rate", axis="verification")
async def claim_verified_rate(case: Case, verifier: Verifier | None, settings: Settings) -> Result:
    """The share of claims that their cited sources support; any source, if none is cited."""
    claims = await _verdicts(case, verifier, settings, weigh=False)
    if not isinstance(claims, list):
        return claims
    return _scored(sum(map(is_supported, claims)) / len(claims), claims)


@metric("Attribution", axis="verification")
async def attribution(case: Case, verifier: Verifier | None, settings: Settings) -> Result:
    """The share of claims that are not put down to a source that lacks them or does not exist."""
    claims = await _verdicts(case, verifier, settings, weigh=False, cited=True)
    if not isinstance(claims, list):
        return claims
    if not any(claim.cited_ids for claim in claims):
        return Skipped("The answer cites nothing.")
    wrong = sum(label_of(claim) in ("misattributed", "fabricated_source") for claim in claims)
    return _scored(1 - wrong / len(claims), claims)


@metric("Distinct Claims", axis="verification")
def distinct_claims(output: str, input: str | None = None) -> Result:
    """The share of the answer's claims that are not exact repeats of an earlier one."""
    claims = split_claims(output, input)
    if not claims:
        return _NO_CLAIM
    made = len(claims) + sum(claim.repeats for claim in claims)
    return Scored(len(claims) / made, f"{len(claims)} of {made} claims are distinct.")


async def _citation_score(
    case: Case,
    verifier: Verifier | None,
    settings: Settings,
    pick: Callable[[CitationScores], float],
) -> Result:
    claims = await _verdicts(case, verifier, settings, weigh=True, cited=True)
    if not isinstance(claims, list):
        return claims
    return _scored(pick(entailment_scores(claims)), claims)


async def _verdicts(
    case: Case, verifier: Verifier | None, settings: Settings, *, weigh: bool, cited: bool = False
) -> list[Verdict] | Skipped | Failed:
    """The run's own verdicts where they serve, so that a score agrees with the board."""
    passages = enumerate(case.retrieval_context or (), start=1)
    run = case.run or Run(
        input=case.input,
        output=case.output,
        sources=[Source(str(number), text) for number, text in passages] or None,
    )
    held = claim_verdicts(run)
    if held and held[0].verifier not in (None, verifier and verifier.name):
        held = []
    brief = None if held else brief_of(run, settings)
    if not held and brief is None:
        return Skipped("The case has no sources to check its claims against.", missing_field=True)
    if brief and not brief.claims:
        return _NO_CLAIM
    cites = brief.cites if brief else any(claim.cited_ids for claim in held)
    if cited and not cites and not run.gold_source_ids:
        return Skipped("The answer cites nothing, and its task names no gold sources.")
    if brief is None:
        return held
    if verifier is None:
        return Failed("The verifier is 'none'. Use --verifier local, or give this metric a judge.")
    return await examine(brief, verifier, weigh=weigh) or _NO_CLAIM


def _scored(value: float, claims: list[Verdict]) -> Scored:
    reason = f"{sum(map(is_supported, claims))} of {len(claims)} claims are supported"
    if idle := sorted({id_ for claim in claims for id_ in claim.idle_ids or ()}):
        reason += f"; cited where they add nothing: {', '.join(idle)}"
    reason += f" (verifier: {claims[0].verifier or 'the one that the run reports'})."
    return Scored(value, reason, [_item(claim) for claim in claims])


def _item(claim: Verdict) -> dict[str, Any]:
    return {
        "claim": claim.claim_text,
        "verdict": label_of(claim),
        "confidence": claim.confidence,
        "cited_ids": claim.cited_ids,
        "evidence": [source.text for source in claim.evidence],
    }
