"""Check alerts and send their messages, inside a server or a worker.

It stands apart from the job queue, whose standstill it must be able to report.
"""

import logging
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial

from pentad.alerts.deliver import deliver
from pentad.model.errors import PentadError
from pentad.model.settings import USUAL_ADDRESS
from pentad.store.projects.alerts import Message, due_alerts, next_messages
from pentad.workspace import Workspace

log = logging.getLogger("pentad.alerts")

POLL_SECONDS = 1.0
_GRACE_SECONDS = 2.0


class Watcher:
    """Works for every project of the workspace's store, from `start` until `stop`."""

    def __init__(self, workspace: Workspace) -> None:
        self.own_address = USUAL_ADDRESS  # for links, unless the settings have a better one
        self._workspace = workspace
        self._stopping = threading.Event()
        self._loops: list[threading.Thread] = []
        self._senders: dict[str, threading.Thread] = {}  # by channel, so that none holds up another

    def start(self) -> None:
        self._loops = [_started(partial(self._repeat, step)) for step in (self._check, self._send)]

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._loops:
            thread.join(_GRACE_SECONDS)
        for thread in list(self._senders.values()):
            thread.join(_GRACE_SECONDS)

    def _repeat(self, step: Callable[[], None]) -> None:
        pause = min(POLL_SECONDS, self._workspace.settings.alerts.check_seconds)
        while not self._stopping.wait(pause):
            _survived(step)

    def _check(self) -> None:
        with self._workspace.store.read() as tx:
            due = due_alerts(tx)
        if due:
            from pentad.alerts.check import check_due  # a server with no alert loads no statistics

            for _ in check_due(self._workspace, due):
                if self._stopping.is_set():
                    return

    def _send(self) -> None:
        with self._workspace.store.read() as tx:
            owed = next_messages(tx, None)
        self._senders = {name: each for name, each in self._senders.items() if each.is_alive()}
        for name in {message.channel for message in owed} - self._senders.keys():
            sending = partial(self._deliver, [each for each in owed if each.channel == name])
            self._senders[name] = _started(partial(_survived, sending))

    def _deliver(self, messages: list[Message]) -> None:
        for message in messages:
            if self._stopping.is_set():
                return
            if went := deliver(self._workspace, message, self.own_address):
                level = logging.WARNING if went["error"] else logging.INFO
                about = went["alert"], went["event"], went["channel"], went["error"] or "Sent."
                log.log(level, "Alert %s %s. To %s: %s", *about)


def _started(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=copy_context().run, args=(work,), name="alerts", daemon=True)
    thread.start()
    return thread


def _survived(step: Callable[[], None]) -> None:
    try:
        step()
    except PentadError as error:  # the job queue reports a store that is away
        log.debug("Alerts wait for the store: %s", error)
    except Exception:
        log.exception("Alerts could not be checked or sent.")
