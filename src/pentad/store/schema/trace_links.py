"""The traces that make up a run of several, such as an AutoGen team's."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Text
from pentad.store.schema.runs import run_column

trace_links = sa.Table(
    "trace_links",
    metadata,
    project_column(),
    sa.Column("trace_id", Text, nullable=False),
    run_column(primary_key=False),
    sa.PrimaryKeyConstraint("project_id", "trace_id"),
    sa.Index(None, "run_pk"),
)
