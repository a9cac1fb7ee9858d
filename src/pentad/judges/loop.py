"""The one event loop, on a thread of its own, on which every judge is called.

Connections, semaphores and futures belong to one loop, while callers come from many: a server's,
a notebook's, or a new one for each `evaluate`. Handing the work over lets them share a limit.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, since a fork keeps no threads
_starting = threading.Lock()


async def on_judge_loop(work: Coroutine[Any, Any, T]) -> T:
    """Cancelling the caller cancels the work."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop()))


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="judges", daemon=True).start()
        return _loops[os.getpid()]


@atexit.register
def _stop() -> None:
    """End the calls in flight, so that no judge's command outlives an interrupted run."""

    async def cancel_all() -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    if loop := _loops.get(os.getpid()):
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(cancel_all(), loop).result(timeout=2)
