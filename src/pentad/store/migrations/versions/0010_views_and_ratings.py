"""Saved views, and end users' ratings as a fact of their runs."""

from collections import defaultdict
from statistics import fmean

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text

revision = "0010"
down_revision = "0009"

_RATINGS = """
SELECT COALESCE(said.run_pk, (
    SELECT pk FROM runs AS trace
    WHERE trace.project_id = said.project_id AND trace.thread_id = said.thread_id
        AND trace.recorded_at <= said.created_at
    ORDER BY trace.listed_at DESC, trace.pk DESC LIMIT 1
)), said.field_type, CAST(said.value AS TEXT)
FROM annotations AS said
WHERE said.source = 'api' AND said.field_type IN ('THUMBS_RATING', 'FIVE_STAR_RATING')
    AND said.name IS NULL AND said.claim_id IS NULL AND said.span_id IS NULL
"""


def upgrade() -> None:
    op.create_table(
        "saved_views",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("choice", Json(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "name", name=op.f("pk_saved_views")),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_saved_views_project_id"),
            ondelete="CASCADE",
        ),
    )
    op.add_column("run_facts", sa.Column("user_rating", sa.Double()))
    tx, given = op.get_bind(), defaultdict(list)
    for pk, field_type, value in tx.execute(sa.text(_RATINGS)):
        given[pk].append(float(value) if field_type == "THUMBS_RATING" else (float(value) - 1) / 4)
    if rows := [{"pk": pk, "rating": fmean(some)} for pk, some in given.items() if pk]:
        tx.execute(sa.text("UPDATE run_facts SET user_rating = :rating WHERE run_pk = :pk"), rows)
