"""A project's own causes of failure."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Key, Text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "own_causes",
        sa.Column("project_id", Key, nullable=False),
        *(sa.Column(name, Text(), nullable=False) for name in ("name", "stage", "meaning")),
        sa.PrimaryKeyConstraint("project_id", "name", name=op.f("pk_own_causes")),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_own_causes_project_id"),
            ondelete="CASCADE",
        ),
    )
