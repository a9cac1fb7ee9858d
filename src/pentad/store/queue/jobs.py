"""The job queue: a table of owed work, which workers hold on short leases.

A job is enqueued in the transaction that makes it necessary. It runs at least once: a worker
that dies loses its lease, and another takes the job over.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.engine.statements import upsert
from pentad.store.schema.columns import now
from pentad.store.schema.jobs import jobs, workers

JobStatus = Literal["queued", "running", "failed"]

# Past this, it is likely the job itself that kills its workers.
MOST_TAKEOVERS = 25
BULK_KIND = "stored"  # one request makes thousands of these, so they give way to other jobs


@dataclass(frozen=True, slots=True)
class NewJob:
    kind: str  # names its function in `jobs.work.KINDS`
    key: str
    payload: dict[str, Any]
    delay: float = 0.0  # seconds from now
    batch_id: str | None = None


@dataclass(frozen=True, slots=True)
class Job:
    job_id: int
    project_id: int
    kind: str
    key: str
    payload: dict[str, Any]
    batch_id: str | None
    status: JobStatus
    revision: int
    attempts: int
    created_at: datetime
    due_at: datetime
    worker: str | None
    error: str | None


JOB_COLUMNS = [jobs.c[field.name] for field in fields(Job)]
_UNHELD = {"worker": None, "leased_until": None}
_AFRESH = {"attempts": 0, "takeovers": 0, "error": None}


def clock(tx: Tx) -> datetime:
    """The database's, since the clocks of several machines differ."""
    if tx.dialect.name == "sqlite":
        return now()
    time: datetime = tx.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return time


def enqueue(tx: Tx, project_id: int, new: Iterable[NewJob]) -> None:
    """Owe these jobs. One with the kind and key of a stored job replaces its payload and due
    time, which is how a quiet time starts over; if that job is running, it runs once more.
    """
    # In one order, so that two transactions cannot wait for each other.
    distinct = sorted({(job.kind, job.key): job for job in new}.items())
    if not distinct:
        return
    time = clock(tx)
    same = {"project_id": project_id, "status": "queued", "revision": 1, "created_at": time}
    rows = [
        {"kind": job.kind, "key": job.key, "payload": job.payload, "batch_id": job.batch_id}
        | {"due_at": time + timedelta(seconds=job.delay), **same, **_AFRESH}
        for _, job in distinct
    ]
    insert = upsert(tx, jobs)
    changed = {name: insert.excluded[name] for name in ("payload", "due_at", *_AFRESH)} | {
        "revision": jobs.c.revision + 1,
        "status": sa.case((jobs.c.status == "running", "running"), else_="queued"),
    }
    unique = ["project_id", "kind", "key"]
    tx.execute(insert.on_conflict_do_update(index_elements=unique, set_=changed), rows)


def _due(time: datetime) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.status == "queued", jobs.c.due_at <= time)


def _lapsed(time: datetime, worker: str) -> sa.ColumnElement[bool]:
    """A job with no lease is DBOS's, for as long as any `pentad worker` is alive to run it."""
    orphaned = jobs.c.leased_until.is_(None) & ~sa.exists().where(workers.c.alive_until >= time)
    is_over = (jobs.c.leased_until < time) | orphaned
    return sa.and_(jobs.c.status == "running", is_over, jobs.c.worker != worker)


def _unlocked(condition: sa.ColumnElement[bool]) -> sa.Select[Any]:
    return sa.select(jobs.c.job_id).where(condition).with_for_update(skip_locked=True)


def any_claimable(tx: Tx, worker: str) -> bool:
    """A read, so that an idle worker takes no write lock."""
    time = clock(tx)
    either = sa.exists().where(_due(time)) | sa.exists().where(_lapsed(time, worker))
    return bool(tx.scalar(sa.select(either)))


def claim(tx: Tx, worker: str, most: int, lease_seconds: float | None) -> list[Job]:
    """Take the jobs whose turn it is, those of dead workers included."""
    time = clock(tx)
    worn_out = jobs.c.takeovers + 1 >= MOST_TAKEOVERS
    tx.execute(
        jobs.update()
        .where(jobs.c.job_id.in_(_unlocked(_lapsed(time, worker))))
        .values(
            status=sa.case((worn_out, "failed"), else_="queued"),
            takeovers=jobs.c.takeovers + 1,
            error="Its worker stopped in the middle of it.",
            **_UNHELD,
        )
    )
    ids = _next_ids(tx, time, most)
    until = None if lease_seconds is None else time + timedelta(seconds=lease_seconds)
    taken = jobs.c.job_id.in_(ids)
    tx.execute(
        jobs.update().where(taken).values(status="running", worker=worker, leased_until=until)
    )
    return [Job(*row) for row in tx.execute(sa.select(*JOB_COLUMNS).where(taken))]


def _next_ids(tx: Tx, time: datetime, most: int) -> list[int]:
    """Those that have been due longest, with bulk jobs last."""
    due = _unlocked(_due(time)).order_by(jobs.c.due_at).limit(most)
    oldest = tx.execute(due.add_columns(jobs.c.kind, jobs.c.due_at)).all()
    bulk = [job for job in oldest if job.kind == BULK_KIND]
    ids = [job.job_id for job in oldest if job.kind != BULK_KIND]
    if bulk:  # a request's jobs fall due at one instant, so the index leaps over all of them
        ids += tx.scalars(due.where(jobs.c.due_at > bulk[0].due_at, jobs.c.kind != BULK_KIND))
    return list(dict.fromkeys([*ids, *(job.job_id for job in bulk)]))[:most]


def _held_by(worker: str) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.status == "running", jobs.c.worker == worker)


def renew(tx: Tx, worker: str, job_ids: Collection[int], lease_seconds: float) -> None:
    """The heartbeat: extend the leases of `job_ids`, and give back any other job of `worker`."""
    until = clock(tx) + timedelta(seconds=lease_seconds)
    held = jobs.update().where(jobs.c.job_id.in_(_unlocked(_held_by(worker))))
    tx.execute(held.where(jobs.c.job_id.in_(job_ids)).values(leased_until=until))
    tx.execute(held.where(jobs.c.job_id.not_in(job_ids)).values(status="queued", **_UNHELD))


def _as_claimed(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.job_id == job.job_id, jobs.c.revision == job.revision)


def _mine(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.job_id == job.job_id, jobs.c.worker == job.worker)


def _give_back(tx: Tx, job: Job) -> None:
    tx.execute(jobs.update().where(_mine(job)).values(status="queued", **_UNHELD))


def finish(tx: Tx, job: Job) -> None:
    """The job is done, unless it was enqueued again meanwhile."""
    if not tx.execute(jobs.delete().where(_as_claimed(job))).rowcount:
        _give_back(tx, job)


def fail(tx: Tx, job: Job, error: str, *, retry_in: float | None, counts: bool = True) -> None:
    """Keep the error. With no `retry_in`, the job stays failed until someone retries it."""
    changed: dict[str, Any] = {"status": "failed", "error": error, **_UNHELD}
    if retry_in is not None:
        changed.update(status="queued", due_at=clock(tx) + timedelta(seconds=retry_in))
    update = jobs.update().where(_mine(job), _as_claimed(job))
    if not tx.execute(update.values(attempts=job.attempts + counts, **changed)).rowcount:
        _give_back(tx, job)


def retry_failed(tx: Tx, project_id: int, job_ids: Sequence[int] | None = None) -> int:
    """Queue these failed jobs again, or all of the project's. Returns how many they were."""
    failed = jobs.update().where(jobs.c.project_id == project_id, jobs.c.status == "failed")
    chosen = failed if job_ids is None else failed.where(jobs.c.job_id.in_(job_ids))
    return tx.execute(chosen.values(status="queued", due_at=clock(tx), **_AFRESH)).rowcount


def list_jobs(
    tx: Tx, project_id: int, paging: Paging, status: JobStatus | None = None
) -> Page[Job]:
    """Oldest first."""
    query = sa.select(*JOB_COLUMNS).where(jobs.c.project_id == project_id)
    if status is not None:
        query = query.where(jobs.c.status == status)
    page = page_of(tx, query, [jobs.c.job_id], replace(paging, ascending=True))
    return page.of(lambda row: Job(**row))


def count_jobs(tx: Tx, project_id: int) -> dict[JobStatus, int]:
    query = sa.select(jobs.c.status, sa.func.count()).where(jobs.c.project_id == project_id)
    counts: dict[JobStatus, int] = {"queued": 0, "running": 0, "failed": 0}
    return counts | dict(tx.execute(query.group_by(jobs.c.status)).all())


def summary_of(job: Job) -> dict[str, Any]:
    """What people are shown of a job."""
    about = job.payload.get("run_id") or job.payload.get("thread_id") or job.batch_id
    shown = {"id": job.job_id, "kind": job.kind, "about": about, "status": job.status}
    return shown | {"attempts": job.attempts, "due": job.due_at, "error": job.error}
