"""Alerts and their messages."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text, Time

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("alert_id", Key, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("spec", Json(), nullable=False),
        sa.Column("state", Json(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("checked_at", Time()),
        sa.Column("due_at", Time(), nullable=False),
        sa.PrimaryKeyConstraint("alert_id", name=op.f("pk_alerts")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_alerts_project_id_name")),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_alerts_project_id"), ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_messages",
        sa.Column("pk", Key, nullable=False),
        sa.Column("alert_id", Key, nullable=False),
        sa.Column("channel", Text(), nullable=False),
        sa.Column("body", Json(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("due_at", Time()),
        sa.Column("leased_until", Time()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("delivered_at", Time()),
        sa.Column("error", Text()),
        sa.PrimaryKeyConstraint("pk", name=op.f("pk_alert_messages")),
        sa.ForeignKeyConstraint(
            ["alert_id"],
            ["alerts.alert_id"],
            name=op.f("fk_alert_messages_alert_id"),
            ondelete="CASCADE",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_alert_messages_alert_id", "alert_messages", ["alert_id"])
    owed = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_alert_messages_owed",
        "alert_messages",
        ["due_at"],
        sqlite_where=owed,
        postgresql_where=owed,
    )
