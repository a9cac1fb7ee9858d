"""Send finished runs from a thread, so that no store's trouble is the application's."""

import atexit
import concurrent.futures.thread  # noqa: F401  (it cannot be imported once the exit has begun)
import logging
import os
import threading
from collections import deque
from weakref import WeakSet

from pentad.formats.otlp.raw import RawSpan
from pentad.formats.settings_file import load_settings
from pentad.integrations.tracing.collector import Scope
from pentad.integrations.tracing.destinations import Destination, Finished, LocalStore, Server
from pentad.model.errors import BusyError
from pentad.text.masking import mask

MOST_WAITING = 10_000  # runs; past that the oldest are dropped
RUNS_AT_ONCE = 100
EXIT_SECONDS = 10.0  # without any progress
_GATHER_SECONDS = 0.2
_LONGEST_PAUSE = 30.0


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[Finished] = deque()
        self._unfinished: WeakSet[Scope] = WeakSet()
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._in_hand = self._failures = self._sent = 0
        self._complained = self._closed = False
        self._destination: Destination | None = None
        try:
            self._destination = _destination()
        except Exception as error:
            self._complain(error)
        else:
            threading.Thread(target=self._work, name="pentad traces", daemon=True).start()

    def expect(self, scope: Scope) -> None:
        scope.on_late_span = lambda span: self._send_late(scope, span)
        with self._changed:
            self._unfinished.add(scope)

    def send(self, scope: Scope, *, keep: bool = True, **fields: object) -> None:
        scope.is_over = True
        with self._changed:
            self._unfinished.discard(scope)
        if keep and scope.recording:
            self._put(Finished(scope.trace_id, scope.recording, fields))
        else:
            scope.on_late_span = lambda span: None

    def flush(self, timeout: float) -> bool:
        """Gives up at the first failure, or after `timeout` with nothing sent."""
        with self._changed:
            failures = self._failures
            while (self._waiting or self._in_hand) and self._failures == failures:
                self._hurry.set()
                self._changed.notify_all()
                sent = self._sent
                if not self._changed.wait_for(
                    lambda: self._sent != sent or self._failures != failures,  # noqa: B023
                    timeout,
                ):
                    self._complain(BusyError("It does not answer."))
                    return False
            return self._destination is not None and self._failures == failures

    def close(self) -> None:
        """Runs that are still going are sent as far as they got."""
        with self._changed:
            unfinished = list(self._unfinished)
        for scope in unfinished:
            self.send(scope)
        self.flush(EXIT_SECONDS)
        with self._changed:
            self._closed = True
            self._hurry.set()
            self._changed.notify_all()

    def _send_late(self, scope: Scope, span: RawSpan) -> None:
        if Finished(scope.trace_id, scope.recording).is_only_spans:
            self._put(Finished(scope.trace_id, [span]))

    def _put(self, finished: Finished) -> None:
        with self._changed:
            if self._destination is None:
                return
            if len(self._waiting) >= MOST_WAITING:
                self._waiting.popleft()
                self._complain(BusyError("Runs end faster than it takes them."))
            self._waiting.append(finished)
            self._changed.notify_all()

    def _work(self) -> None:
        assert self._destination is not None
        pause = _GATHER_SECONDS
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
            self._hurry.wait(pause)
            self._hurry.clear()
            if self._closed:
                self._destination.close()
                return
            if self._send_some(self._destination):
                pause = 0.0 if self._waiting else _GATHER_SECONDS
            else:
                pause = min(2 * pause + _GATHER_SECONDS, _LONGEST_PAUSE)

    def _send_some(self, destination: Destination) -> bool:
        with self._changed:
            some = [self._waiting.popleft() for _ in range(min(len(self._waiting), RUNS_AT_ONCE))]
            self._in_hand = len(some)
        failure = None
        try:
            destination.deliver(some)
        except Exception as error:
            failure = error
            self._complain(error)
        with self._changed:
            if isinstance(failure, BusyError):  # anything else would fail again
                self._waiting.extendleft(reversed(some))
            self._in_hand = 0
            self._failures += failure is not None
            self._sent += failure is None
            self._changed.notify_all()
        return not isinstance(failure, BusyError)

    def _complain(self, error: Exception) -> None:
        if not self._complained:
            self._complained = True
            where = f" to {self._destination.name}" if self._destination else ""
            logging.getLogger("pentad").warning(
                mask(
                    f"pentad cannot write traces{where}. {error} The application goes on, and "
                    "traces may be lost. This is said once."
                )
            )


def _destination() -> Destination:
    """Settled now, since the application may change its folder later."""
    if url := os.environ.get("PENTAD_SERVER"):
        return Server(url, os.environ.get("PENTAD_API_KEY"))
    return LocalStore(load_settings().anchored())


_outbox: Outbox | None = None
_lock = threading.Lock()


def outbox() -> Outbox:
    global _outbox
    with _lock:
        _outbox = _outbox or Outbox()
        return _outbox


def flush(timeout: float) -> bool:
    return _outbox is None or _outbox.flush(timeout)


@atexit.register
def close() -> None:
    global _outbox
    if _outbox is not None:
        _outbox.close()
        _outbox = None


def _forget() -> None:
    """A forked child has no sending thread, and its parent sends what was waiting."""
    global _outbox, _lock
    _outbox, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
