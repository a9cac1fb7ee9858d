"""Run agents' code so that whatever it does costs its own attempt, and no other.

Agents share one event loop, since the clients that they share work on one loop only. That loop
has a thread of its own, and the caller's loop keeps watch. Time in which one attempt holds the
loop is not charged to the others. If it never lets go, the loop is given up, and the others start
again on a new one.
"""

import _thread
import asyncio
import contextvars
import ctypes
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

P = ParamSpec("P")
T = TypeVar("T")

_WATCH_SECONDS = 0.05
_LET_GO_SECONDS = 0.5  # for an attempt that is over to release the loop


@dataclass(frozen=True, slots=True)
class Ending:
    how: Literal["returned", "raised", "timeout", "displaced"]  # displaced: by another's fault
    value: Any = None  # what was returned or raised
    seconds: float = 0.0


class Stopped(BaseException):
    """Raised inside an agent's thread whose time is up."""


@dataclass(eq=False)
class _Call:
    started: float = field(default_factory=time.perf_counter)
    excused: float = 0.0  # seconds in which another call held the loop
    ending: Future[Ending] = field(default_factory=Future)
    task: asyncio.Task[None] | None = None
    is_stopped: bool = False
    threads: set[int] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)  # an ended thread's id is reused

    @property
    def seconds(self) -> float:
        return max(time.perf_counter() - self.started - self.excused, 0.0)

    def end(self, how: Any, value: Any = None) -> None:
        with suppress(InvalidStateError):  # the first ending stands
            self.ending.set_result(Ending(how, value, self.seconds))


_CALL: contextvars.ContextVar[_Call | None] = contextvars.ContextVar("call", default=None)
_given_up = 0


def gave_up() -> int:
    """How many calls this process has given up. Code of theirs may still be running."""
    return _given_up


def _interrupt(thread_id: int) -> None:
    """It takes effect once the thread runs Python again, and so makes no further paid call."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(Stopped))


class _ThreadEach(ThreadPoolExecutor):
    """A pool's threads can all be taken by hung calls, and are waited for at exit."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        context, call = contextvars.copy_context(), _CALL.get() or _Call()
        is_cleaning_up = bool(call.task and call.task.cancelling())

        def work() -> None:
            with suppress(Stopped):
                try:
                    with call.lock:
                        if call.is_stopped and not is_cleaning_up:  # nobody would interrupt it
                            future.cancel()
                        call.threads.add(threading.get_ident())
                    if future.set_running_or_notify_cancel():
                        future.set_result(context.run(fn, *args, **kwargs))
                except StopIteration as error:  # which no coroutine can receive
                    future.set_exception(RuntimeError(repr(error)))
                except BaseException as error:
                    future.set_exception(error)
                finally:
                    with call.lock:
                        call.threads.discard(threading.get_ident())

        # Thread.start would hold up the loop until the system has scheduled the thread.
        _thread.start_new_thread(work, ())
        return future


class _AgentLoop:
    def __init__(self) -> None:
        self.calls: set[_Call] = set()
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(_ThreadEach())
        self.loop.set_task_factory(self._owned_task)  # type: ignore[arg-type]
        self.loop.set_exception_handler(lambda _, told: logging.getLogger("pentad").debug(told))
        self._owners: WeakKeyDictionary[asyncio.Future[Any], _Call | None] = WeakKeyDictionary()
        self._closing = False
        self.thread = threading.Thread(target=self._serve, name="agents", daemon=True)
        self.thread.start()

    def holder(self) -> _Call | None:
        """The call whose code is on the loop at this moment."""
        task = asyncio.current_task(self.loop)
        return None if task is None else self._owners.get(task)

    def start(self, call: _Call, work: Callable[[], Awaitable[Any]]) -> None:
        async def guarded() -> None:
            try:
                call.end("returned", await work())
            except BaseException as error:
                call.end("raised", error)

        def begin() -> None:
            if not call.ending.done():
                _CALL.set(call)
                call.task = self.loop.create_task(guarded())

        self.calls.add(call)
        self.loop.call_soon_threadsafe(begin, context=contextvars.copy_context())

    def stop(self, call: _Call) -> None:
        global _given_up
        _given_up += 1
        with suppress(RuntimeError):  # the loop is closed
            self.loop.call_soon_threadsafe(lambda: call.task and call.task.cancel())
        with call.lock:
            call.is_stopped = True
            while call.threads:
                _interrupt(call.threads.pop())

    def close(self) -> None:
        self._closing = True
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(self.loop.stop)

    def _owned_task(
        self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T], **options: Any
    ) -> asyncio.Task[T]:
        task = asyncio.Task(work, loop=loop, **options)
        self._owners[task] = _CALL.get()
        return task

    def _serve(self) -> None:
        asyncio.set_event_loop(self.loop)
        while not self._closing:
            # A task's sys.exit passes through the loop, and also reaches whoever awaits the task.
            with suppress(BaseException):
                self.loop.run_forever()
        with suppress(BaseException):
            self.loop.run_until_complete(self._wind_down())
            self.loop.close()

    async def _wind_down(self) -> None:
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=_LET_GO_SECONDS)


class Isolation:
    """Use with `async with`."""

    async def __aenter__(self) -> "Isolation":
        self._agents = _AgentLoop()
        self._watch = asyncio.create_task(self._keep_watch())
        return self

    async def __aexit__(self, *raised: object) -> None:
        self._watch.cancel()
        self._agents.close()
        await asyncio.to_thread(self._agents.thread.join, 2 * _LET_GO_SECONDS)

    async def call(self, work: Callable[[], Awaitable[Any]], timeout: float) -> Ending:
        """Inside `work`, `asyncio.to_thread` gives a thread that may hang without harm."""
        call, agents = _Call(), self._agents
        agents.start(call, work)
        ending = asyncio.wrap_future(call.ending)
        try:
            # The watch may be about to excuse the last moments, hence the margin.
            while not ending.done() and (left := timeout - call.seconds) > -2 * _WATCH_SECONDS:
                await asyncio.wait([ending], timeout=left + 2 * _WATCH_SECONDS)
        finally:
            call.end("timeout")
            agents.calls.discard(call)
            ended = call.ending.result()
            if ended.how in ("timeout", "displaced"):
                agents.stop(call)
        is_late = ended.how != "displaced" and ended.seconds > timeout
        return Ending("timeout", None, ended.seconds) if is_late else ended

    async def _keep_watch(self) -> None:
        while True:
            agents, answered = self._agents, threading.Event()
            agents.loop.call_soon_threadsafe(answered.set)
            since, overstayed = time.perf_counter(), 0.0
            await asyncio.sleep(_WATCH_SECONDS)
            while not answered.is_set():
                holder, now = agents.holder(), time.perf_counter()
                if holder is not None:
                    for call in agents.calls - {holder}:
                        call.excused += now - max(since, call.started)
                    overstayed += now - since if holder.ending.done() else 0.0
                if overstayed > _LET_GO_SECONDS:
                    self._replace(agents)
                    break
                since = now
                await asyncio.sleep(_WATCH_SECONDS)

    def _replace(self, agents: _AgentLoop) -> None:
        self._agents = _AgentLoop()
        for call in list(agents.calls):
            call.end("displaced")
        _interrupt(agents.thread.ident or 0)
        agents.close()
