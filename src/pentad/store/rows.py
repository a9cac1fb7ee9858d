"""Runs and spans as rows, and back. A field with no column of its own goes into `details`."""

import dataclasses
import hashlib
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from pentad.model.run import Claim, Run, Source, Span, ToolCall, Turn, Verdict
from pentad.store.schema.runs import runs, spans
from pentad.text.masking import mask, masked_json

SHOWN_CONTENT_BYTES = 8192
SHOWN_RESULT_BYTES = 2048


class _Layout:
    """Which of a dataclass's fields have a column in its table."""

    def __init__(self, record: type, table: sa.Table) -> None:
        names = [field.name for field in dataclasses.fields(record) if field.name != "spans"]
        self.columns = [name for name in names if name in table.c]
        self.details = [name for name in names if name not in table.c]
        self._column_values = attrgetter(*self.columns)
        self._detail_values = attrgetter(*self.details)

    def row(self, record: object) -> dict[str, Any]:
        row = _known(self.columns, self._column_values(record))
        row["details"] = _known(self.details, self._detail_values(record)) or None
        return row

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


def span_row(span: Span, run_pk: int, position: int) -> dict[str, Any]:
    row = _SPAN.row(span)
    row["run_pk"], row["position"] = run_pk, position
    if row["details"] == {"overhead": False}:
        del row["details"]
    if span.content is not None and len(span.content) * 4 > SHOWN_CONTENT_BYTES:
        row["content_shown"] = _characters_within(mask(span.content).encode(), SHOWN_CONTENT_BYTES)
    if span.is_call:
        row["call_failed"] = span.call_failed
    if span.tool_result is not None:
        result = mask(span.tool_result).encode()
        row["tool_result_hash"] = hashlib.sha256(result).hexdigest()
        row["result_shown"] = _characters_within(result, SHOWN_RESULT_BYTES)
    return row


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
        span.eval_meta = Verdict(**row["eval_meta"])
        span.eval_meta.evidence = _records(Source, span.eval_meta.evidence) or []
    return span


def _records(record: type, stored: list[Any] | None) -> list[Any] | None:
    return None if stored is None else [record(**fields) for fields in stored]
