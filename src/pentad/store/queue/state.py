"""How much of the queue is left: by batch, and by kind of job."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import clock
from pentad.store.schema.jobs import jobs


@dataclass(slots=True)
class Work:
    pending: int = 0  # jobs that are queued or running
    failed: dict[str, str] = field(default_factory=dict)  # each error, by its job's key


def work_on(tx: Tx, project_id: int, batches: Sequence[str]) -> dict[str, Work]:
    work = {batch: Work() for batch in batches}
    query = sa.select(jobs.c.batch_id, jobs.c.status, jobs.c.key, jobs.c.error)
    for job in tx.execute(query.where(jobs.c.project_id == project_id, jobs.c.batch_id.in_(work))):
        if job.status == "failed":
            work[job.batch_id].failed[job.key] = job.error
        else:
            work[job.batch_id].pending += 1
    return work


@dataclass(slots=True)
class QueueState:
    waiting: int = 0  # for a quiet time, or for the next attempt
    due: int = 0
    running: int = 0
    failed: int = 0
    lag_seconds: float = 0.0  # how long the oldest unfinished job has been due


def queue_by_kind(tx: Tx, project_id: int, batch_id: str | None = None) -> dict[str, QueueState]:
    time = clock(tx)
    state = sa.case(
        (jobs.c.status != "queued", jobs.c.status), (jobs.c.due_at > time, "waiting"), else_="due"
    ).label("state")
    rows = sa.select(jobs.c.kind, state, jobs.c.due_at).where(jobs.c.project_id == project_id)
    each = (rows if batch_id is None else rows.where(jobs.c.batch_id == batch_id)).subquery()
    query = sa.select(each.c.kind, each.c.state, sa.func.count(), sa.func.min(each.c.due_at))
    found: dict[str, QueueState] = {}
    for kind, name, count, oldest in tx.execute(query.group_by(each.c.kind, each.c.state)):
        queue = found.setdefault(kind, QueueState())
        setattr(queue, name, count)
        if name != "failed":
            queue.lag_seconds = max(queue.lag_seconds, (time - oldest).total_seconds())
    return found
