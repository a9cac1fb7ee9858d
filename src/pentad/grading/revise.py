"""Ask a model about each of some stored runs, and write what it says back onto them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pentad.ingest.record import rewrite
from pentad.judge_calls.estimate import LARGE_RUN_CALLS, Question, estimate
from pentad.judge_calls.parallel import each_in_parallel, off_the_loop
from pentad.judges.judge import Prompt
from pentad.judges.llm import LlmJudge
from pentad.model.cause import Blame
from pentad.model.run import Run
from pentad.store.engine.database import Tx
from pentad.store.runs.records import locked_runs, pages_by_id
from pentad.workspace import Workspace

Change = Callable[[Run], None]
Ask = Callable[[Run], Awaitable[Change | None]]

# What others may add to a run meanwhile, without changing what a model was asked.
_REMARKS: dict[str, Any] = dict.fromkeys((*Blame._fields, "verdicts"))


async def revise_runs(
    workspace: Workspace, label: str, run_ids: Sequence[str], ask: Ask, width: int
) -> None:
    """A change is made to the run as it then is, unless it has been deleted or replaced."""
    store, project_id = workspace.store, workspace.project_id

    def save(asked: Run, change: Change, tx: Tx) -> None:
        for run in locked_runs(tx, project_id, [str(asked.run_id)]):
            if replace(run, **_REMARKS) == replace(asked, **_REMARKS):
                change(run)
                rewrite(tx, workspace, run)

    async def work(run: Run) -> None:
        if change := await ask(run):
            await store.awrite(partial(save, run, change))
        advance(1)

    with workspace.progress.task(label, len(run_ids)) as advance:
        await each_in_parallel(off_the_loop(pages_by_id(store, project_id, run_ids)), work, width)


async def say_estimate(
    workspace: Workspace,
    run_ids: Sequence[str],
    judge: LlmJudge,
    prompts: Callable[[Run], Iterable[Prompt]],
) -> None:
    """Before a judge is asked about many runs."""
    if len(run_ids) >= LARGE_RUN_CALLS:
        pages = pages_by_id(workspace.store, workspace.project_id, run_ids)
        runs = (run for page in pages for run in page)
        asked = (Question(judge, prompt.data) for run in runs for prompt in prompts(run))
        workspace.progress.say(str(await asyncio.to_thread(estimate, asked)))
