"""Apply a collection to stored traces, spans or threads. Sample rates are ignored."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from pentad.judge_calls.estimate import CostEstimate, Question, estimate
from pentad.judge_calls.waiting import Waiting
from pentad.judges.judge import JudgeBusyError
from pentad.metric_collections.plan import plan, steps_regardless
from pentad.model.collection import Collection
from pentad.model.errors import InputError, TooLargeError
from pentad.model.filter import Filter, equal
from pentad.model.progress import Progress
from pentad.model.rule import NOUNS
from pentad.model.score import Target
from pentad.model.selection import Selection
from pentad.production.filters import checked_filter
from pentad.production.owed import owed_to, score_wanted
from pentad.production.rules import check_span_type
from pentad.production.wanted import Item, Wanted, cases_of, items_in
from pentad.scoring.keep import Owed, ScoreCounts, keep_scored
from pentad.scoring.on_demand import RUNS_PER_JOB, check_fit
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.queue.jobs import BULK_KIND, NewJob, enqueue
from pentad.store.runs.ids import ids_in, matching
from pentad.store.runs.records import load_runs
from pentad.store.runs.visits import load_visits
from pentad.workspace import Workspace

MOST_PER_REQUEST = 200_000  # all of its jobs are written in one transaction
_IDS_A_PAGE = 100
_IN_A_JOB = ("target", "span_type", "filters", "overwrite")


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """A thread's visit is in the range if one of its traces is, and is then scored whole."""

    collection: Collection
    target: Target = "run"
    span_type: str | None = None
    filters: Filter | None = None
    overwrite: bool = False
    environment: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def covers(self, time: datetime) -> bool:
        return not ((self.since and time < self.since) or (self.until and time >= self.until))


def queue_sweep(workspace: Workspace, sweep: Sweep) -> tuple[str, int]:
    """Leave it to the workers. Returns an id for its jobs, and how many traces or threads are in
    the range; the filters are applied by the jobs.
    """
    sweep, ids = _candidates(workspace, sweep, MOST_PER_REQUEST + 1)
    if len(ids) > MOST_PER_REQUEST:
        raise TooLargeError(
            f"One request can cover {MOST_PER_REQUEST:,} traces or threads. "
            "Give a shorter range, or use `pentad score`."
        )
    sweep_id = str(uuid.uuid4())
    asked = {name: getattr(sweep, name) for name in _IN_A_JOB}
    asked["range"] = [end and end.isoformat() for end in (sweep.since, sweep.until)]
    asked["collection"] = sweep.collection.to_json()
    jobs = [
        NewJob(BULK_KIND, f"{sweep_id} {n:06}", asked | {"ids": part}, batch_id=sweep_id)
        for n, part in enumerate(chunks(ids, RUNS_PER_JOB))
    ]
    with workspace.store.write() as tx:
        enqueue(tx, workspace.project_id, jobs)
    return sweep_id, len(ids)


async def score_part(workspace: Workspace, payload: dict[str, Any], waiting: Waiting) -> None:
    """One job's part of a sweep."""
    collection = Collection.from_json(payload["collection"], "The job's collection")
    since, until = (end and datetime.fromisoformat(end) for end in payload.get("range", [None] * 2))
    asked = {name: payload[name] for name in _IN_A_JOB}
    asked["filters"] = Filter.stored(asked["filters"])
    sweep = Sweep(collection=collection, since=since, until=until, **asked)
    choose = partial(_wanted, workspace.project_id, sweep, payload["ids"])
    await score_wanted(workspace, choose, waiting)


async def run_sweep(workspace: Workspace, sweep: Sweep) -> ScoreCounts:
    """Here and now, saving as it goes. Running it again takes up what is left."""
    sweep, ids = await asyncio.to_thread(_candidates, workspace, sweep)
    steps = await asyncio.to_thread(steps_regardless, workspace, sweep.collection)
    quiet, waiting = replace(workspace, progress=Progress()), Waiting()

    async def pages() -> AsyncIterator[list[Owed]]:
        for part in chunks(ids, _IDS_A_PAGE):
            if waiting.error:
                return
            yield await owed_to(quiet, partial(_wanted, workspace.project_id, sweep, part), waiting)
            advance(len(part))

    with workspace.progress.task("Scoring", len(ids)) as advance:
        counts = await keep_scored(workspace, pages(), steps, waiting)
    if waiting.error:
        raise JudgeBusyError(f"{waiting.error} Run this again later: what is scored is kept.")
    return counts


def estimate_sweep(workspace: Workspace, sweep: Sweep) -> tuple[int, CostEstimate]:
    """How many items match, and what it would cost if none had a score yet."""
    sweep, ids = _candidates(workspace, sweep)
    judged = [step for step in plan(workspace, sweep.collection)[1] if step.judge]
    matched = 0

    def questions() -> Iterator[Question]:
        nonlocal matched
        for part in chunks(ids, _IDS_A_PAGE):
            with workspace.store.read() as tx:
                wanted = _wanted(workspace.project_id, sweep, part, tx)
            matched += len(wanted)
            for case in cases_of(wanted) if judged else ():
                yield from (asked for step in judged for asked in step.questions(case))

    expected = estimate(questions())
    return matched, expected


def _candidates(
    workspace: Workspace, sweep: Sweep, most: int | None = None
) -> tuple[Sweep, list[str]]:
    check_fit(sweep.collection, f"a {NOUNS[sweep.target]}", multi_turn=sweep.target == "thread")
    check_span_type(sweep.span_type, sweep.target)
    if sweep.since and sweep.until and sweep.since >= sweep.until:
        raise InputError("The range's start must come before its end.")
    sweep = replace(sweep, filters=checked_filter(sweep.filters, sweep.target))
    in_range = replace(workspace.traces, since=sweep.since, until=sweep.until)
    selection = in_range.where(equal({"Environment": sweep.environment}))
    with workspace.store.read() as tx:
        return sweep, ids_in(tx, selection, threads=sweep.target == "thread", most=most)


def _wanted(project_id: int, sweep: Sweep, ids: Sequence[str], tx: Tx) -> list[Wanted]:
    traces = Selection(project_id=project_id, production=True)
    chosen = traces.where(sweep.filters, equal({"Span Type": sweep.span_type}))
    met = matching(tx, chosen, sweep.target, ids)
    collection = replace(sweep.collection, metrics=sweep.collection.active)
    wanted = partial(Wanted, sweep.target, collection=collection, overwrite=sweep.overwrite)
    if sweep.target != "thread":
        runs = load_runs(tx, replace(traces, run_ids=sorted({run_id for run_id, _ in met})))
        items = (item for run in runs for item in items_in(run, sweep.target))
        return [wanted(item) for item in items if item.key in met]
    threads = (load_visits(tx, project_id, id_) for id_ in ids if (id_, None) in met)
    return [
        wanted(Item(visit.runs[0]), visit=visit)
        for visits in threads
        for visit in visits
        if any(map(sweep.covers, visit.times))
    ]
