"""Where an experiment's attempts are planned, gated and kept. Its agent runs in this process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Protocol

from pentad.experiments.entries import Entry, Write, ready, save_entries
from pentad.experiments.experiment import Experiment, Terms
from pentad.experiments.gates import GateRuling, open_gate
from pentad.experiments.plan import Attempt, Plan, Setup, checked_tasks, plan_attempts, setup_of
from pentad.grading.regrade import regrade
from pentad.model.errors import BusyError
from pentad.model.progress import Progress
from pentad.model.run import Located, Run
from pentad.model.settings import Settings
from pentad.store.engine.statements import chunks
from pentad.store.runs.attempts import set_content_hashes
from pentad.store.runs.batches import check_batch_name, touch_batch
from pentad.store.runs.presence import present
from pentad.store.runs.unfinished import ASSESSING, note_begun, note_ended
from pentad.text.masking.masks import OPENING
from pentad.text.wording import counted
from pentad.workspace import Workspace

OUTAGE_SECONDS = 60
_SECONDS_BETWEEN_TRIES = 0.25

Ruling = Callable[[Run], Awaitable[GateRuling]]


class Site(Protocol):
    """A store, or a server, with the tasks to run."""

    settings: Settings
    progress: Progress

    def open_gate(self, experiment: Experiment) -> tuple[str, Ruling]:
        """With its name."""

    def begin(self, experiment: Experiment, gate: str) -> tuple[list[Attempt], int]:
        """The attempts that are due, and how many were done before."""

    def writing(self, terms: Terms) -> AbstractContextManager[Write]:
        """Meanwhile, other processes leave to this one the attempts that it has claimed."""

    def end(self, terms: Terms) -> None: ...


class InStore:
    def __init__(self, workspace: Workspace, tasks: Iterable[Located]) -> None:
        self._workspace, self._tasks, self._plan = workspace, tasks, Plan()
        self.settings, self.progress = workspace.settings, workspace.progress

    def open_gate(self, experiment: Experiment) -> tuple[str, Ruling]:
        gate = open_gate(self._workspace, experiment.gate)
        return gate.name, gate.ruling

    def begin(self, experiment: Experiment, gate: str) -> tuple[list[Attempt], int]:
        self._plan = begin(self._workspace, experiment, self._tasks, setup_of(experiment, gate))
        return self._plan.due, self._plan.done

    @contextmanager
    def writing(self, terms: Terms) -> Iterator[Write]:
        """Whatever waits together shares one commit."""
        store = self._workspace.store
        with present(store) as owner:
            save = partial(save_entries, self._workspace, str(owner))

            def write(entries: Sequence[Entry]) -> asyncio.Future[set[str]]:
                made = ready(entries, self.settings, terms.require_final_answer)
                submit = partial(store.awrite_jointly, self, save, made)
                return submit() if store.is_sqlite else asyncio.create_task(_kept(submit))

            yield write

    def end(self, terms: Terms) -> None:
        with self._workspace.store.write() as tx:
            note_ended(tx, self._workspace.project_id, terms.batch, self._plan.run_ids)


async def _kept(submit: Callable[[], Awaitable[set[str]]]) -> set[str]:
    """Attempts have been paid for, so they wait out a restart or a failover of the database."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BusyError):
            return await submit()
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
    return await submit()


def begin(workspace: Workspace, terms: Terms, tasks: Iterable[Located], setup: Setup) -> Plan:
    """The batch is unfinished from here until the plan's runs have ended, and it is assessed."""
    check_batch_name(terms.batch)
    plan = plan_attempts(workspace, terms, checked_tasks(tasks), str(setup))
    with workspace.store.write() as tx:
        touch_batch(tx, workspace.project_id, terms.batch)
        last = [attempt.run_id for attempt in plan.due[-1:]]
        note_begun(tx, workspace.project_id, terms.batch, [ASSESSING, *last])
    if masked := {each.task.task_id for each in plan.due if OPENING in str(each.task.input)}:
        workspace.progress.say(
            f"The input of {counted(len(masked), 'task')} holds a masked value, and the agent gets "
            "the mask. If it needs the value, give the tasks as a file."
        )
    if plan.to_regrade:
        _regrade(workspace, terms, plan.to_regrade)
    return plan


def _regrade(workspace: Workspace, terms: Terms, changed: list[Attempt]) -> None:
    """The answers stand: the agent never saw what has changed."""
    workspace.progress.say(f"Grading {len(changed):,} stored attempts by their changed tasks.")
    for some in chunks(changed):
        # A run's sources may be the agent's own.
        tasks = {str(each.task.task_id): replace(each.task, sources=None) for each in some}
        regrade(workspace, workspace.runs([a.run_id for a in some]), terms, tasks=tasks)
        with workspace.store.write() as tx:
            set_content_hashes(tx, workspace.project_id, {a.run_id: str(a.stamp) for a in some})
