"""The arithmetic of citations: by overlap with gold ids, and by the verdicts on claims."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, get_args

from pentad.model.run import ClaimLabel, Run, Verdict

_LABELS = frozenset(get_args(ClaimLabel))


class CitationScores(NamedTuple):
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def overlap_scores(cited: Collection[str], gold: Collection[str]) -> CitationScores:
    both = len(set(cited) & set(gold))
    return CitationScores(both / len(cited) if cited else 0.0, both / len(gold))


def entailment_scores(claims: Sequence[Verdict], *, only_confident: bool = False) -> CitationScores:
    """With `only_confident`, only citations that are surely wrong count against an answer: a
    rejection that is too close to call is an acceptance, and a claim with no mark is left out.
    """
    # A final answer rests on the steps before it, and needs no mark of its own.
    claims = [c for c in claims if c.cited_ids or not (only_confident or c.concludes)] or claims
    accepted = 0
    inline = own_citations(claims)
    # A citation made for several claims carries weight if it does so for any of them.
    carries: dict[tuple[object, str], bool] = {}
    for place, claim in enumerate(claims):
        holds = is_supported(claim) or (only_confident and claim.confident is False)
        holds = holds and bool(claim.cited_ids)
        accepted += holds
        idle = set((claim.confidently_idle_ids if only_confident else claim.idle_ids) or ())
        from_list = set(claim.shared_ids or ())
        for id_ in set(claim.cited_ids) - (from_list & inline):
            citation = (None if id_ in from_list else claim.part_of or place, id_)
            carries[citation] = carries.get(citation, False) or (holds and id_ not in idle)
    precision = sum(carries.values()) / len(carries) if carries else 0.0
    return CitationScores(precision, accepted / len(claims))


def own_citations(claims: Sequence[Verdict]) -> set[str]:
    """Ids that some claim cites itself. A list of sources that repeats them adds no citation."""
    return {id_ for claim in claims for id_ in set(claim.cited_ids) - set(claim.shared_ids or ())}


def claim_verdicts(run: Run) -> list[Verdict]:
    """The verdicts that the claim figures rest on: those that came with the run, else ours."""
    logged = [span.eval_meta for span in run.spans if span.eval_meta and _on_claim(span.eval_meta)]
    return [verdict for verdict in logged if verdict.verifier is None] or run.verdicts or logged


def _on_claim(verdict: Verdict) -> bool:
    names_claim = verdict.claim_id is not None or verdict.claim_text is not None
    return verdict.supported is not None or (names_claim and verdict.ok is not None)


def is_supported(claim: Verdict) -> bool:
    return bool(claim.ok if claim.supported is None else claim.supported)


def label_of(claim: Verdict) -> str:
    """A verdict that came with a run may have no label, or one of its own."""
    if is_supported(claim):
        return "supported"
    if (label := (claim.label or "").casefold()) in _LABELS - {"supported"}:
        return label
    return "misattributed" if claim.cited_ids else "unsupported"


def verifiers_behind(claims: Sequence[Verdict]) -> list[tuple[str | None, str | None]]:
    """Each with the language that it read. A verdict with none needed no verifier."""
    checked = [claim for claim in claims if claim.language] or claims
    return list(dict.fromkeys((claim.verifier, claim.language) for claim in checked))
