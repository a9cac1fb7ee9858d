"""One thread that runs many callers' writes under one commit, since the sync is what costs."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import sqlalchemy as sa

from pentad.model.errors import BusyError

T = TypeVar("T")
Request = tuple[Callable[[sa.Connection], Any], Future[Any]]

MOST_WAITING = 2000
MOST_PER_COMMIT = 64


class SharedWriter:
    def __init__(self, transaction: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        self._transaction = transaction
        self._waiting: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def submit(self, work: Callable[[sa.Connection], T]) -> Future[T]:
        """The future is done once the work is committed. A failure undoes that work alone."""
        if self._waiting.qsize() >= MOST_WAITING:
            raise BusyError("Too many writes are waiting. Try again shortly.")
        future: Future[T] = Future()
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._drain, name="writer", daemon=True)
                self._thread.start()
            self._waiting.put((work, future))
        return future

    def close(self) -> None:
        with self._starting:
            if self._thread is not None:
                self._waiting.put(None)
                self._thread.join()
                self._thread = None

    def _drain(self) -> None:
        while True:
            group = [self._waiting.get()]
            while len(group) < MOST_PER_COMMIT and not self._waiting.empty():
                group.append(self._waiting.get())
            self._commit([r for r in group if r and r[1].set_running_or_notify_cancel()])
            if group[-1] is None:
                return

    def _commit(self, group: list[Request]) -> None:
        if not group:
            return
        done: list[tuple[Future[Any], Any]] = []
        try:
            with self._transaction() as tx:
                for work, future in group:
                    try:
                        with tx.begin_nested():
                            done.append((future, work(tx)))
                    except sa.exc.OperationalError:
                        raise  # a full disk, say, which ends the whole transaction
                    except Exception as error:
                        future.set_exception(error)
        except Exception as error:
            for _, future in group:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, result in done:
                future.set_result(result)
