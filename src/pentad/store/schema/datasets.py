"""Datasets, their versions and their goldens."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Json, Key, Text, Time


def _dataset_column() -> sa.Column[str]:
    owner = sa.ForeignKey("datasets.id", ondelete="CASCADE")
    return sa.Column("dataset_id", Text, owner, nullable=False)


datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    sa.Column("alias", Text, nullable=False),
    sa.Column("multi_turn", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("latest", sa.Integer, nullable=False),
    sa.UniqueConstraint("project_id", "alias"),
)

dataset_versions = sa.Table(
    "dataset_versions",
    metadata,
    sa.Column("id", Text, primary_key=True),
    _dataset_column(),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.UniqueConstraint("dataset_id", "number"),
)

goldens = sa.Table(
    "goldens",
    metadata,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("id", Text, nullable=False, unique=True),
    _dataset_column(),
    sa.Column("number", sa.Integer, nullable=False),  # of its version; 0 before the first
    sa.Column("finalized", sa.Boolean, nullable=False),
    sa.Column("task", Json, nullable=False),
    sa.Index(None, "dataset_id", "number", "finalized"),
)

# What it takes to undo each change. It outlives its dataset, so that deleting one can be undone.
dataset_changes = sa.Table(
    "dataset_changes",
    metadata,
    sa.Column("pk", Key, primary_key=True),
    project_column(),
    sa.Column("alias", Text, nullable=False),
    sa.Column("dataset_id", Text, nullable=False),
    sa.Column("change_id", Text, nullable=False),  # one change may take many rows
    sa.Column("kind", Text, nullable=False),
    sa.Column("n_goldens", sa.Integer, nullable=False),
    sa.Column("undone", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("table_name", Text, nullable=False),
    sa.Column("former", Json, nullable=False),  # that table's rows by id; null for "none"
    sa.Index(None, "project_id", "alias"),
)
