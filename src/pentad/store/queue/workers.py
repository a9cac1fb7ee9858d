"""Which workers are alive, and the jobs that they have handed to DBOS."""

from datetime import timedelta

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import clock, upsert
from pentad.store.queue.jobs import JOB_COLUMNS, TAKEN_OVER, Job
from pentad.store.schema.jobs import jobs, workers


def beat(tx: Tx, name: str, seconds: float) -> None:
    """Say that this worker is alive for so long, and forget those that are not."""
    time = clock(tx)
    lapsed = sa.select(workers.c.name).where(workers.c.alive_until < time)
    tx.execute(workers.delete().where(workers.c.name.in_(lapsed.with_for_update(skip_locked=True))))
    until = {"alive_until": time + timedelta(seconds=seconds)}
    insert = upsert(tx, workers).values(name=name, **until)
    tx.execute(insert.on_conflict_do_update(index_elements=["name"], set_=until))


def live_workers(tx: Tx) -> set[str]:
    return set(tx.scalars(sa.select(workers.c.name).where(workers.c.alive_until >= clock(tx))))


def handed_over(tx: Tx) -> list[tuple[int, str]]:
    """The id and the holder of each job that DBOS has."""
    query = sa.select(jobs.c.job_id, jobs.c.worker).where(jobs.c.status == "running")
    rows = tx.execute(query.where(jobs.c.leased_until.is_(None)))
    return [(job_id, holder) for job_id, holder in rows]


def held_job(tx: Tx, job_id: int, holder: str) -> Job | None:
    query = sa.select(*JOB_COLUMNS)
    row = tx.execute(query.where(jobs.c.job_id == job_id, jobs.c.worker == holder)).first()
    return Job(*row) if row else None


def note_takeover(tx: Tx, job_id: int, holder: str) -> None:
    """DBOS is about to give the job to another worker."""
    still = (jobs.c.job_id == job_id, jobs.c.worker == holder)
    tx.execute(jobs.update().where(*still).values(TAKEN_OVER))


def take_back(tx: Tx, job_id: int, holder: str) -> None:
    """As if its lease had run out, unless the job has ended meanwhile."""
    still = (jobs.c.job_id == job_id, jobs.c.worker == holder)
    tx.execute(jobs.update().where(*still).values(leased_until=clock(tx)))
