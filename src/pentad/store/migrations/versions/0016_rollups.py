"""Rollups, and the hours that have traces."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Key, Text

revision = "0016"
down_revision = "0015"

_HOUR = {
    "sqlite": "CAST(strftime('%s', substr(listed_at, 1, 19), 'start of day') AS INTEGER) / 3600"
    " + CAST(substr(listed_at, 12, 2) AS INTEGER)",
    "postgresql": "floor(date_part('epoch', listed_at) / 3600)",
}


def _owned(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_project_id")
    return sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "hour_changes",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("scope", sa.BigInteger(), nullable=False),
        sa.Column("hour", sa.BigInteger(), nullable=False),
        sa.Column("writer", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint(
            "project_id", "scope", "hour", "writer", name=op.f("pk_hour_changes")
        ),
        _owned("hour_changes"),
    )
    op.create_table(
        "rollups",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("scope", sa.BigInteger(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("hour", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("layout", sa.BigInteger(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "scope", "kind", "hour", name=op.f("pk_rollups")),
        _owned("rollups"),
    )
    op.execute(
        "INSERT INTO hour_changes (project_id, scope, hour, writer, changes, changed_at) "
        f"SELECT project_id, 0, {_HOUR[op.get_bind().dialect.name]}, 0, count(*), 0 "
        "FROM run_facts WHERE batch_id IS NULL GROUP BY 1, 3"
    )
