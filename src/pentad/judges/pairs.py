"""How a verifier works through many pairs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from pentad.model.support import Pair, Support


async def check_each(
    pairs: Sequence[Pair], check: Callable[[Pair], Awaitable[Support]], at_once: int
) -> list[Support]:
    """Each distinct pair once. Nothing is queued, so an error or an interrupt ends the work."""
    answers: dict[Pair, Support] = {}
    waiting = iter(dict.fromkeys(pairs))

    async def work() -> None:
        for pair in waiting:
            answers[pair] = await check(pair)

    tasks = [asyncio.create_task(work()) for _ in range(min(at_once, len(pairs)))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
    return [answers[pair] for pair in pairs]
