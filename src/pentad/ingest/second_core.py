"""Prepare the chunks of a large import on two cores: here, and in a process that helps."""

import os
import pickle
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TypeVar

from pentad.ingest.child import Child, Receive
from pentad.text.masking import current_masker, use

T = TypeVar("T")

CHUNKS_ALONE = 5  # fewer are done before a process has started
_AHEAD = 2  # so that the helper never waits for its next chunk
_MOST_HELD = 8


def pickled_results(work: Callable[[T], object], chunks: Iterable[T]) -> Iterator[bytes]:
    """`work` on each chunk, in order. What the helper fails at is done here, and fails here."""
    held: deque[tuple[T | None, Future[bytes]]] = deque()
    helper = None

    def first() -> bytes:
        chunk, result = held.popleft()
        return result.result() if chunk is None or not result.exception() else _pickled(work(chunk))

    with ExitStack() as ending:
        for count, chunk in enumerate(chunks):
            if count == CHUNKS_ALONE and os.name == "posix" and (os.cpu_count() or 1) > 1:
                helper = _Helper(work, ending)
            if helper and helper.is_ready and sum(not r.done() for _, r in held) < _AHEAD:
                held.append((chunk, helper.ask(_pickled(chunk))))
            else:
                held.append((None, done := Future[bytes]()))
                done.set_result(_pickled(work(chunk)))
            while held and (held[0][1].done() or len(held) > _MOST_HELD):
                yield first()
        while held:
            yield first()


class _Helper:
    def __init__(self, work: object, ending: ExitStack) -> None:
        self._thread = ending.enter_context(ThreadPoolExecutor(1, "second core"))
        self._socket, theirs = socket.socketpair()
        ending.enter_context(self._socket)
        with theirs:
            child = Child(f"{__name__}:help_out", pass_fds=[theirs.fileno()])
            ending.callback(child.end)
            child.send(theirs.fileno())
        self._greeting = self.ask(_pickled((work, current_masker())))

    @property
    def is_ready(self) -> bool:
        return self._greeting.done() and not self._greeting.exception()

    def ask(self, message: bytes) -> Future[bytes]:
        return self._thread.submit(self._exchange, message)

    def _exchange(self, message: bytes) -> bytes:
        _send(self._socket, message)
        return _receive(self._socket)


def help_out(receive: Receive) -> None:
    """The helper. Whatever goes wrong, it just ends."""
    with suppress(Exception), socket.socket(fileno=receive()) as asker:
        work, masker = pickle.loads(_receive(asker))
        use(masker)
        _send(asker, b"")
        while True:
            _send(asker, _pickled(work(pickle.loads(_receive(asker)))))


def _pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


# Each is one system call. A pipe takes many, and after each a thread waits for the interpreter.
def _send(to: socket.socket, message: bytes) -> None:
    to.sendall(len(message).to_bytes(8) + message)


def _receive(source: socket.socket) -> bytes:
    header = source.recv(8, socket.MSG_WAITALL)
    message = source.recv(size, socket.MSG_WAITALL) if (size := int.from_bytes(header)) else b""
    if len(header) < 8 or len(message) < size:
        raise EOFError
    return message
