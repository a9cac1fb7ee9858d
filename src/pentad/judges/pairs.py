"""How a verifier works through many pairs."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence

from pentad.model.support import Pair, Support


def in_groups(pairs: Iterable[Pair]) -> list[list[Pair]]:
    """Each distinct pair once, with those of its context."""
    groups: dict[object, list[Pair]] = {}
    for pair in dict.fromkeys(pairs):
        groups.setdefault(pair.context or pair, []).append(pair)
    return list(groups.values())


async def check_each(
    pairs: Sequence[Pair],
    check: Callable[[list[Pair]], Awaitable[list[Support]]],
    at_once: int,
    *,
    together: bool = False,
) -> list[Support]:
    """Each distinct pair once. Nothing is queued, so an error or an interrupt ends the work."""
    answers: dict[Pair, Support] = {}
    waiting = iter(in_groups(pairs) if together else [[pair] for pair in dict.fromkeys(pairs)])

    async def work() -> None:
        for group in waiting:
            answers.update(zip(group, await check(group), strict=True))

    tasks = [asyncio.create_task(work()) for _ in range(min(at_once, len(pairs)))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
    return [answers[pair] for pair in pairs]
