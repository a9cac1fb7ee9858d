"""Apply a collection to cases: the one path of local, remote and online evaluation."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pentad.evaluation.parallel import each_in_parallel, off_the_loop
from pentad.evaluation.scoring.estimate import (
    LARGE_RUN_CALLS,
    Estimate,
    dollars,
    estimate,
)
from pentad.evaluation.scoring.plan import Step, plan
from pentad.evaluation.scoring.step import Outcome, Task, perform
from pentad.evaluation.workspace import Workspace
from pentad.model.case import Case, case_from_run
from pentad.model.collection import LOCAL_JUDGE, Collection
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.model.thread import case_from_thread
from pentad.model.usage import Usage
from pentad.store.database import Tx
from pentad.store.runs import count_runs, load_runs, run_pages
from pentad.store.scores import item_of, retire_elsewhere_in_thread, save_scores, standing_scores
from pentad.store.statements import chunks
from pentad.text.wording import counted

_CASES_A_PAGE = 200
_SCORES_A_WRITE = 500
_SECONDS_BETWEEN_WRITES = 1.0
_REASONS_KEPT = 20


@dataclass
class Summary:
    """What one pass did. Scores that were there already are not counted."""

    collection: str
    scored: int = 0
    skipped: int = 0
    errors: int = 0
    usage: Usage = field(default_factory=Usage)
    why_errors: Counter[str] = field(default_factory=Counter)
    why_skipped: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        status, reason = outcome.score.status, outcome.score.reason or ""
        self.scored += status == "scored"
        self.skipped += status == "skipped"
        self.errors += status == "error"
        self.usage.add(outcome.usage)
        reasons = self.why_errors
        if status == "skipped":
            reasons, reason = self.why_skipped, f"{outcome.score.metric} skipped: {reason}"
        if status != "scored" and (reason in reasons or len(reasons) < _REASONS_KEPT):
            reasons[reason] += 1

    def __str__(self) -> str:
        if not self.scored + self.skipped + self.errors:
            return f"{self.collection}: nothing new to score."
        errors = counted(self.errors, "error")
        said = f"{self.collection}: {self.scored:,} scored, {self.skipped:,} skipped, {errors}"
        if calls := self.usage.calls:
            cost = "cost unknown" if self.usage.cost_usd is None else dollars(self.usage.cost_usd)
            said += f"; {counted(calls, 'judge call')}, {cost}"
        commonest = self.why_errors.most_common(3) + self.why_skipped.most_common(3)
        return "\n  ".join([f"{said}.", *(f"{n:,} × {reason}" for reason, n in commonest)])


async def score_cases(
    workspace: Workspace,
    cases: Iterable[Case],
    collection: Collection,
    *,
    skip_done: bool = False,
    raise_busy: bool = False,
) -> list[Score]:
    """A score for each case and active metric, in that order. Saving them is up to the caller.

    `skip_done` leaves out what the store has already.
    With `raise_busy`, a judge that stays rate-limited or down raises JudgeBusyError in the end,
    for a job to be tried again, instead of making errors of its scores.
    """
    cases = list(cases)
    _, steps = await asyncio.to_thread(plan, workspace, collection)

    def pages() -> Iterator[list[Task]]:
        return (_tasks(workspace, page, steps, skip_done) for page in chunks(cases, 50))

    await _say_estimate(workspace, pages(), steps, len(cases))
    outcomes: list[Outcome | None] = []
    with workspace.progress.task("Scoring", len(cases) * len(steps)) as advance:

        async def work(task: Task) -> None:
            place = len(outcomes)
            outcomes.append(None)
            outcomes[place] = await perform(task)
            advance(1)

        await each_in_parallel(off_the_loop(pages()), work, _width(steps))
    for outcome in outcomes:
        if raise_busy and outcome and outcome.busy:
            raise outcome.busy
    return [outcome.score for outcome in outcomes if outcome]


async def score_stored(
    workspace: Workspace, selection: Selection, collection: Collection
) -> Summary:
    """Make and save the scores that the selected runs lack, or have only as errors."""
    settled, steps = await asyncio.to_thread(plan, workspace, collection)
    summary = Summary(settled.name)
    if not steps:
        workspace.progress.say(f"{settled.name} has no active metric, so nothing was scored.")
        return summary
    counts = await workspace.store.aread(lambda tx: count_runs(tx, selection))
    total = sum(counts.values()) - counts.get("running", 0)
    await _say_estimate(workspace, _missing(workspace, selection, settled, steps), steps, total)
    saver = _Saver(workspace, selection)
    with workspace.progress.task("Scoring", total * len(steps)) as advance:

        async def work(task: Task) -> None:
            outcome = await perform(task)
            summary.add(outcome)
            advance(1)
            await saver.add(outcome.score, of_thread=task.case.run is None)

        missing = _missing(workspace, selection, settled, steps, advance)
        try:
            await each_in_parallel(off_the_loop(missing), work, _width(steps))
        finally:
            await saver.flush()
    workspace.progress.say(str(summary))
    return summary


def estimate_stored(workspace: Workspace, selection: Selection, collection: Collection) -> Estimate:
    """What `score_stored` would ask of judges. Nothing is called."""
    settled, steps = plan(workspace, collection)
    found = _estimate(_missing(workspace, selection, settled, steps))
    names = {step.verifier.name for step in steps if step.verifier}
    found.unestimated = sorted(n for n in names if "+" in n or not n.startswith(LOCAL_JUDGE))
    return found


def _width(steps: Sequence[Step]) -> int:
    """Enough tasks in hand that each judge's next call is ready when a slot comes free."""
    judges = {step.judge.config for step in steps if step.judge}
    return max(32, 2 * sum(config.concurrency for config in judges))


def _tasks(
    workspace: Workspace, cases: Sequence[Case], steps: Sequence[Step], skip_done: bool
) -> list[Task]:
    items = list(map(item_of, cases))
    done = {}
    if skip_done:
        with workspace.store.read() as tx:
            standing = standing_scores(tx, workspace.project_id, items)
        done = {key: old.fingerprint for key, old in standing.items() if old.status != "error"}
    tasks = []
    for item, case in zip(items, cases, strict=True):
        digests: dict[str, str] = {}
        for step in steps:
            fingerprint = step.fingerprint(case, digests)
            if done.get((item, step.metric.name)) != fingerprint:
                tasks.append(Task(case, step, fingerprint))
    return tasks


def _missing(
    workspace: Workspace,
    selection: Selection,
    collection: Collection,
    steps: Sequence[Step],
    passed_over: Callable[[int], None] = lambda count: None,
) -> Iterator[list[Task]]:
    for cases in _stored_cases(workspace, selection, collection.multi_turn):
        tasks = _tasks(workspace, cases, steps, skip_done=True)
        passed_over(len(cases) * len(steps) - len(tasks))
        yield tasks


def _stored_cases(
    workspace: Workspace, selection: Selection, multi_turn: bool
) -> Iterator[list[Case]]:
    """One for each run. For multi-turn metrics, runs that share a thread make one together."""
    threads: dict[str, None] = {}
    sharing: defaultdict[str | None, set[str]] = defaultdict(set)  # the threads, by task
    for page in run_pages(workspace.store, selection, _CASES_A_PAGE):
        cases = []
        for run in page:
            if multi_turn and run.thread_id and not run.turns:
                threads[run.thread_id] = None
                sharing[run.task_id].add(run.thread_id)
            elif run.status != "running":
                cases.append(case_from_run(run))
        yield cases
    for thread_ids in chunks(threads, 20):
        yield [
            _thread_case(workspace, replace(selection, thread_id=t), sharing) for t in thread_ids
        ]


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


def _estimate(pages: Iterable[list[Task]]) -> Estimate:
    return estimate(q for page in pages for case, step, _ in page for q in step.questions(case))


async def _say_estimate(
    workspace: Workspace, pages: Iterator[list[Task]], steps: Sequence[Step], cases: int
) -> None:
    if cases * sum(step.metric.calls for step in steps if step.judge) >= LARGE_RUN_CALLS:
        expected = await asyncio.to_thread(_estimate, pages)
        if expected.calls >= LARGE_RUN_CALLS:
            workspace.progress.say(str(expected))


class _Saver:
    """Saves scores some at a time. What a kill loses here, the judges' cache still has."""

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        self._workspace, self._selection = workspace, selection
        self._waiting: list[tuple[Score, bool]] = []
        self._written_at = time.monotonic()

    async def add(self, score: Score, *, of_thread: bool) -> None:
        self._waiting.append((score, of_thread))
        overdue = time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES
        if overdue or len(self._waiting) >= _SCORES_A_WRITE:
            await self.flush()

    async def flush(self) -> None:
        waiting, self._waiting, self._written_at = self._waiting, [], time.monotonic()

        def save(tx: Tx) -> None:
            save_scores(tx, self._workspace.project_id, [score for score, _ in waiting])
            for score, of_thread in waiting:
                if of_thread and score.target == "run":
                    thread = replace(self._selection, thread_id=score.thread_id)
                    retire_elsewhere_in_thread(tx, thread, score)

        if waiting:
            await self._workspace.store.awrite(save)
