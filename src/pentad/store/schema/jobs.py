"""Work that is owed, and who does it. A job's row is deleted once the job is done."""

import sqlalchemy as sa

from pentad.store.schema.base import metadata, one_of, partial_index, project_column
from pentad.store.schema.columns import Json, Key, Text, Time

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("job_id", Key, primary_key=True),
    project_column(),
    sa.Column("kind", Text, nullable=False),
    sa.Column("key", Text, nullable=False),  # equal keys are one job
    sa.Column("batch_id", Text),  # the batch whose status depends on it
    sa.Column("status", Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),  # counts how often it was enqueued
    sa.Column("attempts", sa.Integer, nullable=False),  # that ended in an error
    sa.Column("takeovers", sa.Integer, nullable=False),  # leases that ran out
    sa.Column("created_at", Time, nullable=False),
    sa.Column("due_at", Time, nullable=False),
    sa.Column("leased_until", Time),
    sa.Column("worker", Text),
    sa.Column("error", Text),
    sa.Column("payload", Json, nullable=False),
    sa.Column("waits_for", Text),  # the judges whose return makes it due, one on a line
    sa.Column("wait_cause", Text),
    sa.UniqueConstraint("project_id", "kind", "key"),
    sa.Index(None, "status", "due_at"),
    partial_index("ix_jobs_batch", "project_id batch_id", where="batch_id IS NOT NULL"),
    partial_index("ix_jobs_waiting", "waits_for wait_cause", where="waits_for IS NOT NULL"),
    one_of("status", ("queued", "running", "failed")),
    sqlite_autoincrement=True,  # or a late worker could mistake a new job for its own
)


# The heartbeats of `pentad worker` processes.
workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("alive_until", Time, nullable=False),
)
