"""Evaluation on demand: asked for in one transaction, and worked off later as jobs.

Sample rates are ignored. A job carries its collection as it stood, so that editing or deleting
the collection changes nothing that was already asked for.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from pentad.evaluation.workspace import Workspace
from pentad.model.case import Case, case_from_run, case_from_span
from pentad.model.collection import Collection, MetricSetting
from pentad.model.errors import InputError, NotFoundError
from pentad.model.score import Axis, Score
from pentad.model.selection import Selection
from pentad.model.test_run import TestRun
from pentad.store import test_runs
from pentad.store.columns import now
from pentad.store.database import Tx
from pentad.store.jobs import NewJob, enqueue
from pentad.store.runs import load_runs
from pentad.store.scores import (
    ScoreKey,
    item_of,
    save_scores,
    score_key,
    standing_scores,
)
from pentad.store.statements import chunks
from pentad.store.visits import load_visits
from pentad.text.masking import digest, mask

# Enough to share a read and a commit, and few enough that results come in steadily.
RUNS_PER_JOB = 16


@dataclass(frozen=True, slots=True)
class Items:
    """Some runs, or one span of a run, or one thread."""

    run_ids: Sequence[str] = ()
    span_id: str | None = None
    thread_id: str | None = None
    chatbot_role: str | None = None  # of the thread


def check_fit(collection: Collection, what: str, *, multi_turn: bool) -> None:
    """Refuse a request that could give no result. `what` names the items, as in "a thread"."""
    if collection.multi_turn != multi_turn:
        kinds = ("single-turn", "multi-turn")
        raise InputError(
            f"Collection '{collection.name}' is {kinds[collection.multi_turn]}, "
            f"and cannot score {what}. Name a {kinds[multi_turn]} collection."
        )
    if not collection.active:
        raise InputError(f"Collection '{collection.name}' has no active metric. Add one to it.")


def request_scores(
    tx: Tx,
    project_id: int,
    items: Items,
    collection: Collection,
    *,
    overwrite: bool = False,
    test_run: TestRun | None = None,
) -> None:
    """Without `overwrite`, a metric runs only on items for which it has no score yet."""
    asked = {
        "collection": collection.to_json(),
        "overwrite": overwrite,
        "test_run_id": test_run and test_run.id,
    }
    stamp, batch = {"asked_at": now().isoformat()}, test_run.batch if test_run else None
    parts = [replace(items, run_ids=ids) for ids in chunks(items.run_ids, RUNS_PER_JOB)] or [items]
    payloads = (asked | {"items": part} for part in parts)
    jobs = [NewJob("score", digest(each), each | stamp, batch_id=batch) for each in payloads]
    enqueue(tx, project_id, jobs)


def request_summary(tx: Tx, project_id: int, test_run: TestRun) -> None:
    """Ahead of any backlog, since each list of test runs is slow until it is made."""
    job = NewJob("summary", test_run.id, {"test_run_id": test_run.id}, delay=-86_400)
    enqueue(tx, project_id, [job])


async def keep_summary(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "summary" job."""
    try:
        await workspace.store.awrite(
            lambda tx: test_runs.keep_summary(tx, workspace.project_id, payload["test_run_id"])
        )
    except NotFoundError:
        return  # it was deleted meanwhile


async def score_items(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "score" job. A second run of it, later or at the same time, adds no score."""
    project_id, items = workspace.project_id, Items(**payload["items"])
    collection = Collection.from_json(payload["collection"], "The job's collection")
    asked_at = datetime.fromisoformat(payload["asked_at"])

    def settled(tx: Tx, cases: list[Case], *, to_change: bool = False) -> set[ScoreKey]:
        standing = standing_scores(tx, project_id, map(item_of, cases), to_change=to_change)
        return {
            key
            for key, old in standing.items()
            if old.created_at >= asked_at or (old.status == "scored" and not payload["overwrite"])
        }

    def read(tx: Tx) -> tuple[list[Case], set[ScoreKey]]:
        cases = _cases(tx, project_id, items)
        return cases, settled(tx, cases)

    def owed(case: Case) -> Owed:
        item = item_of(case)
        metrics = tuple(one for one in collection.active if (item, mask(one.metric)) not in done)
        return Owed(case, collection, metrics)

    cases, done = await workspace.store.aread(read)
    scores, failure = await score_owed(workspace, map(owed, cases))
    if failure:
        raise failure
    if not scores:
        return

    def save(tx: Tx) -> None:
        if payload["test_run_id"]:
            test_run = test_runs.find_test_run(
                tx, project_id, payload["test_run_id"], to_change=True
            )
            test_runs.note_scoring(tx, test_run)
            if not test_runs.has_queued_jobs(tx, test_run):
                request_summary(tx, project_id, test_run)
        meanwhile = settled(tx, cases, to_change=True)
        new = [score for score in scores if score_key(score) not in meanwhile]
        save_scores(tx, project_id, new, overwrite=payload["overwrite"])

    try:
        await workspace.store.awrite(save)
    except NotFoundError:
        return  # the test run was deleted meanwhile


class Owed(NamedTuple):
    case: Case
    collection: Collection
    metrics: tuple[MetricSetting, ...]  # those of the collection that the case still needs


async def score_owed(
    workspace: Workspace, owed: Iterable[Owed], *, skip_done: bool = False
) -> tuple[list[Score], BaseException | None]:
    """What every scoring job does between reading and saving. Cases that need the same metrics
    are scored together. Returns the scores that were made, and what the job should raise.
    """
    alike: dict[tuple[str, ...], tuple[Owed, list[Case]]] = {}
    for one in owed:
        key = (one.collection.name, *(setting.metric for setting in one.metrics))
        alike.setdefault(key, (one, []))[1].append(one.case)
    scoring = [
        _score_or_explain(workspace, cases, one.collection, one.metrics, skip_done)
        for one, cases in alike.values()
        if one.metrics
    ]
    results = await asyncio.gather(*scoring, return_exceptions=True)
    made = [score for some in results if isinstance(some, list) for score in some]
    return made, next((each for each in results if isinstance(each, BaseException)), None)


async def _score_or_explain(
    workspace: Workspace,
    cases: Sequence[Case],
    collection: Collection,
    metrics: Sequence[MetricSetting],
    skip_done: bool,
) -> list[Score]:
    """A metric that cannot run here, for want of a judge say, gives errors that say so, and the
    others still run. A judge that stays busy raises, so that the job is tried again.
    """
    from pentad.evaluation.scoring.apply import score_cases

    try:
        chosen = replace(collection, metrics=tuple(metrics))
        return await score_cases(workspace, cases, chosen, skip_done=skip_done, raise_busy=True)
    except InputError as error:
        if len(metrics) == 1:
            return [_not_run(case, collection, metrics[0], str(error)) for case in cases]
    singly = (
        _score_or_explain(workspace, cases, collection, [metric], skip_done) for metric in metrics
    )
    return [score for some in await asyncio.gather(*singly) for score in some]


def _not_run(case: Case, collection: Collection, setting: MetricSetting, reason: str) -> Score:
    return Score(
        target=case.target,
        run_id=case.run_id,
        span_id=case.span_id,
        thread_id=case.thread_id,
        visit_at=case.visit_at,
        metric=setting.metric,
        axis=axis_of(setting.metric),
        status="error",
        reason=reason,
        collection=collection.name,
        threshold=setting.threshold,
        strict_mode=setting.strict_mode,
    )


def axis_of(metric: str) -> Axis:
    """Of a built-in metric by its exact name. Any other counts towards the outcome."""
    return _builtin_axes().get(metric, "outcome")


@cache
def _builtin_axes() -> dict[str, Axis]:
    from pentad.metrics.registry import all_metrics

    return {metric.name: metric.axis for metric in all_metrics()}


def _cases(tx: Tx, project_id: int, items: Items) -> list[Case]:
    """Of what is still stored."""
    if items.thread_id is not None:
        return [
            each.case(items.chatbot_role) for each in load_visits(tx, project_id, items.thread_id)
        ]
    runs = load_runs(tx, Selection(project_id=project_id, run_ids=items.run_ids))
    if items.span_id is None:
        return [case_from_run(run) for run in runs]
    return [case_from_span(run, s) for run in runs for s in run.spans if s.span_id == items.span_id]
