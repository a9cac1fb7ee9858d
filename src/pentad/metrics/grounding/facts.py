"""A run's citation and claim facts, from its answer and the verdicts that it holds."""

from collections import Counter

from pentad.metrics.grounding.scores import (
    claim_verdicts,
    entailment_scores,
    is_supported,
    label_of,
    overlap_scores,
)
from pentad.metrics.grounding.sources import (
    citable_sources,
    citations_of,
    has_evidence,
    retrieved_nothing,
)
from pentad.model.facts import Derived, RunFacts
from pentad.model.run import REPORTED, Run, Verdict
from pentad.model.settings import Settings
from pentad.text.citations import distinct_urls, may_cite


def add_citation_facts(run: Run, settings: Settings, derived: Derived) -> None:
    facts = derived.facts
    if run.gold_source_ids or run.claims or may_cite(run.output or ""):
        _add_overlap(run, settings, facts)
    elif run.output is not None:
        facts.sources_present, facts.report_sources = False, 0

    facts.has_sources = facts.has_sources or has_evidence(run)

    logged = [span.eval_meta for span in run.spans if span.eval_meta is not None]
    if verdicts := logged + (run.verdicts or []):
        _add_checking_cost(verdicts, facts)
        if claims := claim_verdicts(run):
            _add_claims(claims, facts, has_gold=bool(run.gold_source_ids))
            languages = Counter(claim.language for claim in claims if claim.language)
            derived.language = languages.most_common(1)[0][0] if languages else None
            derived.verifier = claims[0].verifier or REPORTED


def _add_overlap(run: Run, settings: Settings, facts: RunFacts) -> None:
    sources = citable_sources(run, settings)
    citations, known = citations_of(run, sources)
    by_claims = [id_ for claim in run.claims or () for id_ in claim.cited_ids]
    cited = known.resolve(citations.ids + by_claims)
    facts.sources_present = bool(cited)
    if cited:
        facts.has_sources = bool(sources) or retrieved_nothing(run, settings)
    facts.report_sources = len(distinct_urls(run.output or ""))
    if run.gold_source_ids:
        scores = overlap_scores(cited, known.resolve(run.gold_source_ids))
        facts.cite_precision, facts.cite_recall, facts.cite_f1 = *scores, scores.f1


def _add_checking_cost(verdicts: list[Verdict], facts: RunFacts) -> None:
    costs = [v.cost_usd for v in verdicts if v.cost_usd is not None]
    # Ours lacks a cost only where the judge has no known price, and then so does the sum.
    if costs and not any(v.fingerprint and v.cost_usd is None for v in verdicts):
        facts.verify_cost_usd = sum(costs)
    if times := [v.verify_latency_ms for v in verdicts if v.verify_latency_ms is not None]:
        facts.verify_latency_ms, facts.n_timed_verdicts = sum(times), len(times)


def _add_claims(claims: list[Verdict], facts: RunFacts, *, has_gold: bool) -> None:
    misattributed = [claim for claim in claims if label_of(claim) == "misattributed"]
    facts.n_claims = len(claims)
    facts.n_supported = sum(map(is_supported, claims))
    facts.n_misattributed = len(misattributed)
    facts.n_confidently_misattributed = sum(c.confident is not False for c in misattributed)
    facts.duplicate_claims = sum(claim.repeats or 0 for claim in claims)
    # Verdicts that came with a run need not say what each claim cites; then nothing is known.
    if any(claim.cited_ids for claim in claims) or (has_gold and not facts.sources_present):
        scores = entailment_scores(claims)
        facts.citation_precision_entailment, facts.citation_recall_entailment = scores
        facts.citation_f1_entailment = scores.f1
        facts.citation_f1_confident = entailment_scores(claims, only_confident=True).f1
