"""Turn the backlog into runs. Any process may, at any time, and may die at any point of it.

A server's settler does it in the background, oldest first. Whoever would otherwise wait for it, to
read or to append, lends a hand from the other end.
"""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pentad.formats.otlp.grouping import SpanGroup, grouped
from pentad.formats.otlp.notes import Arrived
from pentad.formats.otlp.packed import DamagedPack, has_masks, unpack
from pentad.formats.otlp.raw import LogRecord
from pentad.ingest.merge import merge, pending
from pentad.ingest.rows import row_by_trace
from pentad.model.errors import BusyError, PentadError
from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import NewJob, enqueue
from pentad.store.runs import arrivals
from pentad.store.runs.arrivals import Arrival, Reach
from pentad.workspace import Workspace

log = logging.getLogger("pentad.intake")

SPANS_PER_COMMIT = 1000  # more would keep the senders waiting for the lock
READ_WAIT_SECONDS = 10.0
PAUSE_SECONDS = 0.02
SETTLE_JOB = "settle_trace"

_one_hand = threading.Lock()  # more threads would only take the same rows


class _Overtaken(Exception):
    """Another process settled some of these rows first."""


def settle_some(
    workspace: Workspace,
    *,
    reach: Reach | None = None,
    early: bool = False,
    backwards: bool = False,
) -> int:
    """One commit's worth, of any project's. Returns how many spans that was.

    The arguments are those of `arrivals.portions`.
    """
    store = workspace.store
    # PostgreSQL locks the rows that are taken. SQLite would lock everything, so it only looks.
    with suppress(_Overtaken), store.read() if store.is_sqlite else store.write() as tx:
        for project_id, ids in arrivals.portions(
            tx, SPANS_PER_COMMIT, reach=reach, early=early, backwards=backwards
        ):
            if packs := arrivals.take(tx, ids):
                return _settle(replace(workspace, project_id=project_id), tx, packs)
    return 0


def _settle(workspace: Workspace, looking: Tx, packs: dict[int, bytes]) -> int:
    """If anything fails, each run is tried by itself, so that only the one at fault is left."""
    try:
        with workspace.store.explained():
            groups = _with_what_waits(workspace, looking, packs)
            is_clean = not any(map(has_masks, packs.values()))
            batch = [pending(group, workspace.settings, is_clean=is_clean) for group in groups]
            with _removing(workspace, looking, packs) as tx:
                merge(workspace, batch, tx)
    except (BusyError, _Overtaken):
        raise
    except Exception:
        with _removing(workspace, looking, packs) as tx:
            groups = _settle_apart(workspace, tx, packs)
    return sum(len(group.spans) for group in groups) or len(groups) or 1


def _with_what_waits(workspace: Workspace, tx: Tx, packs: dict[int, bytes]) -> list[SpanGroup]:
    """`packs` gains the other rows of the same traces."""
    groups = _groups_in(packs.values())
    trace_ids = [trace_id for group in groups for trace_id in group.trace_ids]
    others = arrivals.take_of_traces(tx, workspace.project_id, trace_ids, parked=False)
    if not (more := [packed for id_, packed in others.items() if id_ not in packs]):
        return groups
    packs.update(others)
    return grouped([*(each for g in groups for each in g.arrived()), *_arrived_in(more)])


def _arrived_in(packs: Iterable[bytes]) -> Iterator[Arrived | LogRecord]:
    return (arrived for packed in packs for arrived in unpack(packed))


def _groups_in(packs: Iterable[bytes]) -> list[SpanGroup]:
    return grouped(_arrived_in(packs))


@contextmanager
def _removing(workspace: Workspace, looking: Tx, packs: dict[int, bytes]) -> Iterator[Tx]:
    """A write that takes these rows out of the backlog, or does nothing at all."""
    store = workspace.store
    if store.is_sqlite:
        looking.rollback()  # a reader would keep the log from being reused
    with store.write() if store.is_sqlite else nullcontext(looking) as tx, _undoable(tx):
        if not arrivals.remove(tx, packs):
            raise _Overtaken
        yield tx


def _undoable(tx: Tx) -> Any:
    return nullcontext() if tx.dialect.name == "sqlite" else tx.begin_nested()


def _settle_apart(workspace: Workspace, tx: Tx, packs: dict[int, bytes]) -> list[SpanGroup]:
    groups = _readable(workspace, tx, packs)
    for group in groups:
        as_it_came = _aside(group)
        try:
            with workspace.store.explained(), tx.begin_nested():
                merge(workspace, [pending(group, workspace.settings)], tx)
        except BusyError:
            raise
        except Exception as error:
            log.warning("Trace %s is left to a job: %s", group.trace_ids[0], error)
            _leave_to_jobs(workspace, tx, [as_it_came])
    return groups


def _readable(workspace: Workspace, tx: Tx, packs: dict[int, bytes]) -> list[SpanGroup]:
    arrived: list[Arrived | LogRecord] = []
    for id_, packed in packs.items():
        try:
            arrived += list(unpack(packed))
        except DamagedPack:
            damaged = Arrival(packed, 0, 0, f"arrival-{id_}", wait=None, set_aside=True)
            _leave_to_jobs(workspace, tx, [damaged])
    return grouped(arrived)


def _aside(group: SpanGroup) -> Arrival:
    return row_by_trace(group, wait=None, set_aside=True)


def _leave_to_jobs(workspace: Workspace, tx: Tx, rows: list[Arrival]) -> None:
    """A job that fails is kept, counted and shown with its reason, and can be retried."""
    arrivals.append(tx, workspace.project_id, rows)
    trace_ids = [str(row.trace_id) for row in rows]
    enqueue(tx, workspace.project_id, [NewJob(SETTLE_JOB, t, {"run_id": t}) for t in trace_ids])


def set_aside_first(workspace: Workspace) -> None:
    """For when the settler keeps dying: each run that it would take next becomes a job."""
    with workspace.store.write() as tx:
        for project_id, ids in arrivals.portions(tx, SPANS_PER_COMMIT)[:1]:
            theirs, packs = replace(workspace, project_id=project_id), arrivals.take(tx, ids)
            with suppress(DamagedPack):  # it is set aside as it is
                _with_what_waits(theirs, tx, packs)
            arrivals.remove(tx, packs)
            _leave_to_jobs(theirs, tx, list(map(_aside, _readable(theirs, tx, packs))))


async def settle_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    await workspace.store.awrite(partial(_settle_aside, workspace, payload["run_id"]))


def _settle_aside(workspace: Workspace, trace_id: str, tx: Tx) -> None:
    """With no rows, it only puts the stored run together afresh."""
    packs = arrivals.take_of_traces(
        tx, workspace.project_id, [trace_id], parked=True, set_aside=True
    )
    groups = _with_what_waits(workspace, tx, packs) or [SpanGroup([trace_id], [])]
    arrivals.remove(tx, packs)
    merge(workspace, [pending(group, workspace.settings) for group in groups], tx)


def lend_a_hand(workspace: Workspace, reach: Reach | None = None) -> None:
    """Settle a little, or else pause for whoever is at it."""
    if _one_hand.acquire(timeout=PAUSE_SECONDS):
        try:
            if not settle_some(workspace, reach=reach, early=True, backwards=True):
                time.sleep(PAUSE_SECONDS)
        finally:
            _one_hand.release()


def catch_up(workspace: Workspace, reach: Reach) -> int:
    """Wait, briefly, until all within `reach` is settled. Returns how many spans still are not."""
    deadline = time.monotonic() + READ_WAIT_SECONDS
    while True:
        with workspace.store.read() as tx:
            left = arrivals.unsettled(tx, reach)
        if not left or time.monotonic() > deadline:
            return left
        try:
            lend_a_hand(workspace, reach)
        except PentadError:  # it may not write; another may
            time.sleep(10 * PAUSE_SECONDS)
