"""The heartbeats of `pentad worker` processes."""

import sqlalchemy as sa

from pentad.store.columns import Text, Time
from pentad.store.schema.base import metadata

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("alive_until", Time, nullable=False),
)
