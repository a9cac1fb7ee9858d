"""Whether sources support an answer's claims, asked of a judge or of the local model."""

from collections.abc import Sequence
from typing import Annotated

from pentad.metrics.grounding.brief import Brief
from pentad.metrics.shapes.verdicts import Row, check_count
from pentad.model.errors import InputError
from pentad.model.run import Source
from pentad.model.support import Support, Verifier
from pentad.text.claims import question_in, split_claims

NO_CLAIM = "no_claim"
SUPPORT = {
    "supported": "the passages state all of it, or it follows from them",
    "unsupported": "they leave some of it unsaid, even if it is true",
    "contradicted": "they say otherwise",
    NO_CLAIM: "it asserts no fact, like a greeting, a question or a refusal",
}
UnsupportedPasses = Annotated[bool, "Fail only contradicted claims, as DeepEval does."]


def passing(unsupported_passes: bool) -> tuple[str, ...]:
    return ("supported", "unsupported") if unsupported_passes else ("supported",)


async def verify_each(
    verifier: Verifier | None,
    answer: str,
    question: str | None,
    passages: Sequence[str],
    *,
    tell_contradictions: bool = False,
) -> list[Row]:
    """Rows like a judge's. With no passages, every claim is unsupported and nobody is asked."""
    claims = split_claims(answer, question)
    check_count(len(claims))
    if not passages or not claims:
        return [{"item": claim.text, "verdict": "unsupported"} for claim in claims]
    assert verifier is not None  # the runner refuses a metric that has neither
    sources = {str(number): Source(str(number), text) for number, text in enumerate(passages)}
    brief = Brief(claims, sources, question_in(question) or "")
    found = await verifier.check([brief.pair(claim, list(sources)) for claim in claims])
    if tell_contradictions and any(not s.supported and s.contradicted is None for s in found):
        raise InputError(
            "this verifier cannot tell a contradiction from silence, as `unsupported_passes` "
            "requires. Use an LLM judge, or drop that argument."
        )
    answered = zip(claims, found, strict=True)
    return [_row(c.text, support) for c, support in answered if support.is_claim or c.is_surely_one]


def _row(claim: str, support: Support) -> Row:
    rejection = "contradicted" if support.contradicted else "unsupported"
    row: Row = {
        "item": claim,
        "verdict": "supported" if support.supported else rejection,
        "confidence": support.confidence,
        "evidence": [sentence for _, sentence in support.evidence],
    }
    return row if support.supported else row | {"reason": f"{rejection.capitalize()}: “{claim}”"}
