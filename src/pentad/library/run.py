"""`pentad.run`: a live experiment, from Python."""

from collections.abc import Awaitable, Iterable

from pentad.board.build import Board
from pentad.evaluation import arguments
from pentad.experiments.experiment import DEFAULT_AT_ONCE, DEFAULT_SECONDS, Experiment
from pentad.experiments.runner import run_experiment
from pentad.integrations.agents import GivenAgent, agent_from
from pentad.library.evaluate import blocking, report_on
from pentad.library.report import Report
from pentad.workspace import Workspace


async def arun(
    tasks: arguments.Cases,
    agent: GivenAgent,
    *,
    attempts: int = 1,
    concurrency: int = DEFAULT_AT_ONCE,
    timeout: float = DEFAULT_SECONDS,
    escalate_to: GivenAgent | None = None,
    gate: arguments.GivenCollection | None = None,
    team: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    max_messages: int | None = None,
    replace: bool = False,
    retry_errors: bool = False,
    batch: str | None = None,
    collection: arguments.GivenCollection | None = None,
    metrics: Iterable[arguments.GivenMetric] | None = None,
    require_final_answer: bool = False,
    judge: str | None = None,
    verifier: str | None = None,
    db: arguments.FilePath | None = None,
    project: str | None = None,
) -> Report:
    """Run an agent over tasks, store each attempt, and report on the batch.

    `tasks` is a file's path, a dataset's name, or a list of dicts. With no `batch`, each call
    makes a new one. The rest is as for `pentad run`.
    """
    experiment = Experiment.among(
        locals(),
        collection=arguments.collection_of(collection, metrics),
        agent=agent_from(agent, "agent"),
        escalate_to=None if escalate_to is None else agent_from(escalate_to, "escalate_to"),
        batch=arguments.fresh_batch_name("run") if batch is None else batch,
    )

    def work(workspace: Workspace) -> Awaitable[Board]:
        return run_experiment(workspace, experiment, arguments.tasks_of(workspace, tasks))

    return await report_on(work, experiment, db, project)


run = blocking(arun, "run")
