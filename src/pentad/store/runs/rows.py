"""Runs and spans as rows, and back. A field with no column of its own goes into `details`."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from pentad.model.run import Claim, Run, Source, Span, ToolCall, Turn, Verdict
from pentad.store.engine.statements import columns_of, insert_columns, insert_many
from pentad.store.schema.runs import RUNS_PER_BLOCK, runs, spans, verdicts
from pentad.text.masking import mask, mask_all, masked_json

SHOWN_CONTENT_BYTES = 8192
SHOWN_RESULT_BYTES = 2048


class _Layout:
    """Which of a dataclass's fields have a column in its table."""

    def __init__(self, record: type, table: sa.Table) -> None:
        names = [f.name for f in dataclasses.fields(record) if f.name not in ("spans", "verdicts")]
        self.columns = [name for name in names if name in table.c]
        self.details = [name for name in names if name not in table.c]
        self._column_values = attrgetter(*self.columns)
        self._detail_values = attrgetter(*self.details)

    def row(self, record: object) -> dict[str, Any]:
        row = _known(self.columns, self._column_values(record))
        row["details"] = self.details_of(record) or None
        return row

    def details_of(self, record: object) -> dict[str, Any]:
        return _known(self.details, self._detail_values(record))

    def fields(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        return {name: row[name] for name in self.columns} | (row["details"] or {})


def _known(names: list[str], values: tuple[Any, ...]) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


_RUN = _Layout(Run, runs)
_SPAN = _Layout(Span, spans)


def run_row(run: Run) -> dict[str, Any]:
    row = _RUN.row(run)
    if run.expected is not None and not isinstance(run.expected, str):
        row["expected"] = masked_json(run.expected).decode()
        row["details"] = {**(row["details"] or {}), "expected": run.expected}
    return row


def insert_spans(tx: sa.Connection, placed: Sequence[tuple[int, int, Span]]) -> None:
    """Each item is a run's key, a position in that run, and the span that goes there."""
    if placed:
        insert_columns(tx, spans, span_columns(placed))


def span_columns(placed: Sequence[tuple[int, int, Span]]) -> dict[str, Sequence[Any]]:
    pks, positions, records = zip(*placed, strict=True)
    columns = columns_of(records, _SPAN.columns) | {"run_pk": pks, "position": positions}
    columns["run_block"] = [pk // RUNS_PER_BLOCK for pk in pks]
    details = [_SPAN.details_of(span) for span in records]
    columns["details"] = [None if each == {"overhead": False} else each for each in details]
    columns["call_failed"] = [span.call_failed if span.is_call else None for span in records]
    columns["content_shown"] = [
        _characters_within(mask(text).encode(), SHOWN_CONTENT_BYTES)
        if text and len(text) * 4 > SHOWN_CONTENT_BYTES
        else None
        for text in columns["content"]
    ]
    masked = iter(mask_all([text for text in columns["tool_result"] if text is not None]))
    results = [None if text is None else next(masked).encode() for text in columns["tool_result"]]
    columns["tool_result_hash"] = [
        None if result is None else hashlib.sha256(result).hexdigest() for result in results
    ]
    columns["result_shown"] = [
        _characters_within(result, SHOWN_RESULT_BYTES) if result else None for result in results
    ]
    return columns


def _characters_within(text: bytes, limit: int) -> int | None:
    return len(text[:limit].decode(errors="ignore")) if len(text) > limit else None


def run_from(row: Mapping[Any, Any]) -> Run:
    run = Run(**_RUN.fields(row))
    run.sources = _records(Source, run.sources)
    run.claims = _records(Claim, run.claims)
    run.tools_called = _records(ToolCall, run.tools_called)
    run.expected_tools = _records(ToolCall, run.expected_tools)
    run.turns = _records(Turn, run.turns)
    for turn in run.turns or ():
        turn.tools_called = _records(ToolCall, turn.tools_called)
    return run


def span_from(row: Mapping[Any, Any]) -> Span:
    span = Span(**_SPAN.fields(row))
    span.documents = _records(Source, span.documents)
    if row["eval_meta"] is not None:
        span.eval_meta = verdict_from(row["eval_meta"])
    return span


def insert_verdicts(tx: sa.Connection, by_run: Mapping[int, Sequence[Verdict] | None]) -> None:
    rows = [
        {"run_pk": pk, "position": at, "eval_meta": each}
        | {"start": each.start, "end": each.end, "label": each.label}
        for pk, its in by_run.items()
        for at, each in enumerate(its or ())
    ]
    insert_many(tx, verdicts, rows)


def verdict_from(fields: Mapping[str, Any]) -> Verdict:
    verdict = Verdict(**fields)
    verdict.evidence = _records(Source, verdict.evidence) or []
    return verdict


def _records(record: type, stored: list[Any] | None) -> list[Any] | None:
    return None if stored is None else [record(**fields) for fields in stored]
