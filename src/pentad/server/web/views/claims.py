"""An answer with its sentences marked by the verdicts on their claims."""

from dataclasses import dataclass

from pentad.judges.entailment.calibration import ModelCalibration, calibration_of
from pentad.metrics.grounding.marking import Parts, stretches
from pentad.metrics.grounding.scores import claim_verdicts, is_supported, label_of, verifiers_behind
from pentad.metrics.grounding.sources import citable_sources
from pentad.model.run import Run, Source, Verdict
from pentad.model.settings import Settings
from pentad.server.web.words import later

LONGEST_MARKED = 20_000
MOST_CLAIMS = 200

LABELS = {
    "supported": later("Supported"),
    "misattributed": later("Misattributed"),
    "unsupported": later("Unsupported"),
    "uncited": later("Uncited"),
    "fabricated_source": later("Fabricated source"),
}


@dataclass(frozen=True, slots=True)
class ShownClaim:
    number: int
    verdict: Verdict
    label: str
    tone: str
    sources: list[Source]  # the deciding sentences, or failing those what it cites


@dataclass(frozen=True, slots=True)
class Answer:
    pieces: list[tuple[Parts, list[ShownClaim]]]  # the text in order; the worst claim comes first
    hidden: int  # characters
    claims: list[ShownClaim]
    n_claims: int
    n_supported: int
    verifiers: list[tuple[str | None, ModelCalibration | None]]
    sources: list[Source]


def claims_of(run: Run, settings: Settings) -> Answer:
    verdicts = claim_verdicts(run)
    sources = citable_sources(run, settings) if verdicts else run.sources or []
    by_id = {source.id: source for source in sources}
    claims = [
        ShownClaim(
            number,
            verdict,
            LABELS[label_of(verdict)],
            "good" if is_supported(verdict) else "warn" if verdict.confident is False else "bad",
            verdict.evidence or [by_id[id_] for id_ in verdict.cited_ids if id_ in by_id],
        )
        for number, verdict in enumerate(verdicts[:MOST_CLAIMS], 1)
    ]
    output = run.output or ""
    return Answer(
        pieces=_marked(output[:LONGEST_MARKED], claims),
        hidden=max(0, len(output) - LONGEST_MARKED),
        claims=claims,
        n_claims=len(verdicts),
        n_supported=sum(map(is_supported, verdicts)),
        verifiers=[
            (name, calibration_of(name or "", language or ""))
            for name, language in verifiers_behind(verdicts)
        ],
        sources=sources,
    )


def _marked(text: str, claims: list[ShownClaim]) -> list[tuple[Parts, list[ShownClaim]]]:
    def severity(claim: ShownClaim) -> int:
        return ("bad", "warn", "good").index(claim.tone)

    return [
        (stretch.parts, sorted((claims[at] for at in stretch.claims), key=severity))
        for stretch in stretches(text, [claim.verdict for claim in claims])
    ]
