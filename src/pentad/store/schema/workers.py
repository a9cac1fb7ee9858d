"""The heartbeats of `pentad worker` processes."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata
from pentad.store.schema.columns import Text, Time

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("alive_until", Time, nullable=False),
)
