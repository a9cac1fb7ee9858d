"""The replies to requests that may be sent again. They hold ids, and nothing that was sent."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Json, Text, Time

requests = sa.Table(
    "requests",
    metadata,
    project_column(),
    sa.Column("key", Text, nullable=False),  # a hash
    sa.Column("expires_at", Time, nullable=False),
    sa.Column("answer", Json),  # null only inside the transaction that does the work
    sa.PrimaryKeyConstraint("project_id", "key"),
    sa.Index(None, "expires_at"),
)
