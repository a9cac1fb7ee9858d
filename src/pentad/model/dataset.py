"""A dataset is a named list of goldens. A golden is a task: a run that needs no output."""

from dataclasses import dataclass
from datetime import datetime

from pentad.model.run import Run

# What a run knows of its task, and so what a task lends to the runs that attempt it.
TASK_FIELDS = (
    *("input", "level", "hops", "expected", "grader", "database"),
    *("sources", "gold_source_ids", "facts", "needs_search"),
    *("context", "expected_tools", "scenario", "expected_outcome", "chatbot_role"),
)
GOLDEN_FIELDS = (
    *("task_id", *TASK_FIELDS, "user_description", "turns", "name", "tags", "metadata"),
    *("output", "tools_called", "cost_usd", "input_tokens", "output_tokens"),
)


@dataclass(frozen=True, slots=True)
class Dataset:
    id: str
    alias: str
    multi_turn: bool
    created_at: datetime
    latest: int  # the number of its latest version; 0 while it has none
    project_id: int
    change_id: str | None = None  # of the change that it was found for; it is undone as a whole


@dataclass(frozen=True, slots=True)
class DatasetChange:
    id: str
    alias: str
    created_at: datetime
    undone: bool
    # How many goldens were added, updated or removed, and whether it was created, versioned or
    # deleted.
    did: dict[str, int]


@dataclass(frozen=True, slots=True)
class DatasetSummary:
    """Counts are of the latest version."""

    id: str
    alias: str
    multi_turn: bool
    version: str | None
    n_goldens: int
    n_queued: int
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Version:
    id: str
    version: str
    created_at: datetime


@dataclass(slots=True)
class Golden:
    task: Run  # only its GOLDEN_FIELDS are kept
    finalized: bool = True  # or else it waits for review, and is no task yet
    id: str | None = None


def is_conversation(task: Run) -> bool:
    return task.input is None and (task.scenario is not None or bool(task.turns))
