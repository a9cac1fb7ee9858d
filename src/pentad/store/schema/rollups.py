"""What is kept for boards, and what tells when it is outdated.

A `scope` is 0 for production, or else a digest of a batch's name. A whole batch counts as hour 0.
"""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Text

# How often each hour's runs, or their scores, have changed. The sum over the writers only grows,
# so it names one state of the hour. With a row for each, no writer waits for another.
hour_changes = sa.Table(
    "hour_changes",
    metadata,
    project_column(),
    sa.Column("scope", sa.BigInteger, nullable=False),
    sa.Column("hour", sa.BigInteger, nullable=False),  # since 1970
    sa.Column("writer", sa.BigInteger, nullable=False),  # PostgreSQL's process; 0 on SQLite
    sa.Column("changes", sa.BigInteger, nullable=False),
    sa.Column("changed_at", sa.Double, nullable=False),  # seconds since 1970
    sa.PrimaryKeyConstraint("project_id", "scope", "hour", "writer"),
)

# Any of these can be deleted at any time, and is then made again from the rows.
rollups = sa.Table(
    "rollups",
    metadata,
    project_column(),
    sa.Column("scope", sa.BigInteger, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("hour", sa.BigInteger, nullable=False),  # its first
    sa.Column("changes", sa.BigInteger, nullable=False),  # of its hours, when it was made
    sa.Column("layout", sa.BigInteger, nullable=False),  # a digest of what made it
    sa.Column("packed", sa.LargeBinary, nullable=False),
    sa.PrimaryKeyConstraint("project_id", "scope", "kind", "hour"),
)
