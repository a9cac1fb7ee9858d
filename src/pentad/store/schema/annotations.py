"""Annotations and labels. One on a run or a span is deleted with its run."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, partial_index, project_column
from pentad.store.schema.columns import Json, Text, Time
from pentad.store.schema.runs import run_column

annotations = sa.Table(
    "annotations",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    run_column(primary_key=False),  # null on a thread
    sa.Column("span_id", Text),
    sa.Column("thread_id", Text),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("source", Text, nullable=False),
    sa.Column("field_type", Text, nullable=False),
    sa.Column("value", Json, nullable=False),
    sa.Column("name", Text),
    sa.Column("claim_id", Text),
    sa.Column("claim_text", Text),
    sa.Column("sampled", sa.Boolean),
    sa.Column("user_id", Text),
    sa.Column("explanation", Text),
    sa.Column("expected", Text),
    sa.Column("author", Text),
    sa.CheckConstraint("(run_pk IS NULL) <> (thread_id IS NULL)", name="target"),
    sa.Index(None, "run_pk"),
    sa.Index(None, "project_id", "created_at"),
    partial_index(
        "ix_annotations_named", "project_id", where="name IS NOT NULL OR claim_id IS NOT NULL"
    ),
    partial_index("ix_annotations_thread", "project_id thread_id", where="thread_id IS NOT NULL"),
)

# The item that each reviewer has before them, which is dealt to nobody else meanwhile.
holds = sa.Table(
    "holds",
    metadata,
    project_column(),
    sa.Column("subject", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("item", Text, nullable=False),  # a digest
    sa.Column("expires_at", Time, nullable=False),
    sa.PrimaryKeyConstraint("project_id", "subject", "author"),
)
