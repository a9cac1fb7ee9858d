"""A score tells whether it was skipped for a missing field, and which visit of a thread it is of."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Time

revision = "0004"
down_revision = "0003"

_LACKS = (
    "The case has no %",
    "The case's % is empty, so there is nothing to judge.",
    "No turn of the conversation has %",
    "% is not measured for this run.",
)


def upgrade() -> None:
    op.add_column("scores", sa.Column("missing_field", sa.Boolean()))
    op.add_column("scores", sa.Column("visit_at", Time()))
    scores = sa.table("scores", *map(sa.column, ("status", "reason", "missing_field")))
    lacked = sa.or_(*(scores.c.reason.like(words) for words in _LACKS))
    op.get_bind().execute(
        scores.update().where(scores.c.status == "skipped", lacked).values(missing_field=True)
    )
