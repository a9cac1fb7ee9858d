"""Which stored runs are meant."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

DEFAULT_PROJECT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Runs of one project that meet every condition given."""

    project_id: int = DEFAULT_PROJECT
    batch: str | None = None
    production: bool = False  # only runs that are in no batch
    run_ids: Sequence[str] | None = None
    task_id: str | None = None
    environment: str | None = None
    thread_id: str | None = None
    user_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive
