"""The job queue: a table of owed work, which workers hold on short leases.

A job is enqueued in the transaction that makes it necessary. It runs at least once: a worker
that dies loses its lease, and another takes the job over.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.engine.statements import chunks, clock, upsert
from pentad.store.schema.jobs import jobs, workers
from pentad.text.masking import digest

JobStatus = Literal["queued", "running", "failed"]

# A job that was in hand at this many deaths may be their cause, and runs in a process of its own.
SUSPECT_AFTER_TAKEOVERS = 3
# Past this, even that has not spared its worker, as where a container is killed whole. Such jobs
# are spread out in time, so that each meets its fate alone and the others get done in between.
SPREAD_AFTER_TAKEOVERS, SPREAD_SECONDS = 8, 45.0
BULK_KIND = "stored"  # one request makes thousands of these, so they give way to other jobs
GRADE_KIND = "grade"  # these keep the processor busy, so they give way too
GRADES_AT_ONCE = 4  # jobs for each worker
RUNS_PER_GRADE_JOB = 16
# The due time of a job that waits for a judge, by which the index keeps it out of a claim's way.
NEVER = datetime(9000, 1, 1, tzinfo=UTC)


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
    takeovers: int
    wait_cause: str | None

    @property
    def is_suspect(self) -> bool:
        return self.takeovers >= SUSPECT_AFTER_TAKEOVERS


JOB_COLUMNS = [jobs.c[field.name] for field in fields(Job)]
_UNHELD = {"worker": None, "leased_until": None}
NOT_WAITING = {"waits_for": None, "wait_cause": None}
TAKEN_OVER = {"takeovers": jobs.c.takeovers + 1, "error": "Its worker stopped in the middle of it."}
_AFRESH = {"attempts": 0, "takeovers": 0, "error": None, **NOT_WAITING}


def grade_jobs(run_ids: Iterable[str]) -> list[NewJob]:
    parts = chunks(run_ids, RUNS_PER_GRADE_JOB)
    return [NewJob(GRADE_KIND, digest(part), {"run_ids": part}) for part in parts]


def assess_job(batch_id: str, batch: str, **asked: Any) -> NewJob:
    """Its key is all that it needs to know, so asking again retries one that failed."""
    payload = {"collection": None, **asked, "batch_id": batch_id}
    return NewJob("assess", digest(payload), payload, batch_id=batch)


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
    _take_over(tx, time, worker)
    ids = _next_ids(tx, time, most)
    until = None if lease_seconds is None else time + timedelta(seconds=lease_seconds)
    taken = jobs.c.job_id.in_(ids)
    tx.execute(
        jobs.update().where(taken).values(status="running", worker=worker, leased_until=until)
    )
    return [Job(*row) for row in tx.execute(sa.select(*JOB_COLUMNS).where(taken))]


def _take_over(tx: Tx, time: datetime, worker: str) -> None:
    """A worker's death is held against no job: see `jobs.apart` for how the guilty one is found."""
    lapsed = _unlocked(_lapsed(time, worker)).add_columns(jobs.c.takeovers, jobs.c.due_at)
    rows = [
        {"id": job.job_id, "due": job.due_at}
        if job.takeovers < SPREAD_AFTER_TAKEOVERS
        else {"id": job.job_id, "due": time + timedelta(seconds=random.uniform(0, SPREAD_SECONDS))}
        for job in tx.execute(lapsed)
    ]
    if rows:
        freed = jobs.update().where(jobs.c.job_id == sa.bindparam("id")).values(_UNHELD)
        tx.execute(freed.values(status="queued", due_at=sa.bindparam("due"), **TAKEN_OVER), rows)


def _next_ids(tx: Tx, time: datetime, most: int) -> list[int]:
    """Those that have been due longest, but bulk jobs last and only a few that grade."""
    due = _unlocked(_due(time)).order_by(jobs.c.due_at).limit(most)
    oldest = tx.execute(due.add_columns(jobs.c.kind, jobs.c.due_at)).all()
    slow = [job for job in oldest if job.kind in (BULK_KIND, GRADE_KIND)]
    ids = [job.job_id for job in oldest if job not in slow]
    if not slow:
        return ids
    # A request's bulk jobs fall due at one instant, so the index leaps over all of them.
    first, others = slow[0], jobs.c.kind.not_in([BULK_KIND, GRADE_KIND])
    later = jobs.c.due_at > first.due_at if first.kind == BULK_KIND else sa.true()
    ids += tx.scalars(due.where(later, others))
    ids += tx.scalars(due.where(jobs.c.kind == GRADE_KIND, later).limit(_room_to_grade(tx)))
    ids += (job.job_id for job in slow if job.kind == BULK_KIND)
    return list(dict.fromkeys(ids))[:most]


def _room_to_grade(tx: Tx) -> int:
    grading = sa.select(sa.func.count()).where(jobs.c.status == "running")
    running = tx.execute(grading.where(jobs.c.kind == GRADE_KIND)).scalar_one()
    alive = tx.execute(sa.select(sa.func.count()).select_from(workers)).scalar_one()
    return max(0, GRADES_AT_ONCE * max(1, alive) - running)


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
    _end(tx, job, changed | {"attempts": job.attempts + counts})


def wait(tx: Tx, job: Job, error: str, waits_for: str, cause: str) -> None:
    """Until `waits.release`, however long that takes. It has just run and killed nothing."""
    waiting = {"waits_for": waits_for, "wait_cause": cause, "due_at": NEVER, "takeovers": 0}
    _end(tx, job, {"status": "queued", "error": error, **waiting, **_UNHELD})


def _end(tx: Tx, job: Job, changed: dict[str, Any]) -> None:
    if not tx.execute(jobs.update().where(_mine(job), _as_claimed(job)).values(changed)).rowcount:
        _give_back(tx, job)


def split(tx: Tx, job: Job, payloads: Sequence[dict[str, Any]]) -> None:
    """Put a job for each of its items in its place. They are suspects if it was."""
    if not tx.execute(jobs.delete().where(_mine(job), _as_claimed(job))).rowcount:
        return _give_back(tx, job)
    parts = [NewJob(job.kind, digest([job.key, p]), p, batch_id=job.batch_id) for p in payloads]
    enqueue(tx, job.project_id, parts)
    made = jobs.update().where(jobs.c.project_id == job.project_id, jobs.c.kind == job.kind)
    for keys in chunks(part.key for part in parts):
        tx.execute(made.where(jobs.c.key.in_(keys)).values(takeovers=job.takeovers))


def retry_failed(
    tx: Tx, project_id: int, job_ids: Sequence[int] | None = None, *, batch_id: str | None = None
) -> int:
    """Queue these again, or all of the project's, if they have failed or wait for a judge.

    Returns how many they were. A suspect stays one.
    """
    stuck = (jobs.c.status == "failed") | jobs.c.waits_for.is_not(None)
    failed = jobs.update().where(jobs.c.project_id == project_id, stuck)
    chosen = failed if job_ids is None else failed.where(jobs.c.job_id.in_(job_ids))
    chosen = chosen if batch_id is None else chosen.where(jobs.c.batch_id == batch_id)
    afresh = _AFRESH | {"takeovers": jobs.c.takeovers}
    return tx.execute(chosen.values(status="queued", due_at=clock(tx), **afresh)).rowcount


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
    due = None if job.wait_cause else job.due_at
    waits = {"waiting": job.wait_cause}
    return shown | {"attempts": job.attempts, "due": due, "error": job.error} | waits
