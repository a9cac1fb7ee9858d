"""The judges of a workspace, with its cache and its spending caps, and the `judge` grader."""

import asyncio
import threading
import weakref
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pentad.evaluation.parallel import each_in_parallel, off_the_loop
from pentad.evaluation.record import rewrite
from pentad.evaluation.scoring.estimate import LARGE_RUN_CALLS, Question, estimate
from pentad.evaluation.scoring.ledger import StoreLedger
from pentad.evaluation.workspace import Workspace
from pentad.judges.budget import Budget
from pentad.judges.config import judge_config
from pentad.judges.grader import FAILED, Grade, judged_grade, question_for
from pentad.judges.judge import Prompt
from pentad.judges.llm import LlmJudge
from pentad.metrics.graders import AWAITING_JUDGE, JUDGE
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.model.settings import JudgingSettings
from pentad.store.database import Store, Tx
from pentad.store.run_ids import ungraded_run_ids
from pentad.store.runs import locked_runs, pages_by_id


@dataclass
class _Books:
    """What all judges share while a store is open: for one command, or the life of a server."""

    ledgers: dict[int, StoreLedger] = field(default_factory=dict)
    budgets: dict[JudgingSettings, Budget] = field(default_factory=dict)


_books: weakref.WeakKeyDictionary[Store, _Books] = weakref.WeakKeyDictionary()
_opening = threading.Lock()


def judge_for(workspace: Workspace, name: str | None = None) -> LlmJudge:
    """The default judge for None. Raises InputError for an unknown judge or a missing key."""
    config, judging = judge_config(name, workspace.settings), workspace.settings.judging
    with _opening:
        books = _books.setdefault(workspace.store, _Books())
        # By a weak reference, or the books would keep their own key alive.
        ledger = StoreLedger(weakref.proxy(workspace.store), workspace.project_id)
        ledger = books.ledgers.setdefault(workspace.project_id, ledger)
        budget = books.budgets.setdefault(judging, Budget(judging))
    return LlmJudge(config, workspace.settings, ledger, budget, workspace.meter)


async def ask_about_runs(
    workspace: Workspace,
    label: str,
    run_ids: Sequence[str],
    judge: LlmJudge,
    question: Callable[[Run], Prompt],
    work: Callable[[Run], Awaitable[None]],
) -> None:
    """Do `work`, which asks `question`, on each stored run. For many, an estimate comes first."""
    pages = partial(pages_by_id, workspace.store, workspace.project_id, run_ids)
    if len(run_ids) >= LARGE_RUN_CALLS:
        asked = (Question(judge, question(run).data) for page in pages() for run in page)
        workspace.progress.say(str(await asyncio.to_thread(estimate, asked)))
    with workspace.progress.task(label, len(run_ids)) as advance:

        async def one(run: Run) -> None:
            await work(run)
            advance(1)

        await each_in_parallel(off_the_loop(pages()), one, 2 * judge.config.concurrency)


async def grade_with_judge(workspace: Workspace, selection: Selection) -> int:
    """Grade the runs whose grader is `judge` and that have no verdict; returns how many got one."""
    store = workspace.store
    run_ids = await store.aread(
        lambda tx: ungraded_run_ids(tx, selection, JUDGE, AWAITING_JUDGE, FAILED)
    )
    if not run_ids:
        return 0
    if not workspace.settings.judge:
        workspace.progress.say(
            f"Runs that wait for a judge's grade: {len(run_ids):,}. Give --judge."
        )
        return 0
    judge, errors = judge_for(workspace), Counter[str]()

    async def work(run: Run) -> None:
        grade = await judged_grade(judge, run)
        errors.update([grade.error] if grade.error else [])
        await store.awrite(lambda tx: _save_grade(tx, workspace, run, grade))

    await ask_about_runs(workspace, "Grading with the judge", run_ids, judge, question_for, work)
    for error, count in errors.most_common(3):
        workspace.progress.say(f"{count:,} of {len(run_ids):,} runs stay ungraded. {error}")
    return len(run_ids) - errors.total()


def _save_grade(tx: Tx, workspace: Workspace, judged: Run, grade: Grade) -> None:
    """Onto the run as it is now, unless it has been deleted or asks another question."""
    for run in locked_runs(tx, workspace.project_id, [str(judged.run_id)]):
        if run.success is None and question_for(run) == question_for(judged):
            run.success, run.grade_error, run.judge_meta = grade.success, grade.error, grade.meta
            rewrite(tx, workspace, run)
