"""Test runs: what a batch that was made over the API has besides its runs."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, project_column
from pentad.store.schema.columns import Json, Text, Time

test_runs = sa.Table(
    "test_runs",
    metadata,
    sa.Column("id", Text, sa.ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
    project_column(),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("multi_turn", sa.Boolean, nullable=False),
    sa.Column("cases_received", sa.BigInteger, nullable=False),
    sa.Column("cases_awaited", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("summary_is_current", sa.Boolean, nullable=False),
    # What the summary covers, by which scores that were added later, by `rescore`, are noticed.
    sa.Column("first_run_pk", sa.BigInteger),
    sa.Column("last_run_pk", sa.BigInteger),
    sa.Column("last_score_id", sa.BigInteger),
    sa.Column("identifier", Text),
    sa.Column("collection", Json),  # as it stood; null where the client did the scoring
    sa.Column("summary", Json),  # kept, since a page of test runs would read every score of each
    sa.Index(None, "project_id", "created_at"),
)
