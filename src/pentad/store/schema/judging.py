"""Collections, custom metrics and evaluation rules, and what is kept of calls to judges."""

from typing import get_args

import sqlalchemy as sa

from pentad.model.score import Target
from pentad.store.schema.base import metadata, one_of, project_column
from pentad.store.schema.columns import Json, Text, Time


def _definitions(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", Text, primary_key=True),
        project_column(),
        sa.Column("name", Text, nullable=False),
        sa.Column("name_key", Text, nullable=False),  # the name without case or spacing
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("updated_at", Time, nullable=False),
        sa.Column("definition", Json, nullable=False),
        sa.UniqueConstraint("project_id", "name_key"),
    )


collections = _definitions("collections")
custom_metrics = _definitions("custom_metrics")

judge_cache = sa.Table(
    "judge_cache",
    metadata,
    project_column(),
    sa.Column("key", Text, nullable=False),  # a digest of the judge, the prompt and the version
    sa.Column("created_at", Time, nullable=False),
    sa.Column("reply", Json, nullable=False),
    sa.PrimaryKeyConstraint("project_id", "key"),
)

judge_spend = sa.Table(
    "judge_spend",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),  # in UTC
    sa.Column("judge", Text, primary_key=True),
    sa.Column("calls", sa.BigInteger, nullable=False),
    sa.Column("charged_usd", sa.Double, nullable=False),  # what counts against the daily cap
)

judge_turns = sa.Table(
    "judge_turns",
    metadata,
    sa.Column("judge", Text, primary_key=True),
    sa.Column("last_turn", sa.Double, nullable=False),  # seconds since the epoch
)


# A rule is deleted with its collection.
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
