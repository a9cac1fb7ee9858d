"""The process that settles a server's backlog on another core, and the thread that keeps it alive.

It is started by the first arrival, and ends with its server, however that ends.
"""

import gc
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pentad.ingest.memory import collect_seldom, keep_one_heap
from pentad.ingest.waiting import caught_up
from pentad.model.errors import PentadError
from pentad.model.settings import MIB
from pentad.store.engine.store import Store
from pentad.store.runs import arrivals
from pentad.store.runs.erasure import empty_log
from pentad.workspace import Workspace

log = logging.getLogger("pentad.intake")

POLL_SECONDS = 0.1  # what arrives meanwhile shares a commit
WATCH_SECONDS = 0.25
PAUSE_AFTER_ERROR_SECONDS = 1.0
FEW_SPANS = 5000  # for a spare to leave alone
SPARE_STAYS_SECONDS = 30.0
LOG_CHECK_SECONDS, LONGEST_LOG = 5.0, 256 * MIB
MOST_DEATHS = 3  # with the same rows first in line
_START = "from pentad.ingest.settler import work; work()"


class Settler:
    """A `spare` one starts once the backlog is half full, and works from its other end."""

    def __init__(self, workspace: Workspace, *, spare: bool = False) -> None:
        self._workspace, self._is_spare = workspace, spare
        self._process: subprocess.Popen[bytes] | None = None
        self._died_at: list[arrivals.Portion] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="settler", daemon=True)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        """Settles what is left, so that a store at rest shows everything to any SQL client."""
        self._stopping.set()
        self._watcher.join()
        if self._process:
            with self._process:
                self._process.kill()
        with suppress(PentadError):
            with self._workspace.store.read() as tx:
                project_ids = arrivals.projects_waiting(tx)
            for project_id in project_ids:
                caught_up(replace(self._workspace, project_id=project_id))

    def _watch(self) -> None:
        while not self._stopping.wait(WATCH_SECONDS):
            if self._process is None or self._process.poll() is not None:
                try:
                    self._start_if_needed()
                except (PentadError, OSError) as error:
                    log.warning("Cannot start settling spans: %s", error)
                    self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)

    def _start_if_needed(self) -> None:
        with self._workspace.store.read() as tx:
            due = arrivals.portions(tx, 1)
            most = self._workspace.settings.server.backlog_spans
            if not due or (self._is_spare and arrivals.backlog(tx) <= max(most / 2, FEW_SPANS)):
                return
        if self._is_spare and self._process:
            self._process.communicate()
        elif dead := self._process:
            with dead:
                log.warning("The settler ended with status %s, and is restarted.", dead.returncode)
            self._process = None
            self._died_at = [first for first in self._died_at if first == due[0]] + [due[0]]
        if len(self._died_at) >= MOST_DEATHS:
            from pentad.ingest.settle import set_aside_first

            set_aside_first(self._workspace)
            self._died_at = []
        # In a group of its own, Ctrl-C reaches it only through the server.
        command = [sys.executable, "-P", "-c", _START]
        self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, process_group=0)
        assert self._process.stdin
        store = self._workspace.store
        location = str(store.path) if store.is_sqlite else store.location
        pickle.dump((location, self._workspace.settings, self._is_spare), self._process.stdin)


def work() -> None:
    """The process itself. Its standard input brings its settings, and closes with the server."""
    location, settings, is_spare = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_server, daemon=True).start()
    keep_one_heap()
    gc.disable()
    from pentad.ingest.settle import SPANS_PER_COMMIT, settle_some
    from pentad.text.log import log_to_stderr

    log_to_stderr(os.environ.get("PENTAD_API_KEY"))
    collect_seldom()
    workspace, needed_at, shortened_at = None, time.monotonic(), 0.0
    while not is_spare or time.monotonic() < needed_at + SPARE_STAYS_SECONDS:
        try:
            workspace = workspace or Workspace(Store(location), settings)
            if is_spare and _backlog(workspace) < FEW_SPANS:
                time.sleep(POLL_SECONDS)
                continue
            settled, needed_at = settle_some(workspace, backwards=is_spare), time.monotonic()
            if settled < SPANS_PER_COMMIT // 2 and not _is_more_due(workspace):
                time.sleep(POLL_SECONDS)
            elif not is_spare and needed_at > shortened_at + LOG_CHECK_SECONDS:
                _shorten_log(workspace.store)
                shortened_at = time.monotonic()
        except PentadError as error:
            log.warning("Spans wait to be settled: %s", error)
            time.sleep(PAUSE_AFTER_ERROR_SECONDS)
    os._exit(0)


def _shorten_log(store: Store) -> None:
    """SQLite starts its log over only in a pause between writers, and under load there is none."""
    with suppress(OSError):
        if store.is_sqlite and Path(f"{store.path}-wal").stat().st_size > LONGEST_LOG:
            empty_log(store)


def _backlog(workspace: Workspace) -> int:
    with workspace.store.read() as tx:
        return arrivals.backlog(tx)


def _is_more_due(workspace: Workspace) -> bool:
    """Many projects may each have a little."""
    with workspace.store.read() as tx:
        return len(arrivals.portions(tx, sys.maxsize)) > 1


def _end_with_server() -> None:
    sys.stdin.buffer.read()
    os._exit(0)
