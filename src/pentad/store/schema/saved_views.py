"""Named choices of production traffic."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Json, Text

saved_views = sa.Table(
    "saved_views",
    metadata,
    project_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("choice", Json, nullable=False),  # as it was typed, so that `7d` moves with the day
    sa.PrimaryKeyConstraint("project_id", "name"),
)
