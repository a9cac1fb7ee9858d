"""The jobs that batches still wait for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from pentad.store.database import Tx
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
