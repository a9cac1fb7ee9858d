"""An answer with its sentences marked by the verdicts on their claims."""

import re
from dataclasses import dataclass

from pentad.judges.entailment.calibration import Calibration, calibration_of
from pentad.metrics.grounding.scores import claim_verdicts, is_supported, label_of
from pentad.metrics.grounding.sources import citable_sources
from pentad.model.run import Run, Source, Verdict
from pentad.model.settings import Settings
from pentad.server.web.words import later
from pentad.text.sentences import sentence_spans

LONGEST_MARKED = 20_000
MOST_CLAIMS = 200
# A claim is a sentence reworded, or a part of one. With less in common, no sentence is marked.
LEAST_LIKENESS = 0.9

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
    pieces: list[tuple[str, list[ShownClaim]]]  # the text in order; the worst claim comes first
    hidden: int  # characters
    claims: list[ShownClaim]
    n_claims: int
    n_supported: int
    verifiers: list[tuple[str | None, Calibration | None]]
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
    checked = [verdict for verdict in verdicts if verdict.language] or verdicts
    verifiers = dict.fromkeys((verdict.verifier, verdict.language) for verdict in checked)
    output = run.output or ""
    return Answer(
        pieces=_marked(output[:LONGEST_MARKED], claims),
        hidden=max(0, len(output) - LONGEST_MARKED),
        claims=claims,
        n_claims=len(verdicts),
        n_supported=sum(map(is_supported, verdicts)),
        verifiers=[
            (name, calibration_of(name or "", language or "")) for name, language in verifiers
        ],
        sources=sources,
    )


def _marked(text: str, claims: list[ShownClaim]) -> list[tuple[str, list[ShownClaim]]]:
    spans = sentence_spans(text) if claims else []
    sentences = {span: _letter_triples(text[slice(*span)]) for span in spans}
    owned: dict[tuple[int, int], list[ShownClaim]] = {}
    for claim in claims if spans else ():
        triples = _letter_triples((claim.verdict.claim_text or "")[:2000])
        likeness = {span: _likeness(triples, theirs) for span, theirs in sentences.items()}
        best = max(likeness, key=likeness.__getitem__)
        if likeness[best] >= LEAST_LIKENESS:
            owned.setdefault(best, []).append(claim)
    pieces: list[tuple[str, list[ShownClaim]]] = []
    done = 0
    for (start, end), mine in sorted(owned.items()):
        mine.sort(key=lambda claim: ("bad", "warn", "good").index(claim.tone))
        pieces += [(text[done:start], []), (text[start:end], mine)]
        done = end
    return [*pieces, (text[done:], [])]


def _letter_triples(text: str) -> set[str]:
    """Unlike words, these survive Korean particles and English endings."""
    letters = re.sub(r"\[[^\[\]]{0,80}\]|\W", "", text.casefold())
    return {letters[at : at + 3] for at in range(len(letters) - 2)}


def _likeness(a: set[str], b: set[str]) -> float:
    """From 0 to 2: how much of each is in the other."""
    shared = len(a & b)
    return shared / len(a) + shared / len(b) if shared else 0.0
