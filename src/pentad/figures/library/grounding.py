"""Does it rest on real material?"""

from functools import partial

from pentad.figures.figure import Formula, fact_as_metric, figure
from pentad.figures.terms import fact

grounding = partial(figure, axis="grounding", better="higher")
score = partial(grounding, method="score", unit="score")
overlap = partial(score, needs="tasks with `gold_source_ids`")
entailment = partial(
    score,
    needs="cited sources and a verifier",
    by_verifier=True,
    of_claims=True,
    due=fact.sources_present.is_true,
)
searches = partial(grounding, needs="calls of a search tool", optional=True)
amount = partial(grounding, better=None, method="mean", unit="number", needs="events")

MAY_NEED_SEARCH = ~fact.needs_search.is_false


@searches(
    "Runs grounded in a search",
    metric="grounded",
    presumed=True,
    due=MAY_NEED_SEARCH,
    remark=lambda count: f"{count(fact.n_search > 0):,} searched",
    headline=True,
)
def grounded_pct() -> Formula:
    """Share of runs with a real search result, leaving out tasks that need no search."""
    about_search = (fact.n_search > 0) | fact.needs_search.is_true
    return Formula(fact.grounded, where=MAY_NEED_SEARCH, if_any=about_search)


@overlap("Citation F1 by overlap", metric="cite_f1", headline=True)
def cite_f1() -> Formula:
    """Mean F1 of the cited ids against the gold ids. Citing nothing scores 0."""
    return Formula(fact.cite_f1)


@entailment("Citation F1 by entailment", metric="citation_f1_entailment", beside="cite_f1")
def citation_f1_entailment() -> Formula:
    """Mean F1 of precision and recall by entailment. It needs no gold ids."""
    return Formula(fact.citation_f1_entailment)


@overlap("Citation precision by overlap", metric="cite_precision")
def cite_precision() -> Formula:
    """Mean share of the cited ids that are gold ids."""
    return Formula(fact.cite_precision)


@entailment(
    "Citation precision by entailment",
    metric="citation_precision_entailment",
    beside="cite_precision",
)
def citation_precision_entailment() -> Formula:
    """Mean share of citations that help to support their claim."""
    return Formula(fact.citation_precision_entailment)


@overlap("Citation recall by overlap", metric="cite_recall")
def cite_recall() -> Formula:
    """Mean share of the gold ids that are cited."""
    return Formula(fact.cite_recall)


@entailment(
    "Citation recall by entailment", metric="citation_recall_entailment", beside="cite_recall"
)
def citation_recall_entailment() -> Formula:
    """Mean share of claims that follow from the sources they cite."""
    return Formula(fact.citation_recall_entailment)


@grounding("Answers that cite", needs="outputs", metric="sources_present")
def sources_present_rate() -> Formula:
    """Share of answers with a citation mark or a `SOURCES:` line."""
    return Formula(fact.sources_present)


@searches("Searches with results", metric="search_success_rate")
def search_success_rate() -> Formula:
    """Share of search calls that gave more than an error, nothing or a block page."""
    return Formula(fact.n_search_ok, out_of=fact.n_search)


@amount("Searches per run", metric="n_search")
def avg_search_calls() -> Formula:
    """Mean number of search calls."""
    return Formula(fact.n_search, if_any=fact.tool_calls.known)


@amount("Searches with results per run", metric="n_search_ok")
def avg_search_ok() -> Formula:
    """Mean number of search calls that gave real results."""
    return Formula(fact.n_search_ok, if_any=fact.tool_calls.known)


@grounding("Listed facts used", needs="tasks with `facts`", method="score", metric="ground_ratio")
def ground_ratio() -> Formula:
    """Mean share of the task's listed facts that appear in the output."""
    return Formula(fact.ground_ratio)


@score("Recency of the text", better=None, needs="runs with `started_at`", metric="recency")
def recency() -> Formula:
    """How near the output's newest date is to the run's own. It reads the text only."""
    return Formula(fact.recency)


@amount("URLs per answer", needs="outputs", metric="report_sources", remark=lambda _: "unstable")
def report_sources() -> Formula:
    """Mean number of distinct URLs in the output. Unstable: it follows writing style."""
    return Formula(fact.report_sources)


fact_as_metric("n_grounded", "grounding", "Facts of the task that the output uses.")
