"""Apply a collection to cases in hand, or to the runs of a batch."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pentad.judge_calls.estimate import LARGE_RUN_CALLS, CostEstimate, estimate
from pentad.judge_calls.parallel import off_the_loop
from pentad.judge_calls.waiting import Waiting
from pentad.metric_collections.plan import Step, plan
from pentad.metrics.shapes.replies import together
from pentad.model.case import Case, case_from_run
from pentad.model.collection import LOCAL_JUDGE, Collection
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.scoring.keep import Owed, ScoreCounts, due_in, keep_scored
from pentad.scoring.step import perform, tasks_for
from pentad.scoring.thread_case import case_from_thread
from pentad.store.engine.statements import chunks
from pentad.store.runs.records import count_runs, load_runs, run_pages
from pentad.workspace import Workspace

_CASES_A_PAGE = 200


async def score_cases(
    workspace: Workspace, cases: Iterable[Case], collection: Collection
) -> list[Score]:
    """A score for each case and active metric, in that order. Nothing is saved."""
    _, steps = await asyncio.to_thread(plan, workspace, collection)
    tasks = await asyncio.to_thread(lambda: [t for case in cases for t in tasks_for(case, steps)])
    return [outcome.score for outcome in await together(map(perform, tasks))]


async def score_stored(
    workspace: Workspace,
    selection: Selection,
    collection: Collection,
    waiting: Waiting | None = None,
) -> ScoreCounts:
    """Make and save the scores that the selected runs lack, or have only as errors.

    What a judge's outage prevents is left to `waiting`. With none, the outage is raised at the end.
    """
    left = waiting or Waiting()
    settled, steps = await asyncio.to_thread(plan, workspace, collection)
    if not steps:
        workspace.progress.say(f"{settled.name} has no active metric, so nothing was scored.")
        return ScoreCounts()
    counts = await workspace.store.aread(lambda tx: count_runs(tx, selection))
    total = sum(counts.values()) - counts.get("running", 0)
    if total * sum(step.metric.calls for step in steps if step.judge) >= LARGE_RUN_CALLS:
        expected = await asyncio.to_thread(estimate_stored, workspace, selection, settled)
        if expected.calls >= LARGE_RUN_CALLS:
            workspace.progress.say(str(expected))
    pages = off_the_loop([page] for page in _owed(workspace, selection, settled, steps))
    with workspace.progress.task("Scoring", total * len(steps)) as advance:
        summary = await keep_scored(workspace, pages, steps, left, advance=advance)
    if summary.scored + summary.skipped + summary.errors or not left.error:
        workspace.progress.say(f"{settled.name}: {summary}")
    if waiting is None:
        left.raise_any()
    return summary


def estimate_stored(
    workspace: Workspace, selection: Selection, collection: Collection
) -> CostEstimate:
    """What `score_stored` would ask of judges. Nothing is called."""
    settled, steps = plan(workspace, collection)
    pages = _owed(workspace, selection, settled, steps)
    tasks = (task for page in pages for of_item in due_in(workspace, page) for task, _ in of_item)
    found = estimate(asked for task in tasks for asked in task.step.questions(task.case))
    names = {step.verifier.name for step in steps if step.verifier}
    found.unestimated = sorted(n for n in names if "+" in n or not n.startswith(LOCAL_JUDGE))
    return found


def _owed(
    workspace: Workspace, selection: Selection, collection: Collection, steps: Sequence[Step]
) -> Iterator[list[Owed]]:
    """One for each run. For multi-turn metrics, runs that share a thread make one together."""
    threads: dict[str, None] = {}
    sharing: defaultdict[str | None, set[str]] = defaultdict(set)  # the threads, by task
    for page in run_pages(workspace.store, selection, _CASES_A_PAGE):
        cases = []
        for run in page:
            if collection.multi_turn and run.thread_id and not run.turns:
                threads[run.thread_id] = None
                sharing[run.task_id].add(run.thread_id)
            elif run.status != "running":
                cases.append(case_from_run(run))
        yield [Owed(case, steps, overwrite=True) for case in cases]
    for thread_ids in chunks(threads, 20):
        cases = [
            _thread_case(workspace, replace(selection, thread_id=t), sharing) for t in thread_ids
        ]
        yield [Owed(case, steps, overwrite=True, among=selection) for case in cases]


def _thread_case(
    workspace: Workspace, thread: Selection, sharing: Mapping[str | None, set[str]]
) -> Case:
    with workspace.store.read() as tx:
        runs = load_runs(tx, thread)
    case = case_from_thread(str(thread.thread_id), runs)
    if runs and runs[-1].batch_id is not None:
        # Other batches may use the same thread ids, so the score stays in this one. A run with no
        # task id is known by its input, and conversations that all end in "Bye" are not one task.
        bearer = min(reversed(runs), key=lambda run: len(sharing.get(run.task_id, ())) or math.inf)
        return replace(case, target="run", run_id=bearer.run_id)
    return case
