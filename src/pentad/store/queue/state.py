"""How much of the queue is left: by batch, and by kind of job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import clock
from pentad.store.queue.jobs import BULK_KIND
from pentad.store.schema.jobs import jobs
from pentad.text.wording import counted

_REASON_LENGTH = 400


@dataclass(frozen=True, slots=True)
class Wait:
    cause: str  # a `judges.judge.Cause`
    jobs: int
    reason: str


@dataclass(slots=True)
class Work:
    pending: int = 0  # jobs that are queued or running, those that wait for a judge included
    failed: dict[str, str] = field(default_factory=dict)  # each error, by its job's key
    waiting: list[Wait] = field(default_factory=list)

    @property
    def n_waiting(self) -> int:
        return sum(wait.jobs for wait in self.waiting)


@dataclass(frozen=True, slots=True)
class Setbacks:
    """The jobs that are not just waiting their turn."""

    waiting: list[Wait]
    failed: int = 0
    failure: str | None = None  # the error of one of those

    def sentences(self) -> list[str]:
        said = [
            f"Waiting for a judge, to go on once it is back: {counted(wait.jobs, 'job')}. "
            + wait.reason[:_REASON_LENGTH]
            for wait in self.waiting
        ]
        if self.failed:
            said.append(
                f"{counted(self.failed, 'job')} failed, which `pentad jobs retry` queues "
                f"again: {str(self.failure)[:_REASON_LENGTH]}"
            )
        return said


def setbacks_of(work: Work) -> Setbacks:
    return Setbacks(work.waiting, len(work.failed), next(iter(work.failed.values()), None))


def work_on(tx: Tx, project_id: int, batches: Sequence[str]) -> dict[str, Work]:
    work = {batch: Work() for batch in batches}
    theirs = (jobs.c.project_id == project_id, jobs.c.batch_id.in_(work))
    query = sa.select(*jobs.c["batch_id", "status", "key", "error", "wait_cause"])
    held_up = set()
    for job in tx.execute(query.where(*theirs)):
        if job.status == "failed":
            work[job.batch_id].failed[job.key] = job.error
        else:
            work[job.batch_id].pending += 1
        if job.wait_cause:
            held_up.add(job.batch_id)
    for batch in held_up:
        work[batch].waiting = waits_of(tx, project_id, batch_id=batch)
    return work


def setbacks(tx: Tx, project_id: int, batch: str | None) -> Setbacks:
    """Of a batch, or for None of production traffic."""
    of_traces = jobs.c.batch_id.is_(None) | (jobs.c.kind == BULK_KIND)
    among = [jobs.c.project_id == project_id, jobs.c.batch_id == batch if batch else of_traces]
    query = sa.select(sa.func.count(), sa.func.min(jobs.c.error))
    failed, failure = tx.execute(query.where(jobs.c.status == "failed", *among)).one()
    return Setbacks(_waits(tx, *among), failed, failure)


def owed_jobs(tx: Tx, project_id: int, *, by_age: bool) -> tuple[int, datetime | None]:
    """How many jobs are due, running or waiting for a judge, and since when the first is. A judge's
    return makes a job due anew, so `by_age` counts from when each was queued.
    """
    waits = jobs.c.waits_for.is_not(None)
    since = (
        jobs.c.created_at if by_age else sa.case((waits, jobs.c.created_at), else_=jobs.c.due_at)
    )
    query = sa.select(sa.func.count(), sa.func.min(since)).where(
        jobs.c.project_id == project_id,
        jobs.c.status != "failed",
        waits | (jobs.c.due_at <= clock(tx)),
    )
    count, first = tx.execute(query).one()
    return count, first


def waits_of(tx: Tx, project_id: int, **equal: str | None) -> list[Wait]:
    """Among the jobs with these values in their columns. None is any."""
    alike = (jobs.c[name] == value for name, value in equal.items() if value is not None)
    return _waits(tx, jobs.c.project_id == project_id, *alike)


def _waits(tx: Tx, *among: sa.ColumnElement[bool]) -> list[Wait]:
    query = sa.select(jobs.c.wait_cause, sa.func.count(), sa.func.min(jobs.c.error))
    alike = jobs.c["waits_for", "wait_cause"]
    query = query.where(jobs.c.waits_for.is_not(None), *among).group_by(*alike).order_by(*alike)
    return [Wait(*row) for row in tx.execute(query)]


@dataclass(slots=True)
class QueueState:
    waiting: int = 0  # for a quiet time, the next attempt or a judge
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
