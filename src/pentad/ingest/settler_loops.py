"""What the processes that `settler.py` starts do."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pentad.ingest.child import Receive
from pentad.ingest.memory import keep_one_heap
from pentad.ingest.settle import SPANS_PER_COMMIT, settle_some
from pentad.ingest.settler import FEW_SPANS, PAUSE_AFTER_ERROR_SECONDS, log
from pentad.model.errors import PentadError
from pentad.model.settings import MIB
from pentad.store.engine.sqlite import log_of
from pentad.store.engine.store import Store
from pentad.store.runs import arrivals
from pentad.workspace import Workspace

POLL_SECONDS = 0.1  # what arrives meanwhile shares a commit
SPARE_STAYS_SECONDS = 30.0
LOG_CHECK_SECONDS, LONGEST_LOG = 5.0, 256 * MIB


def settle_in_order(receive: Receive) -> None:
    workspace, shortened_at = _opened(receive), 0.0
    while True:
        with _sitting_out_errors():
            if _settle(workspace) and time.monotonic() > shortened_at + LOG_CHECK_SECONDS:
                _shorten_log(workspace.store)
                shortened_at = time.monotonic()


def settle_as_spare(receive: Receive) -> None:
    """From the backlog's other end, until it has been short for a while."""
    workspace, needed_at = _opened(receive), time.monotonic()
    while time.monotonic() < needed_at + SPARE_STAYS_SECONDS:
        with _sitting_out_errors():
            with workspace.store.read() as tx:
                is_needed = arrivals.backlog(tx) >= FEW_SPANS
            if is_needed:
                _settle(workspace, backwards=True)
                needed_at = time.monotonic()
            else:
                time.sleep(POLL_SECONDS)


def _opened(receive: Receive) -> Workspace:
    keep_one_heap()
    location, settings = receive()
    while True:
        with _sitting_out_errors():
            return Workspace(Store(location), settings)


@contextmanager
def _sitting_out_errors() -> Iterator[None]:
    try:
        yield
    except PentadError as error:
        log.warning("Spans wait to be settled: %s", error)
        time.sleep(PAUSE_AFTER_ERROR_SECONDS)


def _settle(workspace: Workspace, *, backwards: bool = False) -> bool:
    """One commit's worth, and a pause unless it is under load. Returns whether it is."""
    if settle_some(workspace, backwards=backwards) >= SPANS_PER_COMMIT // 2:
        return True
    with workspace.store.read() as tx:
        if len(arrivals.portions(tx, sys.maxsize)) > 1:  # many projects may each have a little
            return True
    time.sleep(POLL_SECONDS)
    return False


def _shorten_log(store: Store) -> None:
    """SQLite starts its log over only in a pause between writers, and under load there is none."""
    with suppress(OSError):
        if store.is_sqlite and log_of(store.path).stat().st_size > LONGEST_LOG:
            store.empty_log()
