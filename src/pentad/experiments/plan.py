"""Which attempts of an experiment are missing from its batch."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from pentad.experiments.experiment import Experiment, Terms
from pentad.ingest.first_release import as_first_released
from pentad.metrics.graders import grader_of
from pentad.model.errors import ConflictError, InputError, TooLargeError
from pentad.model.run import Located, Run
from pentad.store.runs.attempts import StoredAttempt, stored_attempts
from pentad.store.runs.records import run_id_for
from pentad.tasks.join import Tasks, index_tasks, task_fields, task_id_of
from pentad.text.masking import digest
from pentad.workspace import Workspace

MOST_RUNS = 1_000_000


class Stamp(NamedTuple):
    """What an attempt was made from. It is stored as the run's `content_hash`."""

    setup: str  # the agents and options; after a dot, the agents' code
    asked: str
    grading: str
    owner: str = ""  # the process, while the run is running

    def __str__(self) -> str:
        return ":".join(self)

    def has_setup(self, setup: str) -> bool:
        """Code that was not recorded counts as the same."""
        return self.setup in (setup, setup.partition(".")[0])

    @classmethod
    def of(cls, stored: StoredAttempt) -> "Stamp":
        parts = (stored.content_hash or "").split(":")
        return cls(*parts) if len(parts) == len(cls._fields) else cls("", "", "")


@dataclass(frozen=True, slots=True)
class Attempt:
    task: Run
    number: int
    run_id: str
    stamp: Stamp
    found: StoredAttempt | None  # what the batch held in its place


@dataclass(slots=True)
class Plan:
    due: list[Attempt] = field(default_factory=list)
    to_regrade: list[Attempt] = field(default_factory=list)  # their task expects something else now
    done: int = 0
    run_ids: set[str] = field(default_factory=set)  # of all its attempts


def checked_tasks(located: Iterable[Located]) -> Tasks:
    items = list(located)
    for item in items:
        if item.run.input is None or not item.run.input.strip():
            raise InputError(
                f"{item.where}: the task has no 'input' to give the agent. "
                "If another column holds it, name that with --map input=COLUMN."
            )
        try:
            grader_of(item.run)
        except InputError as error:
            raise InputError(f"{item.where}: {error}") from error
    if not items:
        raise InputError("There are no tasks to run. Give at least one.")
    return {id_: replace(task, task_id=id_) for id_, task in index_tasks(items).items()}


class Setup(NamedTuple):
    """What makes attempts. The store hashes it, since secrets are first masked with its key."""

    given: list[Any]  # the agents and options
    code: list[str]

    def __str__(self) -> str:
        return f"{digest(self.given)}.{digest(self.code)}"


def setup_of(experiment: Experiment, gate: str) -> Setup:
    stronger = experiment.escalate_to and experiment.escalate_to.origin
    return Setup(
        [experiment.agent.origin, stronger, gate, sorted(experiment.stated.items())],
        [each.code for each in (experiment.agent, experiment.escalate_to) if each],
    )


def plan_attempts(workspace: Workspace, terms: Terms, tasks: Tasks, setup: str) -> Plan:
    """Every task's first attempt comes first, so an interrupted batch covers the tasks evenly."""
    if len(tasks) * terms.attempts > MOST_RUNS:
        raise TooLargeError(f"That is over {MOST_RUNS:,} runs. Split the tasks between batches.")
    with workspace.store.read() as tx:
        stored = stored_attempts(tx, workspace.batch(terms.batch))
    if not terms.replace and any(
        not Stamp.of(each).has_setup(setup) and each.status != "running" for each in stored.values()
    ):
        raise ConflictError(
            f"Batch '{terms.batch}' holds runs of another agent, or made with other code or "
            "options. Choose another --batch to compare the two, or add --replace."
        )
    stamps = {id_: _stamp(setup, task, terms) for id_, task in tasks.items()}
    plan = Plan()
    for number in range(1, terms.attempts + 1):
        for task_id, task in tasks.items():
            run_id = run_id_for(terms.batch, task_id, number)
            attempt = Attempt(task, number, run_id, stamps[task_id], stored.get(run_id))
            if stored and not (attempt.found and Stamp.of(attempt.found) == attempt.stamp):
                attempt = _made_by_first_release(attempt, terms, stored) or attempt
            plan.run_ids.add(attempt.run_id)
            _place(attempt, plan, terms)
    return plan


def _made_by_first_release(
    attempt: Attempt, terms: Terms, stored: dict[str, StoredAttempt]
) -> Attempt | None:
    task, unnamed = attempt.task, replace(attempt.task, task_id=None)
    if task_id_of(unnamed, 0) == task.task_id:
        task = replace(task, task_id=as_first_released(partial(task_id_of, unnamed, 0)))
    place = (terms.batch, str(task.task_id), attempt.number)
    run_id = as_first_released(partial(run_id_for, *place))
    stamp = as_first_released(partial(_stamp, attempt.stamp.setup, task, terms))
    found = stored.get(run_id)
    is_same = found and Stamp.of(found).asked == stamp.asked
    return Attempt(task, attempt.number, run_id, stamp, found) if is_same else None


def _stamp(setup: str, task: Run, terms: Terms) -> Stamp:
    grading = digest([task_fields(task), terms.require_final_answer])
    return Stamp(setup, digest([task.input, task.sources]), grading)


def _place(attempt: Attempt, plan: Plan, terms: Terms) -> None:
    found = attempt.found
    if found is None or found.status == "running":
        plan.due.append(attempt)
        return
    stamp = Stamp.of(found)
    if not stamp.has_setup(attempt.stamp.setup) or stamp.asked != attempt.stamp.asked:
        if not terms.replace:
            raise ConflictError(
                f"Task '{attempt.task.task_id}' had another input or other sources when "
                f"batch '{terms.batch}' ran it. Add --replace to run the changed tasks again, "
                "or choose another --batch."
            )
        plan.due.append(attempt)
    elif terms.retry_errors and found.status != "completed":
        plan.due.append(attempt)
    else:
        plan.done += 1
        if stamp.grading != attempt.stamp.grading:
            plan.to_regrade.append(attempt)
