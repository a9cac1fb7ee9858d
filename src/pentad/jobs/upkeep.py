"""Keep the store up, inside a server or a worker: partitions, retention, search and rollups.

Any number of processes may try at once. One does each part, and the others pass.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from contextvars import copy_context
from datetime import datetime, timedelta

from pentad import deletion
from pentad.ingest.child import Child, Receive
from pentad.ingest.memory import give_back_free_memory
from pentad.model.errors import PentadError
from pentad.store.engine.store import Store
from pentad.store.rollups.kept import due_projects
from pentad.store.runs import arrivals, partitions, search
from pentad.store.runs.presence import alone
from pentad.store.schema.columns import now
from pentad.workspace import Workspace

log = logging.getLogger("pentad.upkeep")

ROUND_SECONDS, INDEX_SECONDS, TRIM_SECONDS = 60.0, 2.0, 10.0
# A day's partition is left a moment after midnight, so its last traces are of the next day.
DAY_ENDS = timedelta(minutes=10)
BEHIND_SECONDS = 0.5  # while spans wait longer to be settled, indexing and rollups give way
_ROUNDS_BEFORE_WARNING = 30
_GRACE_SECONDS, _WATCH_SECONDS = 2.0, 0.2


def kept_since(days: int, time: datetime) -> datetime:
    """Traces go a whole UTC day at a time, so that the day's partition can."""
    day = time - timedelta(days) - DAY_ENDS
    return day.replace(hour=0, minute=0, second=0, microsecond=0) + DAY_ENDS


class Upkeep:
    """Works for every project of the workspace's store, from `start` until `stop`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._expired_before: datetime | None = None

    def start(self) -> None:
        steps = {self.expire: ROUND_SECONDS, self.roll_up: ROUND_SECONDS}
        steps[give_back_free_memory] = TRIM_SECONDS
        if not self._store.is_sqlite:
            steps |= {self.keep_ahead: ROUND_SECONDS, self.index: INDEX_SECONDS}
        for step in steps.items():
            arguments = (self._repeat, *step)
            thread = threading.Thread(target=copy_context().run, args=arguments, daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_GRACE_SECONDS)

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        failures = 0
        while not self._stopping.is_set():
            try:
                step()
                failures = 0
            except PentadError as error:  # a lock or an outage, unless it lasts
                failures += 1
                level = logging.WARNING if failures == _ROUNDS_BEFORE_WARNING else logging.DEBUG
                log.log(level, "The store's upkeep (%s) keeps failing: %s", step.__name__, error)
            except Exception:
                log.exception("The store's upkeep (%s) failed.", step.__name__)
            self._stopping.wait(seconds - time.time() % seconds)  # so, also at midnight

    def keep_ahead(self) -> None:
        partitions.keep_ahead(self._store, now().date())

    def expire(self) -> None:
        days = self._workspace.settings.retention.days
        before = None if days is None else kept_since(days, now())
        due = None if before == self._expired_before else before
        count = deletion.expire(self._workspace, due, self._stopping)
        if count is not None:
            self._expired_before = before
        if count:
            log.info("Traces that were deleted for their age: %d.", count)

    def index(self) -> None:
        while not self._stopping.is_set():
            with self._store.write() as tx:
                if arrivals.is_behind(tx, BEHIND_SECONDS) or not search.index_some(tx):
                    return

    def roll_up(self) -> None:
        """In a process of its own, which gives way to others and takes its memory with it."""
        with self._store.read() as tx:
            due = [] if arrivals.is_behind(tx, BEHIND_SECONDS) else due_projects(tx)
        if due:
            child = Child(f"{__name__}:roll_up_projects")
            child.send((self._store.full_location, due))
            while child.is_alive and not self._stopping.wait(_WATCH_SECONDS):
                pass
            child.end()


def roll_up_projects(receive: Receive) -> None:
    from pentad.board.rollups.days import roll_up

    os.nice(10)
    location, project_ids = receive()
    with (
        suppress(PentadError),
        closing(Store(location)) as store,
        alone(store, "rollups") as is_alone,
    ):
        for project_id in project_ids if is_alone else ():
            roll_up(store, project_id)
