"""Spans and log records as rows of the backlog."""

from collections.abc import Sequence

from pentad.formats.otlp.grouping import SpanGroup
from pentad.formats.otlp.packed import pack
from pentad.store.runs.arrivals import Arrival


def row_of(groups: Sequence[SpanGroup]) -> Arrival:
    return Arrival(*pack(groups), sum(len(group.spans) for group in groups))


def row_by_trace(group: SpanGroup, *, wait: float | None, set_aside: bool = False) -> Arrival:
    """One by which the rest of its trace finds it."""
    row = row_of([group])
    row.trace_id, row.wait, row.set_aside = group.trace_ids[0], wait, set_aside
    return row
