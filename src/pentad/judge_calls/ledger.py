"""The judges' cache, spending and turns, kept in the store that all workers share."""

import asyncio
import time
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from pentad.model.errors import BusyError
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.schema.columns import now
from pentad.store.scoring import judge_cache


class _Call(NamedTuple):
    judge: str
    cost_usd: float
    key: str
    reply: Any


class StoreLedger:
    def __init__(self, store: Store, project_id: int) -> None:
        self._store = store
        self._project_id = project_id
        self._one_lookup_at_a_time = asyncio.Lock()
        self._next_lookup: tuple[list[str], asyncio.Task[dict[str, Any]]] | None = None

    async def recall(self, key: str) -> Any:
        """The keys that are asked for during one statement share the next."""
        if self._next_lookup is None:
            keys: list[str] = []
            self._next_lookup = keys, asyncio.create_task(self._look_up(keys))
        self._next_lookup[0].append(key)
        return (await asyncio.shield(self._next_lookup[1])).get(key)

    async def record(self, judge: str, cost_usd: float, key: str, reply: Any) -> None:
        """A reply that the cache refuses is still a verdict, and its cost still counts."""
        call, kind = _Call(judge, cost_usd, key, reply), ("judge calls", self._project_id)
        try:
            await self._store.awrite_jointly(kind, self._write, [call])
        except BusyError:
            raise
        except Exception:
            await self._store.awrite_jointly(kind, self._write, [call._replace(reply=None)])

    async def spent_today(self) -> tuple[date, float]:
        today = now().date()
        return today, await self._store.aread(lambda tx: judge_cache.spent_on(tx, today))

    async def book_turn(self, judge: str, interval: float) -> float:
        turn = await self._store.awrite(
            lambda tx: judge_cache.book_turn(tx, judge, time.time(), interval)
        )
        return max(0.0, turn - time.time())

    async def _look_up(self, keys: list[str]) -> dict[str, Any]:
        async with self._one_lookup_at_a_time:
            self._next_lookup = None
            return await self._store.aread(
                lambda tx: judge_cache.cached_replies(tx, self._project_id, keys)
            )

    def _write(self, calls: list[_Call], tx: Tx) -> None:
        replies = {call.key: call.reply for call in calls if call.reply is not None}
        judge_cache.cache_replies(tx, self._project_id, replies)
        for judge, count in sorted(Counter(call.judge for call in calls).items()):
            cost = sum(call.cost_usd for call in calls if call.judge == judge)
            judge_cache.add_spending(tx, now().date(), judge, count, cost)
