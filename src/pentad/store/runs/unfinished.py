"""Whether a batch is finished: what was begun on it has ended, and no job or case is to come.

Work is noted in the commit that begins it, so that the note outlasts a kill.
"""

import shlex
from collections.abc import Container, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.queue.state import setbacks_of, work_on
from pentad.store.runs.batches import change_details, note, noted
from pentad.store.schema.runs import batches
from pentad.store.schema.test_runs import test_runs
from pentad.text.wording import counted

# Two kinds of work. Any other is the storing of some runs, under the id of the last of them.
ASSESSING, TESTING = "assessing", "testing"
_BEGUN, _WAITING = "begun", "waiting"


def note_begun(tx: Tx, project_id: int, batch: str, work: Iterable[str]) -> None:
    change_details(tx, project_id, batch, _BEGUN, lambda old: sorted({*(old or ()), *work}) or None)


def note_ended(tx: Tx, project_id: int, batch: str, work: Container[str]) -> None:
    def left(begun: list[str] | None) -> list[str] | None:
        return [each for each in begun or () if each not in work] or None

    change_details(tx, project_id, batch, _BEGUN, left)


def begun_on(tx: Tx, project_id: int, batch: str) -> list[str]:
    return noted(tx, project_id, batch, _BEGUN) or []


def note_waiting(tx: Tx, project_id: int, batch: str, said: str | None) -> None:
    """What its last assessment left for want of a judge, and why."""
    note(tx, project_id, batch, _WAITING, said)


def unfinished(tx: Tx, project_id: int, names: Sequence[str]) -> dict[str, list[str]]:
    """For each batch, what it still lacks and what to do about that. Empty once it is finished."""
    found: dict[str, list[str]] = {name: [] for name in names}
    cases = test_runs.c["cases_received", "cases_awaited"]
    query = sa.select(batches.c.name, batches.c.details, *cases).outerjoin(test_runs)
    for some in chunks(names):
        jobs = work_on(tx, project_id, some)
        rows = tx.execute(query.where(batches.c.project_id == project_id, batches.c.name.in_(some)))
        for name, details, received, awaited in rows:
            lacks = found[name]
            if (received or 0) < (awaited or 0):
                lacks.append(f"Its test run has {received:,} of {awaited:,} cases.")
            lacks += setbacks_of(jobs[name]).sentences()
            if pending := jobs[name].pending - jobs[name].n_waiting:
                lacks.append(f"The server has {counted(pending, 'job')} left for it.")
            if not lacks:
                lacks += _stopped(name, details or {})
    return found


def _stopped(name: str, details: dict[str, Any]) -> list[str]:
    begun = set(details.get(_BEGUN) or ())
    if begun - {ASSESSING, TESTING}:
        return ["Storing its runs was stopped, or is still going on. Run that command again."]
    if TESTING in begun:
        return ["pytest has not got to the end of its tests. Run them again."]
    again = f"Run that command again, or `pentad rescore {shlex.quote(name)}`."
    why = details.get(_WAITING) or "Grading and scoring it was stopped, or is still going on."
    return [f"{why} {again}"] if begun else []
