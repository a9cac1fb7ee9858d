"""Write runs with their scores, as JSON that reads back or as CSV for a spreadsheet."""

import codecs
import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from pentad.formats.runs.masked_run import mask_run
from pentad.formats.runs.run_file import run_to_mapping
from pentad.formats.tables.csv_text import starts_as_formula
from pentad.model.run import Run
from pentad.model.score import Score
from pentad.text.masking import masked_json

Scored = tuple[Run, Sequence[Score]]

LONGEST_CELL = 32_000  # Excel holds 32,767 UTF-16 units, and spills the rest into new rows

_FIRST_COLUMNS = ["batch_id", "task_id", "attempt", "success", "input", "output", "expected"]
_COLUMNS = _FIRST_COLUMNS + [
    field.name
    for field in fields(Run)
    if field.name not in (*_FIRST_COLUMNS, "spans", "grades", "verdicts")
]


def json_lines(scored: Iterable[Scored]) -> Iterator[bytes]:
    for run, scores in scored:
        mask_run(run)  # one that was stored under earlier rules
        row = run_to_mapping(run)
        if scores:
            row["scores"] = [_score_mapping(score) for score in scores]
        yield masked_json(row) + b"\n"


def json_list(scored: Iterable[Scored]) -> Iterator[bytes]:
    yield b"["
    for number, line in enumerate(json_lines(scored)):
        yield (b",\n" if number else b"\n") + line.rstrip()
    yield b"\n]\n"


def _score_mapping(score: Score) -> dict[str, Any]:
    kept = asdict(score).items()
    return {name: value for name, value in kept if value is not None or name == "value"}


def csv_lines(scored: Iterable[Scored], metrics: Sequence[str]) -> Iterator[bytes]:
    """A row for each run, less its steps, with three columns for each of `metrics`."""
    of_scores = [f"{metric} {part}" for metric in metrics for part in ("score", "passed", "reason")]
    yield from csv_table([*_COLUMNS, *of_scores], ())
    for run, scores in scored:
        mask_run(run)
        row = run_to_mapping(run)
        cells = [row.get(column) for column in _COLUMNS]
        by_metric = {score.metric: score for score in scores if score.target == "run"}
        for score in map(by_metric.get, metrics):
            cells += [score.value, score.passed, _reason(score)] if score else [None] * 3
        yield csv_line(cells)


def _reason(score: Score) -> str | None:
    return score.reason if score.status == "scored" else f"{score.status}: {score.reason}"


def csv_table(header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """It starts with a byte order mark, or Excel would misread Korean."""
    yield codecs.BOM_UTF8 + csv_line(header)
    yield from (csv_line(map(row.get, header)) for row in rows)


def csv_line(cells: Iterable[Any]) -> bytes:
    """One row in which text stays text: none of it can become a formula or another cell."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return line.getvalue().encode(errors="replace")


def _cell(value: Any) -> str | float:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else masked_json(value).decode()
    if len(text) * 2 > LONGEST_CELL:
        units = text.encode("utf-16-le", "replace")
        if len(units) > 2 * LONGEST_CELL:
            text = units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore") + "… [cut]"
    return f"'{text}" if starts_as_formula(text) else text
