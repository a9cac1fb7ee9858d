"""Alerts and their messages. A channel is only named here: its address is in the settings."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, partial_index, project_column
from pentad.store.schema.columns import Json, Key, Text, Time

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("alert_id", Key, primary_key=True),
    project_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("spec", Json, nullable=False),
    sa.Column("state", Json, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),  # counts the checks that were kept
    sa.Column("created_at", Time, nullable=False),
    sa.Column("checked_at", Time),
    sa.Column("due_at", Time, nullable=False),
    sa.UniqueConstraint("project_id", "name"),
    sqlite_autoincrement=True,  # or a late check could mistake a new alert for its own
)

# A row for each message and channel.
alert_messages = sa.Table(
    "alert_messages",
    metadata,
    sa.Column("pk", Key, primary_key=True),
    sa.Column(
        "alert_id", Key, sa.ForeignKey("alerts.alert_id", ondelete="CASCADE"), nullable=False
    ),
    sa.Column("channel", Text, nullable=False),
    sa.Column("body", Json, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("due_at", Time),  # null once it is delivered or given up
    sa.Column("leased_until", Time),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("delivered_at", Time),
    sa.Column("error", Text),
    sa.Index(None, "alert_id"),
    partial_index("ix_alert_messages_owed", "due_at", where="due_at IS NOT NULL"),
    sqlite_autoincrement=True,
)
