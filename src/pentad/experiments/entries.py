"""An attempt starts, goes on and ends: what each does to the store."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pentad.experiments.owners import is_alive
from pentad.experiments.plan import Stamp
from pentad.ingest.record import prepare, record
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from pentad.store.engine.database import Tx
from pentad.store.runs.attempts import StoredAttempt, stored_attempts
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import Prepared, lock_runs, put_spans
from pentad.text.masking import mask_value
from pentad.workspace import Workspace


class Claim(NamedTuple):
    run: Run
    stamp: Stamp
    found: StoredAttempt | None  # in its place, when it was planned


class Steps(NamedTuple):
    run_id: str
    changed: dict[int, Span]


class Ended(NamedTuple):
    run: Run
    stamp: Stamp


Entry = Claim | Steps | Ended
Ready = Claim | Steps | Prepared
Write = Callable[[Sequence[Entry]], asyncio.Future[set[str]]]  # returns what `save_entries` does


def ready(entries: Sequence[Entry], settings: Settings, require_final_answer: bool) -> list[Ready]:
    """Grades the attempts that have ended, before the store is locked."""

    def graded(ended: Ended) -> Prepared:
        prepared = prepare(ended.run, settings, require_final_answer=require_final_answer)
        prepared.content_hash = str(ended.stamp)
        return prepared

    return [graded(each) if isinstance(each, Ended) else each for each in entries]


def run_ids_of(entries: Sequence[Ready]) -> list[str]:
    return [e.run_id if isinstance(e, Steps) else str(e.run.run_id) for e in entries]


def save_entries(workspace: Workspace, owner: str, entries: list[Ready], tx: Tx) -> set[str]:
    """Returns the ids of the runs whose claims were won, or whose ends are stored.

    It is safe to repeat, where the answer was lost.
    """
    project_id, run_ids = workspace.project_id, run_ids_of(entries)
    lock_runs(tx, project_id, run_ids)
    stored = stored_attempts(tx, workspace.runs(run_ids))
    # A run can be deleted while it runs, or taken over if our connection was cut.
    ours = {id_ for id_, each in stored.items() if Stamp.of(each).owner == owner}
    starting, finished, known = {}, {}, set()
    for run_id, entry in zip(run_ids, entries, strict=True):
        there = stored.get(run_id)
        match entry:
            case Claim(run, stamp, found) if run_id in ours or _is_free(
                workspace, tx, there, found
            ):
                starting[run_id] = Prepared(run, None, str(stamp._replace(owner=owner)))
            case Steps(_, changed) if run_id in ours:
                masked = {at: mask_value(span) for at, span in changed.items()}
                put_spans(tx, project_id, run_id, masked)
            case Prepared() if run_id in ours:
                finished[run_id] = entry
            case Prepared() if there == (entry.run.status, entry.content_hash):
                known.add(run_id)
    if again := list(stored.keys() & starting):  # with their old steps and scores
        delete_runs(tx, workspace.runs(again))
    record(tx, workspace, [*starting.values(), *finished.values()], assessed_next=True)
    return {*starting, *finished, *known}


def _is_free(
    workspace: Workspace, tx: Tx, there: StoredAttempt | None, found: StoredAttempt | None
) -> bool:
    if there is None or there.status != "running":
        return there in (None, found)
    owner = Stamp.of(there).owner
    return not (owner and is_alive(workspace, tx, owner))
