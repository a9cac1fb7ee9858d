"""`pentad.run`: a live experiment, from Python."""

from collections.abc import Awaitable, Iterable

from pentad.board.build import Board
from pentad.evaluation import given
from pentad.evaluation.live.experiment import DEFAULT_AT_ONCE, DEFAULT_SECONDS, Experiment
from pentad.evaluation.live.runner import run_experiment
from pentad.evaluation.workspace import Workspace
from pentad.integrations.agents import GivenAgent, agent_from
from pentad.library import blocking, report_on
from pentad.report import Report


async def arun(
    tasks: given.Cases,
    agent: GivenAgent,
    *,
    attempts: int = 1,
    concurrency: int = DEFAULT_AT_ONCE,
    timeout: float = DEFAULT_SECONDS,
    escalate_to: GivenAgent | None = None,
    gate: given.GivenCollection | None = None,
    team: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    max_messages: int | None = None,
    replace: bool = False,
    retry_errors: bool = False,
    batch: str | None = None,
    collection: given.GivenCollection | None = None,
    metrics: Iterable[given.GivenMetric] | None = None,
    require_final_answer: bool = False,
    judge: str | None = None,
    verifier: str | None = None,
    db: given.FilePath | None = None,
    project: str | None = None,
) -> Report:
    """Run an agent over tasks, store each attempt, and report on the batch.

    `tasks` is a file's path, a dataset's name, or a list of dicts. With no `batch`, each call
    makes a new one. The rest is as for `pentad run`.
    """
    experiment = Experiment.among(
        locals(),
        collection=given.collection_of(collection, metrics),
        agent=agent_from(agent, "agent"),
        escalate_to=None if escalate_to is None else agent_from(escalate_to, "escalate_to"),
        batch=given.fresh_batch_name("run") if batch is None else batch,
    )

    def work(workspace: Workspace) -> Awaitable[Board]:
        return run_experiment(workspace, experiment, given.tasks_of(workspace, tasks))

    return await report_on(work, experiment, db, project)


run = blocking(arun, "run")
