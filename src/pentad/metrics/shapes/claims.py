"""Whether sources support an answer's claims, asked of a judge or of the local model."""

from collections.abc import Sequence
from typing import Annotated

from pentad.metrics.shapes.verdicts import Row, check_count
from pentad.model.errors import InputError
from pentad.model.support import Pair, Support, Verifier
from pentad.text.claims import split_claims

NO_CLAIM = "no_claim"
SUPPORT = {
    "supported": "the passages state all of it, or it follows from them",
    "unsupported": "they leave some of it unsaid, even if it is true",
    "contradicted": "they say otherwise",
    NO_CLAIM: "it asserts no fact, like a greeting, a question or a refusal",
}
UnsupportedPasses = Annotated[bool, "Fail only contradicted claims, as DeepEval does."]


def claims_in(answer: str, question: str | None = None) -> list[str]:
    """For a verifier, which reads each claim alone. A judge gets every sentence as it stands."""
    return [claim.text for claim in split_claims(answer, question)]


def passing(unsupported_passes: bool) -> tuple[str, ...]:
    return ("supported", "unsupported") if unsupported_passes else ("supported",)


async def verify_each(
    verifier: Verifier | None,
    claims: Sequence[str],
    passages: Sequence[str],
    *,
    tell_contradictions: bool = False,
) -> list[Row]:
    """Rows like a judge's. With no passages, every claim is unsupported and nobody is asked."""
    check_count(len(claims))
    if not passages or not claims:
        return [{"item": claim, "verdict": "unsupported"} for claim in claims]
    assert verifier is not None  # the runner refuses a metric that has neither
    found = await verifier.check([Pair(claim, tuple(passages)) for claim in claims])
    if tell_contradictions and any(not s.supported and s.contradicted is None for s in found):
        raise InputError(
            "this verifier cannot tell a contradiction from silence, as `unsupported_passes` "
            "requires. Use an LLM judge, or drop that argument."
        )
    return [_row(claim, support) for claim, support in zip(claims, found, strict=True)]


def _row(claim: str, support: Support) -> Row:
    rejection = "contradicted" if support.contradicted else "unsupported"
    row: Row = {
        "item": claim,
        "verdict": "supported" if support.supported else rejection,
        "confidence": support.confidence,
        "evidence": [sentence for _, sentence in support.evidence],
    }
    return row if support.supported else row | {"reason": f"{rejection.capitalize()}: “{claim}”"}
