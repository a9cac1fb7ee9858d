"""Prompts and their versions. A version is never changed."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Json, Text, Time

prompts = sa.Table(
    "prompts",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    sa.Column("alias", Text, nullable=False),
    sa.Column("branches", Json, nullable=False),  # by name: an id, and its newest version
    sa.Column("labels", Json, nullable=False),  # by name: its version, then those that it had
    sa.UniqueConstraint("project_id", "alias"),
)

prompt_versions = sa.Table(
    "prompt_versions",
    metadata,
    sa.Column("prompt_id", Text, sa.ForeignKey("prompts.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("hash", Text, nullable=False, unique=True),
    sa.Column("parent", sa.Integer),  # the version before it on its branch
    sa.Column("type", Text, nullable=False),
    sa.Column("author", Text),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("content", Json, nullable=False),
)
