"""Small cases, collections and settings for tests of judges and scoring."""

import asyncio
from dataclasses import replace

from pentad.ingest.record import prepare, record
from pentad.model.case import Case
from pentad.model.collection import Collection, MetricSetting
from pentad.model.progress import Progress
from pentad.model.selection import Selection
from pentad.model.settings import JudgeSettings
from pentad.scoring.apply import score_cases
from pentad.store.runs.batches import touch_batch


class Notices(Progress):
    def __init__(self):
        self.said = []

    def say(self, message):
        self.said.append(message)


def configured(workspace, *, judge=None, named=None, prices=None, **judging):
    """The workspace with other judge settings. Its notices are in `.progress.said`."""
    old = workspace.settings
    settings = replace(
        old,
        judge=judge or old.judge,
        judges={name: JudgeSettings(**given) for name, given in (named or {}).items()},
        prices=prices or old.prices,
        judging=replace(old.judging, **judging),
    )
    return replace(workspace, settings=settings, progress=Notices())


def collection_of(metric="Task Completion", name="mine", multi_turn=False, **setting):
    metrics = (MetricSetting(metric=metric, **setting),)
    return Collection(name=name, multi_turn=multi_turn, metrics=metrics)


def numbered_cases(count):
    return [Case(run_id=f"r{n}", input="Count.", output=f"case {n}.") for n in range(count)]


def scores_of(workspace, cases, collection=None):
    return asyncio.run(score_cases(workspace, cases, collection or collection_of()))


def by_case(*answers):
    """For `fake_judge.respond`: the answer for each of `numbered_cases`, every time."""
    return lambda call: next(
        (a for n, a in enumerate(answers) if f"case {n}." in call.prompt), None
    )


def store_runs(workspace, runs, batch="b"):
    for number, run in enumerate(runs):
        run.batch_id, run.task_id, run.attempt = batch, f"t{number}", 1
    with workspace.store.write() as tx:
        touch_batch(tx, workspace.project_id, batch)
        record(tx, workspace, [prepare(run, workspace.settings) for run in runs])
    return Selection(batch=batch)
