"""Run what is missing of an experiment, and then treat its batch as `pentad eval` does."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pentad.board.build import Board
from pentad.evaluation.pipeline import assessed_board, checked_collection
from pentad.experiments.attempt import Attempts
from pentad.experiments.attempt_log import AttemptLog
from pentad.experiments.experiment import Experiment
from pentad.experiments.gates import Gate, open_gate
from pentad.experiments.isolation import Isolation
from pentad.experiments.plan import Attempt, checked_tasks, plan_attempts
from pentad.grading.regrade import regrade
from pentad.model.run import Located, Run
from pentad.store.engine.statements import chunks
from pentad.store.runs.attempts import set_content_hashes
from pentad.store.runs.batches import check_batch_name, touch_batch
from pentad.store.runs.presence import present
from pentad.store.runs.unfinished import ASSESSING, note_begun, note_ended
from pentad.text.masking.masks import OPENING
from pentad.text.wording import counted
from pentad.workspace import Workspace

_REASON_SHOWN = 200  # characters


@dataclass
class Tally:
    batch: str
    done_before: int
    elsewhere: int = 0
    dropped: int = 0
    escalated: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, run: Run | None) -> None:
        if run is None:
            self.elsewhere += 1
        else:
            self._count(run, 1)

    def drop(self, run: Run) -> None:
        self.dropped += 1
        self._count(run, -1)

    def _count(self, run: Run, times: int) -> None:
        self.statuses[run.status] += times
        self.escalated += times * bool(run.escalated)
        if run.status == "crashed":
            self.reasons[(run.stop_reason or "")[:_REASON_SHOWN]] += times

    def __str__(self) -> str:
        counts = {
            "completed": self.statuses["completed"],
            "crashed": self.statuses["crashed"],
            "timed out": self.statuses["timeout"],
            "done before": self.done_before,
            "left to another process": self.elsewhere,
            "not stored, being deleted or taken over meanwhile": self.dropped,
        }
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        said += f"; {self.escalated:,} escalated" if self.escalated else ""
        reasons = (f"{count:,} × {reason}" for reason, count in (+self.reasons).most_common(3))
        return "\n  ".join([f"Attempts in batch '{self.batch}': {said}.", *reasons])


async def run_experiment(
    workspace: Workspace, experiment: Experiment, tasks: Iterable[Located]
) -> Board:
    collection = checked_collection(workspace, experiment)
    await run_attempts(workspace, experiment, tasks)
    return await assessed_board(workspace, experiment.batch, collection, experiment)


async def run_attempts(
    workspace: Workspace, experiment: Experiment, tasks: Iterable[Located]
) -> Tally:
    """If it is cancelled, the attempts that have ended are stored first."""
    check_batch_name(experiment.batch)
    gate = open_gate(workspace, experiment.gate) if experiment.escalate_to else None
    plan = plan_attempts(workspace, experiment, checked_tasks(tasks), gate.name if gate else "")
    with workspace.store.write() as tx:
        touch_batch(tx, workspace.project_id, experiment.batch)
        last = [attempt.run_id for attempt in plan.due[-1:]]
        note_begun(tx, workspace.project_id, experiment.batch, [ASSESSING, *last])
    if masked := {each.task.task_id for each in plan.due if OPENING in str(each.task.input)}:
        workspace.progress.say(
            f"The input of {counted(len(masked), 'task')} holds a masked value, and the agent gets "
            "the mask. If it needs the value, give the tasks as a file."
        )
    if plan.to_regrade:
        _regrade(workspace, experiment, plan.to_regrade)
    tally = Tally(experiment.batch, plan.done)
    if plan.due:
        await _run_due(workspace, experiment, gate, plan.due, tally)
    with workspace.store.write() as tx:
        note_ended(tx, workspace.project_id, experiment.batch, plan.run_ids)
    workspace.progress.say(str(tally))
    return tally


async def _run_due(
    workspace: Workspace,
    experiment: Experiment,
    gate: Gate | None,
    due: list[Attempt],
    tally: Tally,
) -> None:
    async def work(attempts: Attempts, waiting: Iterator[Attempt]) -> None:
        for attempt in waiting:
            tally.add(await attempts.make(attempt))

    with present(workspace.store) as owner, workspace.progress.task("Running", len(due)) as advance:
        async with Isolation() as isolation:
            ledger = AttemptLog(workspace, owner, advance)
            attempts, waiting = Attempts(workspace, experiment, gate, isolation, ledger), iter(due)
            keeper = asyncio.create_task(ledger.keep())
            width = min(experiment.concurrency, len(due))
            workers = [asyncio.create_task(work(attempts, waiting)) for _ in range(width)]
            working = asyncio.gather(*workers)
            try:
                either: list[asyncio.Future[Any]] = [keeper, working]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if working.done():
                    working.result()
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(working, *workers, return_exceptions=True)
                ledger.close()
                await keeper
            for run in ledger.dropped.values():
                tally.drop(run)


def _regrade(workspace: Workspace, experiment: Experiment, changed: list[Attempt]) -> None:
    """The answers stand: the agent never saw what has changed."""
    workspace.progress.say(f"Grading {len(changed):,} stored attempts by their changed tasks.")
    for some in chunks(changed):
        # A run's sources may be the agent's own.
        tasks = {str(each.task.task_id): replace(each.task, sources=None) for each in some}
        regrade(workspace, workspace.runs([a.run_id for a in some]), experiment, tasks=tasks)
        with workspace.store.write() as tx:
            set_content_hashes(tx, workspace.project_id, {a.run_id: str(a.stamp) for a in some})
