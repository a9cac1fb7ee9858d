"""The server's side of `pentad run --server`. Each is safe to repeat."""

import asyncio
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from pentad.evaluation.upload import as_asked, queue_assessment, standing_alone
from pentad.experiments.entries import Claim, Ended, Entry, Steps, ready, run_ids_of, save_entries
from pentad.experiments.experiment import Terms
from pentad.experiments.gates import Gate, GateRuling, open_gate
from pentad.experiments.owners import LEASED, renew_lease
from pentad.experiments.plan import Setup, Stamp
from pentad.experiments.site import begin
from pentad.metric_collections.stored import resolve_collection
from pentad.model.collection import Collection
from pentad.model.errors import InputError, NotFoundError
from pentad.model.run import Run
from pentad.model.settings import CriticSettings, Price, SearchSettings
from pentad.server.commands import offered
from pentad.server.commands.wire import SentRun, Task
from pentad.store.runs.attempts import StoredAttempt, stored_attempts
from pentad.store.runs.batches import touch_batch
from pentad.store.runs.unfinished import begun_on, note_ended
from pentad.tasks.datasets import dataset_tasks
from pentad.verification.examiner import verifier_for
from pentad.workspace import Notices, Workspace

Named = str | dict[str, Any] | None  # a stored collection's name, or a whole one; never a file
Owner = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_Digests = Annotated[str, Field(pattern="^[0-9a-f.]{1,100}$")]
_Stamp = tuple[_Digests, _Digests, _Digests, Annotated[str, Field(max_length=0)]]
_Place = Annotated[int, Field(ge=0, le=10**9)]


@dataclass(frozen=True, kw_only=True)
class Asked(Terms):
    collection: None = None
    named: Named = None
    verify_sample: Annotated[int, Field(ge=1, le=10**9)] | None = None

    def applied(self, workspace: Workspace) -> Workspace:
        return as_asked(workspace, workspace.progress, self)


class Begun(NamedTuple):
    tasks: dict[str, SentRun]
    due: list[tuple[str, int, str, Stamp, StoredAttempt | None]]  # as `Attempt`, by its task's id
    done: int
    awaited: list[str]  # the notes of unfinished work that these attempts end
    # What a run is read by before it is stored, as where it escalates.
    prices: dict[str, Price]
    critic: CriticSettings
    search: SearchSettings


def _collection(named: str | dict[str, Any]) -> str | Collection:
    return named if isinstance(named, str) else Collection.from_json(named, "The collection")


def _quiet(workspace: Workspace) -> Workspace:
    """For what was said when the experiment began."""
    return replace(workspace, progress=Notices())


def _gate(workspace: Workspace, asked: Asked, gate: Named) -> Gate:
    workspace = asked.applied(workspace)
    if gate is None or gate in ("format", "verifier"):
        return open_gate(workspace, gate)
    return open_gate(workspace, resolve_collection(workspace, _collection(gate), trusted=False))


@offered("send")
def name_gate(workspace: Workspace, *, asked: Asked, gate: Named) -> str:
    return _gate(workspace, asked, gate).name


@offered("send")
def rule_on_attempt(workspace: Workspace, *, asked: Asked, gate: Named, run: SentRun) -> GateRuling:
    return asyncio.run(_gate(_quiet(workspace), asked, gate).ruling(run))


@offered("send")
def begin_attempts(
    workspace: Workspace, *, asked: Asked, tasks: str | list[Task], setup: Setup
) -> Begun:
    """Text for `tasks` names a dataset."""
    workspace = asked.applied(workspace)
    verifier_for(workspace)
    if asked.named is not None:
        standing_alone(workspace, _collection(asked.named))
    try:
        listed = dataset_tasks(workspace, tasks) if isinstance(tasks, str) else tasks
    except NotFoundError as error:
        raise NotFoundError(f"There is no file '{tasks}'. {error}") from None
    for item in (each for each in listed if each.run.database is not None):
        raise InputError(f"{item.where}, 'database': SQL is graded on a local store. Give --db.")
    plan, settings = begin(workspace, asked, listed, setup), workspace.settings
    with workspace.store.read() as tx:
        begun = begun_on(tx, workspace.project_id, asked.batch)
    return Begun(
        {str(each.task.task_id): each.task for each in plan.due},
        [(str(a.task.task_id), a.number, a.run_id, a.stamp, a.found) for a in plan.due],
        plan.done,
        [each for each in begun if each in plan.run_ids],
        settings.prices,
        settings.critic,
        settings.search,
    )


def sent_steps(steps: Steps) -> tuple[Run, list[int]]:
    places = sorted(steps.changed, key=lambda place: steps.changed[place].seq)
    return Run(steps.run_id, status="running", spans=[steps.changed[at] for at in places]), places


@offered("send")
def save_attempts(
    workspace: Workspace,
    *,
    asked: Asked,
    owner: Owner,
    claims: list[tuple[SentRun, _Stamp, StoredAttempt | None]],
    steps: list[tuple[SentRun, list[_Place]]],
    ended: list[tuple[SentRun, _Stamp]],
) -> set[str]:
    for run in [each[0] for each in claims] + [each[0] for each in ended]:
        if run.batch_id != asked.batch or None in (run.run_id, run.task_id, run.attempt):
            raise InputError("An attempt needs its id, task, number and batch.")
    entries: list[Entry] = [
        *(Claim(replace(run, status="running"), Stamp(*by), found) for run, by, found in claims),
        *(Steps(str(run.run_id), dict(zip(at, run.spans, strict=False))) for run, at in steps),
        *(Ended(run, Stamp(*by)) for run, by in ended),
    ]
    workspace = asked.applied(workspace)
    made = ready(entries, workspace.settings, asked.require_final_answer)
    anywhere = workspace.runs(run_ids_of(made))
    with workspace.store.write() as tx:
        if stored_attempts(tx, anywhere) != stored_attempts(
            tx, replace(anywhere, batch=asked.batch)
        ):
            raise InputError(f"A run of that id is stored outside batch '{asked.batch}'.")
        if claims:
            renew_lease(tx, workspace.project_id, LEASED + owner)
            touch_batch(tx, workspace.project_id, asked.batch)
        return save_entries(workspace, LEASED + owner, made, tx)


@offered("send")
def stay_present(workspace: Workspace, *, owner: Owner, leaving: bool) -> None:
    with workspace.store.write() as tx:
        renew_lease(tx, workspace.project_id, LEASED + owner, leaving=leaving)


@offered("send")
def end_attempts(workspace: Workspace, *, asked: Asked, awaited: list[str]) -> tuple[str, str]:
    """The batch's id, and the key of the job that assesses it."""
    workspace = asked.applied(_quiet(workspace))
    named = asked.named
    collection = None if named is None else standing_alone(workspace, _collection(named))
    batch, job = queue_assessment(workspace, asked.batch, collection, asked)
    with workspace.store.write() as tx:
        note_ended(tx, workspace.project_id, batch.name, awaited)
    return batch.id, job.key
