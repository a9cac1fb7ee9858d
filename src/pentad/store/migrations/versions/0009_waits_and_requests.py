"""Jobs that wait for a judge, and the replies to requests that may be sent again."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text, Time

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("waits_for", Text()))
    op.add_column("jobs", sa.Column("wait_cause", Text()))
    waits = sa.text("waits_for IS NOT NULL")
    op.create_index(
        "ix_jobs_waiting",
        "jobs",
        ["waits_for", "wait_cause"],
        sqlite_where=waits,
        postgresql_where=waits,
    )
    op.create_table(
        "requests",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("key", Text(), nullable=False),
        sa.Column("expires_at", Time(), nullable=False),
        sa.Column("answer", Json()),
        sa.PrimaryKeyConstraint("project_id", "key", name=op.f("pk_requests")),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_requests_project_id"), ondelete="CASCADE"
        ),
        sa.Index("ix_requests_expires_at", "expires_at"),
    )
