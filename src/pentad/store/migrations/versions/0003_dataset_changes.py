"""Changes to datasets are kept, so that they can be undone."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text, Time

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "dataset_changes",
        sa.Column("pk", Key, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("alias", Text(), nullable=False),
        sa.Column("dataset_id", Text(), nullable=False),
        sa.Column("change_id", Text(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("n_goldens", sa.Integer(), nullable=False),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("table_name", Text(), nullable=False),
        sa.Column("former", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_dataset_changes_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("pk", name=op.f("pk_dataset_changes")),
    )
    op.create_index(
        op.f("ix_dataset_changes_project_id_alias"), "dataset_changes", ["project_id", "alias"]
    )
