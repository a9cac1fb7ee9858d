"""Does it rest on real material?"""

from functools import partial

import numpy as np

from pentad.board.figure import Figure
from pentad.board.runs import Runs, of_steps, only
from pentad.stats.intervals import Floats

grounding = partial(Figure, axis="grounding", better="higher")
overlap = partial(grounding, method="score", unit="score", needs="tasks with `gold_source_ids`")
entailment = partial(
    overlap,
    needs="cited sources and a verifier",
    by_verifier=True,
    of_claims=True,
    due=lambda runs: runs["sources_present"] == 1,
)
searches = partial(grounding, better=None, method="mean", unit="number", needs="events")


def _grounded(runs: Runs) -> Floats:
    if not ((runs["n_search"] > 0).any() or (runs["needs_search"] == 1).any()):
        return np.full(len(runs), np.nan)
    return only(runs["grounded"], runs["needs_search"] != 0)


def _searched(runs: Runs) -> str:
    return f"{np.count_nonzero(runs['n_search'] > 0):,} searched"


FIGURES = [
    grounding(
        name="grounded_pct",
        label="Runs grounded in a search",
        meaning="Share of runs with a real search result, leaving out tasks that need no search.",
        needs="calls of a search tool",
        values=_grounded,
        due=lambda runs: runs["needs_search"] != 0,
        remark=_searched,
        headline=True,
    ),
    overlap(
        name="cite_f1",
        label="Citation F1 by overlap",
        meaning="Mean F1 of the cited ids against the gold ids. Citing nothing scores 0.",
        values="cite_f1",
        headline=True,
    ),
    entailment(
        name="citation_f1_entailment",
        label="Citation F1 by entailment",
        meaning="Mean F1 of the two entailment figures below. It needs no gold ids.",
        values="citation_f1_entailment",
        beside="cite_f1",
    ),
    overlap(
        name="cite_precision",
        label="Citation precision by overlap",
        meaning="Mean share of the cited ids that are gold ids.",
        values="cite_precision",
    ),
    entailment(
        name="citation_precision_entailment",
        label="Citation precision by entailment",
        meaning="Mean share of citations that help to support their claim.",
        values="citation_precision_entailment",
        beside="cite_precision",
    ),
    overlap(
        name="cite_recall",
        label="Citation recall by overlap",
        meaning="Mean share of the gold ids that are cited.",
        values="cite_recall",
    ),
    entailment(
        name="citation_recall_entailment",
        label="Citation recall by entailment",
        meaning="Mean share of claims that follow from the sources they cite.",
        values="citation_recall_entailment",
        beside="cite_recall",
    ),
    grounding(
        name="sources_present_rate",
        label="Answers that cite",
        meaning="Share of answers with a citation mark or a `SOURCES:` line.",
        needs="outputs",
        values="sources_present",
    ),
    grounding(
        name="search_success_rate",
        label="Searches with results",
        meaning="Share of search calls that gave more than an error, nothing or a block page.",
        needs="calls of a search tool",
        values="n_search_ok",
        out_of="n_search",
    ),
    searches(
        name="avg_search_calls",
        label="Searches per run",
        meaning="Mean number of search calls.",
        values=of_steps("n_search"),
    ),
    searches(
        name="avg_search_ok",
        label="Searches with results per run",
        meaning="Mean number of search calls that gave real results.",
        values=of_steps("n_search_ok"),
    ),
    grounding(
        name="ground_ratio",
        label="Listed facts used",
        meaning="Mean share of the task's listed facts that appear in the output.",
        needs="tasks with `facts`",
        values="ground_ratio",
        method="score",
    ),
    grounding(
        name="recency",
        label="Recency of the text",
        better=None,
        meaning="How near the output's newest date is to the run's own. It reads the text only.",
        needs="runs with `started_at`",
        values="recency",
        method="score",
        unit="score",
    ),
    searches(
        name="report_sources",
        label="URLs per answer",
        meaning="Mean number of distinct URLs in the output. Unstable: it follows writing style.",
        needs="outputs",
        values="report_sources",
        remark=lambda runs: "unstable",
    ),
]
