"""Collections and custom metrics, and what is kept of calls to judges."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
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
