"""Work through any number of items with a fixed number in hand."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


async def each_in_parallel(
    items: AsyncIterable[T], work: Callable[[T], Awaitable[None]], width: int
) -> None:
    """The first error cancels the rest, and is raised."""
    room = asyncio.Semaphore(width)

    async def one(item: T) -> None:
        try:
            await work(item)
        finally:
            room.release()

    try:
        async with asyncio.TaskGroup() as group:
            async for item in items:
                await room.acquire()
                group.create_task(one(item))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def off_the_loop(pages: Iterator[list[T]]) -> AsyncIterator[T]:
    """The items of pages that are slow to make, such as those read from the store."""
    while (page := await asyncio.to_thread(lambda: next(pages, None))) is not None:
        for item in page:
            yield item
