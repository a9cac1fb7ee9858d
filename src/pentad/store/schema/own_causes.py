"""The causes of failure that a project has beside MAST's."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Text

own_causes = sa.Table(
    "own_causes",
    metadata,
    project_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("stage", Text, nullable=False),
    sa.Column("meaning", Text, nullable=False),
    sa.PrimaryKeyConstraint("project_id", "name"),
)
