"""`pentad.run`: a live experiment, from Python."""

import os
from collections.abc import Iterable
from contextlib import closing

from pentad.evaluation import given
from pentad.evaluation.live.experiment import DEFAULT_AT_ONCE, DEFAULT_SECONDS, Experiment
from pentad.evaluation.live.runner import run_experiment
from pentad.evaluation.pipeline import checked_collection
from pentad.evaluation.workspace import open_workspace
from pentad.integrations.agents import GivenAgent, agent_from
from pentad.library import blocking
from pentad.report import Report, report_from
from pentad.store.scores import load_scores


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
    chosen = given.collection_of(collection, metrics)
    experiment = Experiment(
        agent=agent_from(agent, "agent"),
        batch=given.fresh_batch_name("run") if batch is None else batch,
        attempts=attempts,
        concurrency=concurrency,
        timeout=timeout,
        escalate_to=None if escalate_to is None else agent_from(escalate_to, "escalate_to"),
        gate=gate,
        team=team,
        model_name=model,
        temperature=temperature,
        seed=seed,
        max_messages=max_messages,
        require_final_answer=require_final_answer,
        replace=replace,
        retry_errors=retry_errors,
    )
    location = None if db is None else os.fspath(db)
    workspace = open_workspace(db=location, project=project, judge=judge, verifier=verifier)
    with closing(workspace.store):
        checked = checked_collection(workspace, chosen)
        board = await run_experiment(
            workspace, experiment, given.tasks_of(workspace, tasks), checked
        )
        scores = await workspace.store.aread(lambda tx: load_scores(tx, board.selection))
    return report_from(board.to_json(), scores)


run = blocking(arun, "run")
