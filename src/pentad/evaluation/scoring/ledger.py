"""The judges' cache, spending and turns, kept in the store that all workers share."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

from pentad.store import judge_cache
from pentad.store.columns import now
from pentad.store.database import Store, Tx

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _Call(NamedTuple):
    judge: str
    cost_usd: float
    key: str
    reply: Any


class StoreLedger:
    def __init__(self, store: Store, project_id: int) -> None:
        self._store = store
        self._project_id = project_id
        self._lookups = _Together(self._look_up)
        self._calls = _Together(self._write)

    async def recall(self, key: str) -> Any:
        return (await self._lookups.join(key)).get(key)

    async def record(self, judge: str, cost_usd: float, key: str, reply: Any) -> None:
        await self._calls.join(_Call(judge, cost_usd, key, reply))

    async def spent_today(self) -> tuple[date, float]:
        today = now().date()
        return today, await self._store.aread(lambda tx: judge_cache.spent_on(tx, today))

    async def book_turn(self, judge: str, interval: float) -> float:
        turn = await self._store.awrite(
            lambda tx: judge_cache.book_turn(tx, judge, time.time(), interval)
        )
        return max(0.0, turn - time.time())

    async def _look_up(self, keys: Sequence[str]) -> dict[str, Any]:
        project_id = self._project_id
        return await self._store.aread(lambda tx: judge_cache.cached_replies(tx, project_id, keys))

    async def _write(self, calls: Sequence[_Call]) -> None:
        def write(tx: Tx) -> None:
            replies = {call.key: call.reply for call in calls if call.reply is not None}
            judge_cache.cache_replies(tx, self._project_id, replies)
            for judge, count in sorted(Counter(call.judge for call in calls).items()):
                cost = sum(call.cost_usd for call in calls if call.judge == judge)
                judge_cache.add_spending(tx, now().date(), judge, count, cost)

        await self._store.awrite(write)


class _Together(Generic[Item, Outcome]):
    """Whatever arrives while one statement runs goes into the next, so none waits for long."""

    def __init__(self, run: Callable[[Sequence[Item]], Awaitable[Outcome]]) -> None:
        self._run = run
        self._one_at_a_time = asyncio.Lock()
        self._next: tuple[list[Item], asyncio.Task[Outcome]] | None = None

    async def join(self, item: Item) -> Outcome:
        if self._next is None:
            items: list[Item] = []
            self._next = items, asyncio.create_task(self._run_next(items))
        self._next[0].append(item)
        # A reply that was paid for is written even if its caller has left.
        return await asyncio.shield(self._next[1])

    async def _run_next(self, items: list[Item]) -> Outcome:
        async with self._one_at_a_time:
            self._next = None
            return await self._run(items)
