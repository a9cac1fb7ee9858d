"""DeepEval's saved test runs and results, and the datasets that its `save_as` writes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.translated import Translated, by_folded_name
from pentad.formats.tables.rows import Row
from pentad.model.score import Score, reported_score

LISTS = (
    *("testRunData.testCases", "testRunData.conversationalTestCases"),
    *("testCases", "conversationalTestCases", "test_results"),
)
_COUNTS = {"inputTokenCount": "input_tokens", "outputTokenCount": "output_tokens"}
_WITH_SOURCE = re.compile(r"deepeval_source=(.*?),deepeval_context=(.*)", re.DOTALL)
# A line of a Markdown table, or a bar with a space on both sides, is part of a passage.
_BAR = re.compile(r"^\|[^\n]*\|[ \t\r]*$|(?<=[ \t])\|(?=[ \t])|(\|)", re.MULTILINE)


def recognises(columns: Mapping[str, str]) -> bool:
    names = columns.keys()
    is_saved = names >= {"retrievalcontext", "sourcefile"} or names >= {"scenario", "comments"}
    return is_saved or "metricsdata" in names or names >= {"runduration", "order", "success"}


def prepared(rows: Iterable[Row], hold: Callable[[], None]) -> Iterator[Row]:
    """In CSV and JSON Lines it joins passages with bars, so a line break parts none."""
    for where, row in rows:
        for name in filter(_holds_passages, row if isinstance(row, dict) else ()):
            if isinstance(row.get(name), str) and isinstance(v.structure(row[name]), str):
                row = {**row, name: _split(row[name]) or None}
        yield where, row


def _holds_passages(column: str) -> bool:
    return v.folded(column) in ("retrievalcontext", "context")


def _split(cell: str) -> list[str]:
    cuts = [-1, *(found.start() for found in _BAR.finditer(cell) if found[1]), len(cell)]
    pieces = (cell[start + 1 : end] for start, end in pairwise(cuts))
    return [piece for piece in pieces if piece.strip()]


def read(row: Mapping[str, Any]) -> Translated:
    results = v.parts(row, "metricsData") or v.parts(row, "metrics_data")
    row = {_COUNTS.get(name, name): value for name, value in row.items()}
    if not results and row.keys() & {"metricsData", "metrics_data", "runDuration"}:
        row["success"] = None  # it passes a case on which nothing was measured
    for name in filter(_holds_passages, row):
        if isinstance(row[name], list):
            row[name] = [_passage(item) for item in row[name]]
    return Translated(row, [_score(by_folded_name(result)) for result in results])


def _passage(item: Any) -> Any:
    marked = _WITH_SOURCE.match(item) if isinstance(item, str) else None
    return {"title": marked[1], "text": marked[2]} if marked else item


def _score(result: dict[str, Any]) -> Score:
    return reported_score(
        v.need(result, "name", v.label),
        v.take(result, "score", v.real(-1e12, 1e12)),
        passed=v.take(result, "success", v.boolean),
        threshold=v.take(result, "threshold", v.signed),
        reason=v.take(result, "reason", v.text),
        error=v.take(result, "error", v.text),
        raw=v.take(result, "verboselogs", v.text),
        strict_mode=bool(result.get("strictmode")),
        judge=v.take(result, "evaluationmodel", v.label),
        cost_usd=v.take(result, "evaluationcost", v.amount),
    )
