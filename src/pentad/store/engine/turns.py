"""How many threads may write at once, and how many may wait to."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pentad.model.errors import BusyError

# While no write gets through. A server's 40 threads serve its reads too.
MOST_WAITING = 16
STUCK_SECONDS = 2.0


class Turns:
    """Threads queue here in turn, which SQLite's own polling for its lock does not promise."""

    def __init__(self, at_once: int) -> None:
        # A lock wakes its waiters in order, where a semaphore lets a newcomer in first.
        self._places = threading.Lock() if at_once == 1 else threading.Semaphore(at_once)
        self._waiting: set[int] = set()
        self._moved_at = 0.0

    @contextmanager
    def one(self, name: str, wait: float) -> Iterator[None]:
        if not self._places.acquire(blocking=False) and not self._wait(wait):
            raise BusyError(f"{name} is busy with another write. Try again.")
        try:
            yield
            self._moved_at = time.monotonic()
        finally:
            self._places.release()

    def _wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        if not self._waiting:
            self._moved_at = time.monotonic()
        self._waiting.add(threading.get_ident())
        try:
            while (left := deadline - time.monotonic()) > 0:
                is_stuck = time.monotonic() - self._moved_at >= STUCK_SECONDS
                if is_stuck and len(self._waiting) > MOST_WAITING:
                    break
                if self._places.acquire(timeout=min(left, STUCK_SECONDS)):
                    return True
            return False
        finally:
            self._waiting.discard(threading.get_ident())
