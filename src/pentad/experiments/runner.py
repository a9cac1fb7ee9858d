"""Run what is missing of an experiment, and then treat its batch as `pentad eval` does."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pentad.board.build import Board
from pentad.evaluation.pipeline import assessed_board, checked_collection
from pentad.experiments.attempt import Attempts
from pentad.experiments.attempt_log import AttemptLog
from pentad.experiments.experiment import Experiment
from pentad.experiments.isolation import Isolation
from pentad.experiments.plan import Attempt
from pentad.experiments.site import InStore, Ruling, Site
from pentad.model.run import Located, Run
from pentad.text.masking import mask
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
            self.reasons[mask(run.stop_reason or "")[:_REASON_SHOWN]] += times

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
    return await run_at(InStore(workspace, tasks), experiment)


async def run_at(site: Site, experiment: Experiment) -> Tally:
    name, gate = site.open_gate(experiment) if experiment.escalate_to else ("", None)
    due, done = site.begin(experiment, name)
    tally = Tally(experiment.batch, done)
    if due:
        await _run_due(site, experiment, gate, due, tally)
    site.end(experiment)
    site.progress.say(str(tally))
    return tally


async def _run_due(
    site: Site, experiment: Experiment, gate: Ruling | None, due: list[Attempt], tally: Tally
) -> None:
    async def work(attempts: Attempts, waiting: Iterator[Attempt]) -> None:
        for attempt in waiting:
            tally.add(await attempts.make(attempt))

    with site.writing(experiment) as write, site.progress.task("Running", len(due)) as advance:
        async with Isolation() as isolation:
            ledger = AttemptLog(write, advance)
            attempts, waiting = Attempts(site, experiment, gate, isolation, ledger), iter(due)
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
            for run in ledger.dropped:
                tally.drop(run)
