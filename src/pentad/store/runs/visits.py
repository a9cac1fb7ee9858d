"""The visits of a thread of traces."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.model.thread import MOST_EARLIER_RUNS, Visit, visit_starts
from pentad.store.engine.database import Tx
from pentad.store.runs.records import load_runs
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import runs


def load_visits(tx: Tx, project_id: int, thread_id: str) -> list[Visit]:
    """Oldest first."""
    thread = Selection(project_id=project_id, thread_id=thread_id)
    by_id = {run.run_id: run for run in load_runs(tx, thread)}
    rows = [row for row in _times(tx, thread) if row.run_id in by_id]
    traces, times = [by_id[row.run_id] for row in rows], [row.listed_at for row in rows]
    return [
        Visit(
            at=times[start] if start else None,
            runs=traces[start:end],
            earlier=traces[max(0, start - MOST_EARLIER_RUNS) : start],
            times=times[start:end],
            arrived_at=max(row.recorded_at for row in rows[start:end]),
        )
        for start, end in pairwise([*visit_starts(times), len(rows)])
    ]


def returns_to(tx: Tx, project_id: int, thread_id: str) -> list[datetime]:
    """When each visit but the first began."""
    thread = Selection(project_id=project_id, thread_id=thread_id)
    times = [row.listed_at for row in _times(tx, thread)]
    return [times[start] for start in visit_starts(times)[1:]]


def _times(tx: Tx, thread: Selection) -> Sequence[sa.Row[Any]]:
    """Of its traces. Test cases with the same thread id count only where it has none."""
    query = sa.select(*runs.c["run_id", "batch_id", "listed_at", "recorded_at"])
    in_order = query.where(selected(thread, runs)).order_by(runs.c.listed_at, runs.c.pk)
    rows = tx.execute(in_order).all()
    return [row for row in rows if row.batch_id is None] or rows
