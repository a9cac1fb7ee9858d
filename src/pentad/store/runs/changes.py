"""Which batches and which hours of production have changed. Whatever changes a finished run, its
facts or its scores says so here, in its transaction, so no rollup outlives what it was made from.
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
from pentad.text.masking import digest, mask
from pentad.text.times import in_utc

EPOCH, ONE_HOUR = datetime.fromtimestamp(0, UTC), timedelta(hours=1)
HOURS_A_DAY = 24

Hours = Counter[tuple[int, int, int]]  # runs, by project, scope and hour since 1970

_COUNT = {
    dialect: sa.text(
        "INSERT INTO hour_changes (project_id, scope, hour, writer, changes, changed_at) "
        f"VALUES (:project, :scope, :hour, {writer}, :changes, :now) "
        "ON CONFLICT (project_id, scope, hour, writer) "
        "DO UPDATE SET changes = hour_changes.changes + :changes, changed_at = :now"
    )
    for dialect, writer in (("sqlite", "0"), ("postgresql", "pg_backend_pid()"))
}
_TRACES = sa.select(run_facts.c.project_id, run_facts.c.listed_at, run_facts.c.batch_id)


def hour_of(moment: datetime) -> int:
    return (in_utc(moment) - EPOCH) // ONE_HOUR


def scope_of(batch: str | None) -> int:
    return 0 if batch is None else 1 + int(digest(mask(batch))[:15], 16)


def note_changes(tx: Tx, runs: Iterable[tuple[int, datetime, str | None]]) -> Hours:
    """Of each run, its project's id, its `listed_at` and its batch."""
    named = Counter((id_, batch, hour_of(at) if batch is None else 0) for id_, at, batch in runs)
    hours = Counter({(id_, scope_of(batch), hour): n for (id_, batch, hour), n in named.items()})
    if hours:
        names = ("project", "scope", "hour", "changes", "now")
        rows = [dict(zip(names, (*key, n, time.time()), strict=True)) for key, n in hours.items()]
        tx.execute(_COUNT[tx.dialect.name], rows)
    return hours


def note_changed(tx: Tx, pks: Iterable[int] | sa.Select[int]) -> Hours:
    """Of stored runs, by their keys."""
    parts = [pks] if isinstance(pks, sa.Select) else chunks(pks)
    found = (tx.execute(_TRACES.where(run_facts.c.run_pk.in_(some))) for some in parts)
    return note_changes(tx, (row for rows in found for row in rows))


def note_deletion(tx: Tx, pks: sa.Select[int]) -> None:
    """Call first. Their rollups go at once, since those hold the runs' numbers."""
    hours = note_changed(tx, pks)
    for project_id, scope in {key[:2] for key in hours}:
        theirs = (rollups.c.project_id == project_id) & (rollups.c.scope == scope)
        mine = {hour for *owner, hour in hours if owner == [project_id, scope]}
        for some in chunks(sorted(mine | {hour - hour % HOURS_A_DAY for hour in mine})):
            tx.execute(rollups.delete().where(theirs, rollups.c.hour.in_(some)))
