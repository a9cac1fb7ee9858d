"""Evaluation on demand: asked for in one transaction, and worked off later as jobs.

Sample rates are ignored. A job carries its collection as it stood, so that editing or deleting
the collection changes nothing that was already asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pentad.model.case import Case, case_from_run, case_from_span
from pentad.model.collection import Collection
from pentad.model.errors import InputError, NotFoundError
from pentad.model.selection import Selection
from pentad.model.test_run import TestRun
from pentad.scoring.thread_case import case_from_visit
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.queue.jobs import NewJob, enqueue
from pentad.store.runs.records import load_runs
from pentad.store.runs.visits import load_visits
from pentad.store.schema.columns import now
from pentad.store.scoring import test_runs
from pentad.text.masking import digest
from pentad.workspace import Workspace

# Enough to share a read and a commit, and few enough that results come in steadily.
RUNS_PER_JOB = 16


@dataclass(frozen=True, slots=True)
class Items:
    """Some runs, or one span of a run, or one thread."""

    run_ids: Sequence[str] = ()
    span_id: str | None = None
    thread_id: str | None = None
    chatbot_role: str | None = None  # of the thread

    def cases(self, project_id: int, tx: Tx) -> list[Case]:
        """Of what is still stored."""
        if self.thread_id is not None:
            visits = load_visits(tx, project_id, self.thread_id)
            return [case_from_visit(each, self.chatbot_role) for each in visits]
        runs = load_runs(tx, Selection(project_id=project_id, run_ids=self.run_ids))
        if self.span_id is None:
            return [case_from_run(run) for run in runs]
        spans = ((run, span) for run in runs for span in run.spans)
        return [case_from_span(run, span) for run, span in spans if span.span_id == self.span_id]


def check_fit(collection: Collection, what: str, *, multi_turn: bool) -> None:
    """Refuse a request that could give no result. `what` names the items, as in "a thread"."""
    if collection.multi_turn != multi_turn:
        kinds = ("single-turn", "multi-turn")
        raise InputError(
            f"Collection '{collection.name}' is {kinds[collection.multi_turn]}, "
            f"and cannot score {what}. Name a {kinds[multi_turn]} collection."
        )
    if not collection.active:
        raise InputError(f"Collection '{collection.name}' has no active metric. Add one to it.")


def request_scores(
    tx: Tx,
    project_id: int,
    items: Items,
    collection: Collection,
    *,
    overwrite: bool = False,
    test_run: TestRun | None = None,
) -> None:
    """Without `overwrite`, a metric runs only on items for which it has no score yet."""
    asked = {
        "collection": collection.to_json(),
        "overwrite": overwrite,
        "test_run_id": test_run and test_run.id,
    }
    stamp, batch = {"asked_at": now().isoformat()}, test_run.batch if test_run else None
    parts = [replace(items, run_ids=ids) for ids in chunks(items.run_ids, RUNS_PER_JOB)] or [items]
    payloads = (asked | {"items": part} for part in parts)
    jobs = [NewJob("score", digest(each), each | stamp, batch_id=batch) for each in payloads]
    enqueue(tx, project_id, jobs)


def request_summary(tx: Tx, project_id: int, test_run: TestRun) -> None:
    """Ahead of any backlog, since each list of test runs is slow until it is made."""
    job = NewJob("summary", test_run.id, {"test_run_id": test_run.id}, delay=-86_400)
    enqueue(tx, project_id, [job])


async def keep_summary(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "summary" job."""
    try:
        await workspace.store.awrite(
            lambda tx: test_runs.keep_summary(tx, workspace.project_id, payload["test_run_id"])
        )
    except NotFoundError:
        return  # it was deleted meanwhile


def note_scored(project_id: int, test_run_id: str, tx: Tx) -> None:
    """One of the test run's jobs has saved its scores. The last of them asks for its summary."""
    test_run = test_runs.find_test_run(tx, project_id, test_run_id, to_change=True)
    test_runs.note_scoring(tx, test_run)
    if not test_runs.has_queued_scoring(tx, test_run):
        request_summary(tx, project_id, test_run)
