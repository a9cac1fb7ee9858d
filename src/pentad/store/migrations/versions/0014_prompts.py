"""Prompts and their versions."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.base import project_column
from pentad.store.schema.columns import Json, Text, Time

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "prompts",
        sa.Column("id", Text(), primary_key=True),
        project_column(),
        sa.Column("alias", Text(), nullable=False),
        sa.Column("branches", Json(), nullable=False),
        sa.Column("labels", Json(), nullable=False),
        sa.UniqueConstraint("project_id", "alias"),
    )
    owner = sa.ForeignKey("prompts.id", ondelete="CASCADE")
    op.create_table(
        "prompt_versions",
        sa.Column("prompt_id", Text(), owner, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("hash", Text(), nullable=False, unique=True),
        sa.Column("parent", sa.Integer()),
        sa.Column("type", Text(), nullable=False),
        sa.Column("author", Text()),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("content", Json(), nullable=False),
    )
