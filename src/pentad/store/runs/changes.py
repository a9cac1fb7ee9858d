"""Which hours of production have changed. Whatever changes a finished trace, its facts or its
scores says so here, in the same transaction, and so no rollup outlives what it was made from.
"""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.schema.rollups import rollups
from pentad.store.schema.runs import run_facts
from pentad.text.times import in_utc

EPOCH, ONE_HOUR = datetime.fromtimestamp(0, UTC), timedelta(hours=1)
HOURS_A_DAY = 24

Hours = Counter[tuple[int, int]]  # traces, by project and by hour since 1970

_COUNT = {
    dialect: sa.text(
        "INSERT INTO hour_changes (project_id, hour, writer, changes, changed_at) "
        f"VALUES (:project, :hour, {writer}, :changes, :now) "
        "ON CONFLICT (project_id, hour, writer) "
        "DO UPDATE SET changes = hour_changes.changes + :changes, changed_at = :now"
    )
    for dialect, writer in (("sqlite", "0"), ("postgresql", "pg_backend_pid()"))
}
_TRACES = sa.select(run_facts.c.project_id, run_facts.c.listed_at, run_facts.c.batch_id)


def hour_of(moment: datetime) -> int:
    return (in_utc(moment) - EPOCH) // ONE_HOUR


def note_changes(tx: Tx, runs: Iterable[tuple[int, datetime, str | None]]) -> Hours:
    """Of each run, its project's id, its `listed_at` and its batch."""
    hours = Counter((project, hour_of(at)) for project, at, batch in runs if batch is None)
    if hours:
        rows = [{"project": p, "hour": h, "changes": n} for (p, h), n in hours.items()]
        tx.execute(_COUNT[tx.dialect.name], [row | {"now": time.time()} for row in rows])
    return hours


def note_changed(tx: Tx, pks: Iterable[int] | sa.Select[int]) -> Hours:
    """Of stored runs, by their keys."""
    parts = [pks] if isinstance(pks, sa.Select) else chunks(pks)
    found = (tx.execute(_TRACES.where(run_facts.c.run_pk.in_(some))) for some in parts)
    return note_changes(tx, (row for rows in found for row in rows))


def note_deletion(tx: Tx, pks: sa.Select[int]) -> None:
    """Call first. Their rollups go at once, since those hold the runs' numbers."""
    hours = note_changed(tx, pks)
    for project_id in {project_id for project_id, _ in hours}:
        mine = {hour for its_project, hour in hours if its_project == project_id}
        for some in chunks(sorted(mine | {hour - hour % HOURS_A_DAY for hour in mine})):
            held = (rollups.c.project_id == project_id) & rollups.c.hour.in_(some)
            tx.execute(rollups.delete().where(held))
