"""A Python process that works for this one, and ends with it, however this one ends."""

import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pentad.ingest.memory import loading
from pentad.text.log import log_to_stderr

Receive = Callable[[], Any]  # waits for the next value that the parent has sent


class Child:
    def __init__(self, main: str, **popen: Any) -> None:
        """`main` is the MODULE:NAME of a function that takes a `Receive`."""
        command = [sys.executable, "-P", "-m", __name__, main]
        # In a group of its own, Ctrl-C reaches it only through its parent.
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            command, stdin=subprocess.PIPE, process_group=0, **popen
        )

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def send(self, value: object) -> None:
        """To one that has died, it is lost."""
        assert self.process.stdin
        with suppress(BrokenPipeError):
            pickle.dump(value, self.process.stdin)
            self.process.stdin.flush()

    def end(self) -> int:
        """Returns its exit status."""
        with suppress(OSError), self.process:
            self.process.kill()
        return self.process.wait()


def _listen(received: queue.SimpleQueue[Any]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            received.put(pickle.load(sys.stdin.buffer))
    os._exit(0)  # the parent is gone


def _run(name: str) -> None:
    with loading():
        main = pkgutil.resolve_name(name)
    log_to_stderr()
    received: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(received,), daemon=True).start()
    main(received.get)
    os._exit(0)


if __name__ == "__main__":
    _run(sys.argv[1])
