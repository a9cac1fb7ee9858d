"""Deletion by age, user, thread, trace or batch. An interrupted one is finished by repeating it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from threading import Event

from pentad.formats.otlp.packed import mentions
from pentad.model.errors import InputError
from pentad.model.filter import equal
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.projects.names import project_names
from pentad.store.runs import arrivals, erasure, partitions
from pentad.store.runs.batches import delete_batch, find_batch
from pentad.store.runs.erasure import Doomed
from pentad.store.runs.presence import alone
from pentad.store.schema.columns import now
from pentad.workspace import Workspace

RUNS_PER_COMMIT = 200
RUNS_IN_MEMORY = 10_000
REPLIES_PER_COMMIT = 2000
# SQLite's writers in other processes poll for the lock, so it must stay free for a while.
PAUSE_SECONDS = 0.02
_BY_AGE = "deletion by age"


@dataclass(frozen=True, kw_only=True)
class Deletion:
    """Runs that meet every condition given. Age alone reaches only traces, never batches."""

    before: datetime | None = None
    user_id: str | None = None
    thread_id: str | None = None
    run_id: str | None = None
    batch: str | None = None
    environment: str | None = None
    keep_cache: bool = False

    @property
    def names(self) -> list[str]:
        named = (self.user_id, self.thread_id, self.run_id, self.batch)
        return [name for name in named if name is not None]


@dataclass(slots=True)
class Deleted:
    runs: int
    in_batches: int  # of those runs
    threads: int  # that lose a trace, and so their own scores
    cached_replies: int | None = None  # not counted beforehand


def preview(workspace: Workspace, deletion: Deletion) -> Deleted:
    return _counted(_doomed(workspace, deletion)[1])


def delete(workspace: Workspace, deletion: Deletion, *, vacuum: bool = False) -> Deleted:
    store = workspace.store
    batch, doomed = _doomed(workspace, deletion)
    if not deletion.before or deletion.names or deletion.environment:
        return _delete(workspace, deletion, batch, doomed, vacuum=vacuum)
    with alone(store, _BY_AGE) as is_alone:
        if is_alone:
            partitions.empty_expired(store, deletion.before, workspace.project_id)
        deleted = _delete(workspace, deletion, batch, doomed, vacuum=vacuum)
        if is_alone:
            _drop_emptied(workspace, Event())
    return deleted


def expire(workspace: Workspace, before: datetime | None, stopping: Event) -> int | None:
    """Delete every project's traces by age, in bounded memory, and return how many. With no time,
    only finish the partitions that a deletion has left. None if another process is at it.
    """
    store = workspace.store
    with alone(store, _BY_AGE) as is_alone:
        if not is_alone:
            return None
        if before:
            partitions.empty_expired(store, before, None)
        count = _drop_emptied(workspace, stopping)
        with store.read() as tx:
            projects = [replace(workspace, project_id=id_) for id_ in project_names(tx)]
        by_age = Deletion(before=before)
        for project in projects if before else ():
            while not stopping.is_set():
                _, doomed = _doomed(project, by_age, RUNS_IN_MEMORY)
                count += _delete(project, by_age, None, doomed).runs
                if len(doomed) < RUNS_IN_MEMORY:
                    break
    return count


def _drop_emptied(workspace: Workspace, stopping: Event) -> int:
    """Returns how many runs they still had."""
    store, count = workspace.store, 0
    with store.read() as tx:
        emptied = [each for each in partitions.partitions(tx) if each.is_emptied]
    while emptied and not stopping.is_set():
        with store.read() as tx:
            left = erasure.runs_left_in(tx, emptied[0], RUNS_PER_COMMIT)
        for id_, doomed in left.items():
            count += _commit(workspace, partial(erasure.erase_runs, project_id=id_, doomed=doomed))
        if not left:
            del emptied[0]
    partitions.drop_unused(store)
    return count


def _delete(
    workspace: Workspace,
    deletion: Deletion,
    batch: str | None,
    doomed: list[Doomed],
    *,
    vacuum: bool = False,
) -> Deleted:
    project_id = workspace.project_id
    deleted = _counted(doomed)
    # First, since the runs tell which replies; and again, for what a job added meanwhile.
    deleted.cached_replies = _forget_replies(workspace, deletion, doomed)
    with workspace.progress.task("Deleting", len(doomed)) as advance:
        for some in chunks(doomed, RUNS_PER_COMMIT):
            _commit(workspace, partial(erasure.erase_runs, project_id=project_id, doomed=some))
            advance(len(some))
    deleted.cached_replies += _forget_replies(workspace, deletion, doomed)
    if len(deletion.names) == 1 and not (deletion.before or deletion.environment):  # all of it
        if batch:
            _commit(workspace, partial(delete_batch, project_id=project_id, name=batch))
        if user_id := deletion.user_id:
            _commit(workspace, lambda tx: erasure.erase_annotations_by(tx, project_id, user_id))
    _commit(workspace, partial(_erase_parked, project_id, deletion, doomed))
    if vacuum:
        erasure.vacuum(workspace.store)
    if not workspace.store.empty_log():
        workspace.progress.say(
            "A long read keeps the deleted text in SQLite's log. Run this again to empty it."
        )
    return deleted


def _doomed(
    workspace: Workspace, deletion: Deletion, most: int | None = None
) -> tuple[str | None, list[Doomed]]:
    if deletion.before is None and not deletion.names:
        raise InputError("Say what to delete: give an age, a user, a thread, a trace or a batch.")
    if "" in (*deletion.names, deletion.environment):
        raise InputError("An id or name is empty. Check the variable that it came from.")
    if deletion.before and deletion.before > now():
        raise InputError("That time is in the future, so everything is older. Check it.")
    workspace.require_settled()
    with workspace.store.read() as tx:
        batch = deletion.batch and find_batch(tx, workspace.project_id, deletion.batch).name
        selection = Selection(
            project_id=workspace.project_id,
            production=not deletion.names,
            batch=batch,
            run_ids=None if deletion.run_id is None else [deletion.run_id],
        ).where(equal({"Environment": deletion.environment}))
        ids = {"user_id": deletion.user_id, "thread_id": deletion.thread_id}
        return batch, erasure.doomed_runs(tx, selection, deletion.before, most, **ids)


def _erase_parked(project_id: int, deletion: Deletion, doomed: list[Doomed], tx: Tx) -> int:
    """What has arrived and is in no run: spans that were set aside, and logs without a span."""
    run_ids = {run.run_id for run in doomed}
    ids = [
        row.id
        for row in arrivals.parked(tx, project_id)
        if row.trace_id in run_ids
        or (
            (deletion.before is None or row.arrived_at < deletion.before)
            and all(mentions(row.packed, name) for name in deletion.names)
            and (deletion.environment is None or mentions(row.packed, deletion.environment))
        )
    ]
    arrivals.remove(tx, ids)
    return len(ids)


def _counted(doomed: list[Doomed]) -> Deleted:
    threads = {run.thread_id for run in doomed if run.thread_id and not run.batch_id}
    return Deleted(len(doomed), sum(run.batch_id is not None for run in doomed), len(threads))


def _forget_replies(workspace: Workspace, deletion: Deletion, doomed: list[Doomed]) -> int:
    """A reply may quote its run, and is filed under a digest that does not say which run.

    So an age limit applies to the replies' own age, and any other deletion takes every reply
    made since the first of its runs was stored.
    """
    if deletion.keep_cache or (deletion.names and not doomed):
        return 0
    since = min(run.recorded_at for run in doomed) if deletion.names else None
    before = None if deletion.names else deletion.before

    def erase(tx: Tx) -> int:
        return erasure.erase_replies(tx, workspace.project_id, since, before, REPLIES_PER_COMMIT)

    total = 0
    while (count := _commit(workspace, erase)) == REPLIES_PER_COMMIT:
        total += count
    return total + count


def _commit(workspace: Workspace, work: Callable[[Tx], int]) -> int:
    with workspace.store.write() as tx:
        count = work(tx)
    time.sleep(PAUSE_SECONDS if count and workspace.store.is_sqlite else 0)
    return count
