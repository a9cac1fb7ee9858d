"""Current scores as numpy records, which hold the little that a board needs.

NaN is unknown, and booleans are 0 and 1.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from pentad.figures.runs import numbered
from pentad.model.selection import Selection
from pentad.stats.intervals import Indices
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql
from pentad.store.runs.bulk import among
from pentad.store.runs.selection import between, selected
from pentad.store.schema.runs import run_facts, runs
from pentad.store.schema.scores import scores
from pentad.store.scoring.measurements import WAY

Records = NDArray[Any]

_score = scores.c
_NUMBERS = {
    "values": _score.value,
    "passed": _score.passed,
    "errors": _score.status == "error",
    "costs": _score.cost_usd,
    "missing_fields": _score.missing_field,
}
_LAYOUT = np.dtype([("way", "O"), ("run_pk", "i8"), *((name, "f8") for name in _NUMBERS)])


def scores_of_runs(tx: Tx, pks: Indices) -> Records:
    """Of these runs, whose keys ascend, and of their spans."""
    if len(pks) and pks[-1] - pks[0] < 4 * len(pks):
        # One range of the index is quicker than a search for each run.
        chosen: Sql = _score.run_pk.between(int(pks[0]), int(pks[-1]))
    else:
        chosen = among(_score.run_pk, pks)
    found = _records(tx, _score.run_pk, chosen)
    return found[np.isin(found["run_pk"], pks)]


def scores_of_threads(tx: Tx, selection: Selection, *, are_few: bool) -> Records:
    """Each under the run that opened its visit, if that one is selected and finished. Where the
    selected runs `are_few`, it pays to start from their threads.
    """
    theirs = [_score.project_id == selection.project_id, _score.run_pk.is_(None)]
    if not tx.scalar(sa.select(sa.exists().where(*theirs))):
        return np.empty(0, _LAYOUT)
    if are_few:
        threads = sa.select(run_facts.c.thread_id).where(selected(selection, run_facts))
        theirs.append(_score.thread_id.in_(threads))
    ever = selected(replace(selection, since=None, until=None), runs)
    since = sa.or_(_score.visit_at.is_(None), runs.c.listed_at >= _score.visit_at)
    in_time = between(runs.c.listed_at, selection.since, selection.until)
    key = sa.case((sa.and_(runs.c.status != "running", *in_time), runs.c.pk))
    in_visit = sa.select(key).where(ever, runs.c.thread_id == _score.thread_id, since)
    first = in_visit.order_by(runs.c.listed_at, runs.c.pk).limit(1).scalar_subquery()
    found = _records(tx, sa.func.coalesce(first, 0), *theirs)
    return found[found["run_pk"] > 0]


def _records(tx: Tx, run_pk: Sql, *conditions: Sql) -> Records:
    query = sa.select(WAY, run_pk, *_NUMBERS.values()).where(*conditions, _score.is_current)
    parts = [np.empty(0, _LAYOUT)]
    with tx.execute(query) as result:
        assert result.cursor is not None
        while rows := result.cursor.fetchmany(500):  # the driver's own tuples
            parts.append(np.array(rows, _LAYOUT))
    return np.concatenate(parts)


def split_by_way(found: Records, pks: Indices) -> dict[str, dict[str, NDArray[Any]]]:
    """Each `WAY`'s columns, in which `rows` are places in `pks`."""
    rows, (numbers, names) = np.searchsorted(pks, found["run_pk"]), numbered(found["way"])
    places = np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum())
    return {
        name: {"rows": rows[mine]} | {column: found[column][mine] for column in _NUMBERS}
        for name, mine in zip(names, places, strict=False)
    }
