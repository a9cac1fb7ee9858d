"""The jobs that wait for a judge, by the judges that they wait for."""

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import clock
from pentad.store.queue.jobs import NOT_WAITING
from pentad.store.schema.jobs import jobs


def awaited(tx: Tx) -> list[tuple[str, str]]:
    """Each `waits_for` of any project, with its cause."""
    query = sa.select(jobs.c.waits_for, jobs.c.wait_cause).where(jobs.c.waits_for.is_not(None))
    return [(judges, cause) for judges, cause in tx.execute(query.distinct())]


def _waiting(judges: str, cause: str) -> sa.Update:
    ids = sa.select(jobs.c.job_id).where(jobs.c.waits_for == judges, jobs.c.wait_cause == cause)
    return jobs.update().where(jobs.c.job_id.in_(ids.with_for_update(skip_locked=True)))


def release(tx: Tx, judges: str, cause: str) -> int:
    """Make them due. Returns how many they were."""
    due = _waiting(judges, cause).values(due_at=clock(tx), error=None, **NOT_WAITING)
    return tx.execute(due).rowcount


def change_cause(tx: Tx, judges: str, cause: str, new_cause: str, error: str) -> None:
    tx.execute(_waiting(judges, cause).values(wait_cause=new_cause, error=error))
