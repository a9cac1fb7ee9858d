"""The one place where many callers' writes go under one commit, since the sync is what costs."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from pentad.model.errors import BusyError

MOST_WAITING = 2000
MOST_PER_COMMIT = 400  # a commit keeps others waiting
_MOST_THREADS = 20


@dataclass(slots=True, eq=False)
class Write:
    """Writes of one `kind` share a call of `work` too, which is given the items of them all."""

    kind: Hashable
    work: Callable[[list[Any], sa.Connection], Any]
    items: Sequence[Any] = ()
    committed: Future[Any] = field(default_factory=Future)  # with what `work` returned
    context: Context = field(default_factory=copy_context)  # which says how to mask


class SharedWriter:
    """What arrives in a lane during one commit goes into its next. Lanes commit side by side."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        self._transaction = transaction
        self._lanes: dict[Hashable, deque[Write]] = {}  # those that a thread is draining
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "writer")

    def submit(self, write: Write, lane: Hashable) -> Future[Any]:
        """The write is made even if its caller leaves: it may hold a reply that was paid for."""
        write.committed.set_running_or_notify_cancel()
        with self._lock:
            if lane not in self._lanes:
                self._threads.submit(self._drain, lane)
            waiting = self._lanes.setdefault(lane, deque())
            if len(waiting) >= MOST_WAITING:
                raise BusyError("Too many writes are waiting. Try again shortly.")
            waiting.append(write)
        return write.committed

    def close(self) -> None:
        """Returns once all that was waiting is written."""
        with self._lock:
            threads, self._threads = self._threads, ThreadPoolExecutor(_MOST_THREADS, "writer")
        threads.shutdown()

    def _drain(self, lane: Hashable) -> None:
        while group := self._next_group(lane):
            try:
                self._commit(group)
            except BusyError as error:
                # Those behind would each wait as long again, past their callers' patience.
                with self._lock:
                    behind, self._lanes[lane] = self._lanes[lane], deque()
                for write in (*group, *behind):
                    if not write.committed.done():
                        write.committed.set_exception(error)

    def _next_group(self, lane: Hashable) -> list[Write]:
        """Empty once the lane is, which ends it."""
        with self._lock:
            waiting = self._lanes[lane]
            group = [waiting.popleft() for _ in range(min(len(waiting), MOST_PER_COMMIT))]
            if not group:
                del self._lanes[lane]
        return group

    def _commit(self, group: list[Write]) -> None:
        """After a failure each half is tried by itself, so that only the write at fault fails."""
        by_kind: dict[Hashable, list[Write]] = {}
        for write in group:
            by_kind.setdefault(write.kind, []).append(write)
        try:
            with self._transaction() as tx:
                results = {kind: _call(alike, tx) for kind, alike in by_kind.items()}
        except BusyError:
            raise
        except Exception as error:
            if len(group) == 1:
                return group[0].committed.set_exception(error)
            self._commit(group[: len(group) // 2])
            self._commit(group[len(group) // 2 :])
        else:
            for write in group:
                write.committed.set_result(results[write.kind])


def _call(alike: list[Write], tx: sa.Connection) -> Any:
    items = [item for write in alike for item in write.items]
    return alike[0].context.run(alike[0].work, items, tx)
