"""Browsers that are signed in. Only the hash of a cookie is kept."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata
from pentad.store.schema.columns import Text, Time

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("sha256", Text, primary_key=True),
    sa.Column("key_id", Text, sa.ForeignKey("keys.id", ondelete="CASCADE"), nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)
