"""Which workers are alive, and the jobs that they have handed to DBOS."""

from collections.abc import Iterable
from datetime import timedelta

import sqlalchemy as sa

from pentad.store.database import Tx
from pentad.store.jobs import JOB_COLUMNS, Job, clock
from pentad.store.schema.jobs import jobs
from pentad.store.schema.workers import workers
from pentad.store.statements import chunks, upsert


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


def count_held(tx: Tx, prefix: str) -> int:
    """Running jobs whose lease is good and whose holder's name starts so."""
    held = (jobs.c.status == "running", jobs.c.leased_until >= clock(tx))
    query = sa.select(sa.func.count()).where(*held, jobs.c.worker.startswith(prefix))
    return tx.execute(query).scalar_one()


def held_job(tx: Tx, job_id: int, holder: str) -> Job | None:
    query = sa.select(*JOB_COLUMNS)
    row = tx.execute(query.where(jobs.c.job_id == job_id, jobs.c.worker == holder)).first()
    return Job(*row) if row else None


def extend_leases(tx: Tx, held: Iterable[tuple[int, str]], seconds: float) -> None:
    """`held` pairs a job's id with its holder."""
    until = clock(tx) + timedelta(seconds=seconds)
    for some in chunks(held):
        still = sa.select(jobs.c.job_id).where(sa.tuple_(jobs.c.job_id, jobs.c.worker).in_(some))
        unlocked = jobs.c.job_id.in_(still.with_for_update(skip_locked=True))
        tx.execute(jobs.update().where(unlocked).values(leased_until=until))
