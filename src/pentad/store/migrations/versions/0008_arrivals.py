"""Spans are acknowledged before they are settled, and a board counts the runs that have marks."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.base import partial_index, project_column
from pentad.store.schema.columns import Key, Text, Time

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", Key, primary_key=True),
        project_column(),
        sa.Column("trace_id", Text()),
        sa.Column("spans", sa.Integer(), nullable=False),
        sa.Column("weight", sa.Integer(), nullable=False),
        sa.Column("arrived_at", Time(), nullable=False),
        sa.Column("due_at", Time()),
        sa.Column("set_aside", sa.Boolean(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        partial_index("ix_arrivals_due", "due_at id project_id weight", where="due_at IS NOT NULL"),
        partial_index(
            "ix_arrivals_trace", "project_id trace_id spans", where="trace_id IS NOT NULL"
        ),
        partial_index("ix_arrivals_early", "arrived_at", where="due_at IS NULL AND NOT set_aside"),
        sqlite_autoincrement=True,
    )
    marked = sa.text("marks IS NOT NULL")
    columns = ["project_id", "batch_id", "listed_at"]
    op.create_index("ix_runs_marked", "runs", columns, sqlite_where=marked, postgresql_where=marked)
