"""API keys, and the browsers that are signed in. Only the hash of a key or a cookie is kept."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Text, Time

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    sa.Column("name", Text),
    sa.Column("ending", Text),  # the last characters, to tell keys apart by
    sa.Column("read_only", sa.Boolean, nullable=False),
    sa.Column("from_environment", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("revoked_at", Time),
    sa.Column("sha256", Text, nullable=False, unique=True),
    sa.Column("author", Text),
)


sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("sha256", Text, primary_key=True),
    sa.Column("key_id", Text, sa.ForeignKey("keys.id", ondelete="CASCADE"), nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)
