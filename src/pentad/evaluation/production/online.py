"""The two jobs of online evaluation. `watch.queue_online_jobs` queues them."""

from typing import Any

from pentad.evaluation.production.upkeep import keep_scored, without_repeats
from pentad.evaluation.production.watch import Wanted, Watch
from pentad.evaluation.workspace import Workspace
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.runs import load_runs
from pentad.store.visits import load_visits


async def score_trace(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "trace" job: a trace that has gone quiet, and its spans."""
    project_id = workspace.project_id

    def choose(tx: Tx) -> list[Wanted]:
        runs = load_runs(tx, Selection(project_id=project_id, run_ids=[payload["run_id"]]))
        watch = Watch(tx, project_id)
        return without_repeats(one for run in runs for one in watch.of_trace(run))

    await keep_scored(workspace, choose)


async def score_thread(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "thread" job: a thread that has been idle for as long as one rule asks."""
    project_id = workspace.project_id

    def choose(tx: Tx) -> list[Wanted]:
        visits = load_visits(tx, project_id, payload["thread_id"])
        wanted = without_repeats(Watch(tx, project_id).of_thread(visits) if visits else ())
        return [one for one in wanted if one.rule_id == payload["rule_id"]]

    await keep_scored(workspace, choose)
