"""Ragas's samples and results. Most of their columns are the run file's own."""

import re
from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.conversation import messages_in
from pentad.formats.runs.translated import Translated, number_in
from pentad.model.score import reported_score

# The names of its metrics since 0.0. One may be followed by its mode, as in "rouge_score(mode=…)".
_METRIC = re.compile(
    r"(?:(?:non_llm_|llm_|id_based_)?context_(?:precision|recall|relevanc[ey]|utilization)\w*"
    r"|answer_(?:accuracy|correctness|relevanc[ey]|similarity)|nv_\w+|faithful(?:ness\w*|_rate)"
    r"|(?:bleu|chrf|rouge|summary|data_compare|rubrics)_score\w*|\w+_rubrics|noise_sensitivity\w*"
    r"|(?:agent_goal|tool_call)_accuracy|tool_call_f1|topic_adherence|context_entity_recall"
    r"|factual_correctness|(?:semantic|non_llm_string)_similarity|exact_match|string_present"
    r"|response_groundedness|relevance_rate|multi_modal_\w+|quoted_spans_alignment"
    r"|\w*sql_\w*equivalence\w*|harmfulness|maliciousness|coherence|correctness|conciseness"
    r")(?:\(.*\))?"
)


def recognises(columns: Mapping[str, str]) -> bool:
    names = columns.keys()
    is_old = "question" in names and bool(names & {"contexts", "groundtruth", "groundtruths"})
    return "userinput" in names or is_old


def read(row: Mapping[str, Any]) -> Translated:
    spelt = {re.sub(r"[ -]", "_", name[:100].strip().lower()): cell for name, cell in row.items()}
    scores = [
        reported_score(name, value)
        for name, cell in spelt.items()
        if _METRIC.fullmatch(name) and (value := number_in(cell)) is not None
    ]
    row = dict(row)
    if row.get("ground_truth") is None and row.get("ground_truths") is not None:
        truths = v.take(row, "ground_truths", v.each(v.text, lambda cell: [cell])) or []
        row["ground_truth"] = truths if truths[1:] else next(iter(truths), None)
        del row["ground_truths"]
    if messages := messages_in(v.structure(row.get("user_input"))):
        row["user_input"] = messages
        if "response" not in row:  # a conversation's reference is its goal, and no answer
            row["expected_outcome"] = row.pop("reference", None)
        if "reference_tool_calls" in row:
            row["expected_tools"] = row.pop("reference_tool_calls")
    return Translated(row, scores)
