"""Batches, runs, views and jobs."""

from dataclasses import dataclass
from datetime import datetime

from typing_extensions import TypedDict

from pentad.model.run import Run
from pentad.model.score import Score
from pentad.server.api.shapes.common import Numbered
from pentad.store.queue.jobs import JobStatus
from pentad.store.queue.state import Wait


class Health(TypedDict):
    status: str


class _Waits(TypedDict):
    waiting: list[Wait]


class _Batch(_Waits):
    batch: str
    n_runs: int
    created_at: datetime
    updated_at: datetime
    pending: int
    failed: dict[str, str]


class BatchRow(_Batch):
    n_tasks: int
    pass_at_1: float | None


class Batches(TypedDict):
    batches: list[BatchRow]


class Batch(_Batch):
    id: str
    notices: list[str]


class Runs(TypedDict):
    runs: list[Run]
    next_cursor: str | None


@dataclass(kw_only=True)
class ScoredRun(Run):
    scores: list[Score]


class Scores(TypedDict):
    scores: list[Score]
    next_cursor: str | None


class RunIds(TypedDict):
    run_ids: list[str]


class Name(TypedDict):
    name: str


class View(Name):
    since: str | None
    until: str | None
    environment: str | None
    where: list[str]
    by: str | None


class Views(TypedDict):
    views: list[View]


class Job(TypedDict):
    id: int
    kind: str
    about: str | None
    status: JobStatus
    attempts: int
    due: datetime | None
    error: str | None
    waiting: str | None


class Jobs(Numbered, _Waits):
    jobs: list[Job]
    totalJobs: int


class Retried(TypedDict):
    retried: int


class Deleted(TypedDict):
    deleted: bool
    runs: int
    inBatches: int
    threads: int
    cachedReplies: int | None


class SweepEstimate(TypedDict):
    matched: int
    judgeCalls: int
    estimate: str


class Sweep(TypedDict):
    id: str
    inRange: int


class SweepProgress(_Waits):
    jobsLeft: int
    jobsFailed: int
