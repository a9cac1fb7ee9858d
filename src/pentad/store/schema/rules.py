"""Evaluation rules. One is deleted with its collection."""

from typing import get_args

import sqlalchemy as sa

from pentad.model.score import Target
from pentad.store.schema.base import metadata, one_of, project_column
from pentad.store.schema.columns import Json, Text, Time

rules = sa.Table(
    "rules",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("target", Text, nullable=False),
    sa.Column(
        "collection_id", Text, sa.ForeignKey("collections.id", ondelete="CASCADE"), nullable=False
    ),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("sample_rate", sa.Double, nullable=False),
    sa.Column("span_type", Text),
    sa.Column("idle_seconds", sa.Integer),
    sa.Column("overwrite", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("description", Text),
    sa.Column("filters", Json),
    sa.UniqueConstraint("project_id", "name"),
    one_of("target", get_args(Target)),
)
