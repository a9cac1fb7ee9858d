"""Spans that are acknowledged, and are in no run yet. A row is deleted as its spans are settled."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, partial_index, project_column
from pentad.store.schema.columns import Key, Text, Time

WAITS_FOR_SPAN = "due_at IS NULL AND NOT set_aside"

arrivals = sa.Table(
    "arrivals",
    metadata,
    sa.Column("id", Key, primary_key=True),
    project_column(),
    sa.Column("trace_id", Text),  # null for a row of many traces, each with its root
    sa.Column("spans", sa.Integer, nullable=False),
    sa.Column("weight", sa.Integer, nullable=False),  # its share of the backlog
    sa.Column("arrived_at", Time, nullable=False),
    sa.Column("due_at", Time),  # null for what is parked: it waits for a span, or for a job
    sa.Column("set_aside", sa.Boolean, nullable=False),
    sa.Column("packed", sa.LargeBinary, nullable=False),  # masked: see formats/otlp/packed.py
    partial_index("ix_arrivals_due", "due_at id project_id weight", where="due_at IS NOT NULL"),
    partial_index("ix_arrivals_trace", "project_id trace_id spans", where="trace_id IS NOT NULL"),
    partial_index("ix_arrivals_early", "arrived_at", where=WAITS_FOR_SPAN),
    sqlite_autoincrement=True,  # a reader waits for the ids up to the last one that it saw
)
