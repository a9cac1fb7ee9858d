"""Scores. A row is never edited: a newer one takes its place, and the old one is kept."""

from typing import get_args

import sqlalchemy as sa

from pentad.model.score import ScoreStatus, Target
from pentad.store.schema.base import metadata, one_of, partial_index, project_column
from pentad.store.schema.columns import Json, Key, Text, Time
from pentad.store.schema.runs import run_column

scores = sa.Table(
    "scores",
    metadata,
    sa.Column("score_id", Key, primary_key=True),
    project_column(),
    run_column(primary_key=False),  # null for a thread
    sa.Column("item", Text, nullable=False),  # a digest of the next four, and of `visit_at`
    sa.Column("target", Text, nullable=False),
    sa.Column("run_id", Text),
    sa.Column("span_id", Text),
    sa.Column("thread_id", Text),
    sa.Column("is_current", sa.Boolean, nullable=False),
    sa.Column("metric", Text, nullable=False),
    sa.Column("axis", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("passed", sa.Boolean),
    sa.Column("collection", Text),
    sa.Column("threshold", sa.Double),
    sa.Column("strict_mode", sa.Boolean, nullable=False),
    sa.Column("metric_version", Text),
    sa.Column("judge", Text),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("cost_usd", sa.Double),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("settings", Json),
    sa.Column("reason", Text),
    sa.Column("verdicts", Json),
    sa.Column("raw", Text),
    sa.Column("missing_field", sa.Boolean),
    sa.Column("visit_at", Time),
    partial_index("uq_scores_current", "project_id item metric", where="is_current", unique=True),
    sa.Index(None, "run_pk"),
    partial_index("ix_scores_thread", "project_id thread_id", where="run_pk IS NULL"),
    partial_index("ix_scores_newest", "project_id created_at score_id", where="is_current"),
    one_of("target", get_args(Target)),
    one_of("status", get_args(ScoreStatus)),
    sa.CheckConstraint("(status = 'scored') = (value IS NOT NULL)", name="value"),
)
