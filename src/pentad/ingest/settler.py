"""The thread that keeps a server's backlog worked off, by the processes of `settler_loops.py`.

The first arrival starts a settler. A spare joins it once the backlog is half full.
"""

import logging
import threading
from contextlib import suppress
from dataclasses import replace

from pentad.ingest.child import Child
from pentad.ingest.waiting import caught_up
from pentad.model.errors import PentadError
from pentad.store.runs import arrivals
from pentad.workspace import Workspace

log = logging.getLogger("pentad.intake")

WATCH_SECONDS = 0.25
PAUSE_AFTER_ERROR_SECONDS = 1.0
FEW_SPANS = 5000  # for a spare to leave alone
MOST_DEATHS = 3  # with the same rows first in line


class Settlers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._first: Child | None = None
        self._spare: Child | None = None
        self._died_at: list[arrivals.Portion] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="settlers", daemon=True)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        """Settles what is left, so that a store at rest shows everything to any SQL client."""
        self._stopping.set()
        self._watcher.join()
        for child in filter(None, (self._first, self._spare)):
            child.end()
        with suppress(PentadError):
            with self._workspace.store.read() as tx:
                project_ids = arrivals.projects_waiting(tx)
            for project_id in project_ids:
                caught_up(replace(self._workspace, project_id=project_id))

    def _watch(self) -> None:
        while not self._stopping.wait(WATCH_SECONDS):
            try:
                self._start_if_needed()
            except (PentadError, OSError) as error:
                log.warning("Cannot start settling spans: %s", error)
                self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)

    def _start_if_needed(self) -> None:
        has_first, has_spare = (each and each.is_alive for each in (self._first, self._spare))
        if has_first and has_spare:
            return
        half_full = max(self._workspace.settings.server.backlog_spans / 2, FEW_SPANS)
        with self._workspace.store.read() as tx:
            wants_spare = not has_spare and arrivals.backlog(tx) > half_full
            due = arrivals.portions(tx, 1) if wants_spare or not has_first else []
        if due and wants_spare:
            if self._spare:
                self._spare.end()
            self._spare = self._started("settle_as_spare")
        if due and not has_first:
            self._restart(due[0])

    def _restart(self, next_in_line: arrivals.Portion) -> None:
        if self._first:
            log.warning("The settler ended with status %s, and is restarted.", self._first.end())
            self._first = None
            self._died_at = [each for each in self._died_at if each == next_in_line]
            self._died_at.append(next_in_line)
        if len(self._died_at) >= MOST_DEATHS:
            from pentad.ingest.settle import set_aside_first

            set_aside_first(self._workspace)
            self._died_at = []
        self._first = self._started("settle_in_order")

    def _started(self, loop: str) -> Child:
        child = Child(f"pentad.ingest.settler_loops:{loop}")
        child.send((self._workspace.store.full_location, self._workspace.settings))
        return child
