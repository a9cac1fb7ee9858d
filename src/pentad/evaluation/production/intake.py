"""Let many small senders share one merge, since its statements cost more than their rows."""

import asyncio
from collections import deque
from dataclasses import dataclass
from functools import partial

from pentad.evaluation.production.merge import TRACES_AT_ONCE, Pending, merge
from pentad.evaluation.workspace import Workspace
from pentad.model.errors import BusyError

MOST_WAITING = 2000
SHARES_BELOW = 50  # traces; a larger batch gains nothing from company


@dataclass(slots=True)
class _Waiting:
    batch: list[Pending]
    trace_ids: list[str]
    committed: asyncio.Future[None]


class Intake:
    """Of one project, on one event loop. Those who come during a write share the next."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._waiting: deque[_Waiting] = deque()
        self._writing: asyncio.Task[None] | None = None

    async def store(self, batch: list[Pending]) -> None:
        """Returns once the batch is committed."""
        trace_ids = [trace_id for pending in batch for trace_id in pending.group.trace_ids]
        if len(trace_ids) >= SHARES_BELOW:
            return await self._workspace.store.awrite(partial(merge, self._workspace, batch))
        if len(self._waiting) >= MOST_WAITING:
            raise BusyError("Too many traces are waiting to be stored. Try again shortly.")
        committed = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(batch, trace_ids, committed))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        await asyncio.shield(committed)

    async def _write_all(self) -> None:
        while self._waiting:
            await self._write(self._next_round())

    def _next_round(self) -> list[_Waiting]:
        """A merge takes each trace once, so a second request of a trace waits a round."""
        chosen, later = [], []
        taken: set[str] = set()
        while self._waiting and len(taken) < TRACES_AT_ONCE:
            waiting = self._waiting.popleft()
            if taken.isdisjoint(waiting.trace_ids):
                chosen.append(waiting)
                taken.update(waiting.trace_ids)
            else:
                later.append(waiting)
        self._waiting.extendleft(reversed(later))
        return chosen

    async def _write(self, together: list[_Waiting]) -> None:
        batch = [pending for waiting in together for pending in waiting.batch]
        try:
            await self._workspace.store.awrite(partial(merge, self._workspace, batch))
        except BusyError as error:
            # Those behind would each wait as long again, past their senders' patience.
            for waiting in (*together, *self._waiting):
                waiting.committed.set_exception(error)
            self._waiting.clear()
        except Exception as error:
            if len(together) == 1:
                return together[0].committed.set_exception(error)
            for waiting in together:  # so that only the one at fault fails
                await self._write([waiting])
        else:
            for waiting in together:
                waiting.committed.set_result(None)
