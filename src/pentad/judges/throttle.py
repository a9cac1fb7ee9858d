"""The throttle of one judge, which all callers in a process share: its slots, waits and retries.

Everything here runs on the judges' loop.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache, cached_property

from pentad.judges.config import JudgeConfig
from pentad.judges.judge import JudgeBusyError, JudgeError
from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, Provider, TryAgain, Unusable

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120.0
UNUSABLE_SECONDS = 60.0  # how long a 401 answers for every call
DOWN_AFTER_CALLS = 5  # that ran out of retries, with no reply to any call meanwhile
DOWN_SECONDS = 10.0
_IDLE_SECONDS = 5.0

# Books the next turn of a judge, given the seconds between turns; returns the seconds until it.
Limiter = Callable[[str, float], Awaitable[float]]


class Throttle:
    def __init__(self, config: JudgeConfig) -> None:
        self.config = config
        self.ignores_schemas = False  # the server takes a schema and does not follow it
        self._asking: dict[str, asyncio.Event] = {}
        self._slots = asyncio.Semaphore(config.concurrency)
        self._paused_until = 0.0
        self._closed_until = 0.0
        self._closed_by = JudgeError("")
        self._answered_at = 0.0
        self._given_up = 0
        self._resting: asyncio.Task[None] | None = None

    @cached_property
    def _provider(self) -> Provider:
        return _provider_for(self.config)

    @asynccontextmanager
    async def alone(self, key: str) -> AsyncIterator[None]:
        """Equal questions take turns, so that all but the first find the cache filled."""
        while key in self._asking:
            await self._asking[key].wait()
        self._asking[key] = asyncio.Event()
        try:
            yield
        finally:
            self._asking.pop(key).set()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Held through a call's retries too, so that a struggling server gets no new calls."""
        async with self._slots:
            try:
                yield
            finally:
                if self._resting is None:
                    self._resting = asyncio.create_task(self._rest())

    async def call(self, request: Request, limiter: Limiter) -> Completion:
        started, tries = time.monotonic(), 0
        while True:
            await self._wait_for_turn(limiter)
            tries += 1
            try:
                return await self._try(request)
            except TryAgain as error:
                await self._back_off(error, tries, started)
            except JudgeError as error:
                failure = JudgeError(f"Judge {self.config.name} {error}.", error.raw)
                if isinstance(error, Unusable):
                    self._close(failure, UNUSABLE_SECONDS)
                raise failure from None

    async def _try(self, request: Request) -> Completion:
        provider = self._provider
        try:
            async with asyncio.timeout(self.config.timeout_seconds):
                completion = await provider.complete(request)
        except TimeoutError:
            raise TryAgain(f"gave no reply in {self.config.timeout_seconds:g} s") from None
        self._answered_at, self._given_up = time.monotonic(), 0
        return completion

    async def _wait_for_turn(self, limiter: Limiter) -> None:
        per_minute = self.config.requests_per_minute
        while True:
            self._refuse_if_closed()
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
                continue
            if per_minute:
                await asyncio.sleep(await limiter(self.config.identity, 60 / per_minute))
                self._refuse_if_closed()
            if self._paused_until <= time.monotonic():
                return

    async def _back_off(self, error: TryAgain, tries: int, started: float) -> None:
        said = f"Judge {self.config.name} {error}"
        if error.wait is not None and error.wait > LONGEST_WAIT_SECONDS:
            wait = f"{said} and asks for a wait of {error.wait:,.0f} s. Run this again later."
            raise self._close(JudgeBusyError(wait, error.raw), min(error.wait, 3600))
        if error.wait is not None:
            self._paused_until = max(self._paused_until, time.monotonic() + error.wait)
        if tries > self.config.retries:
            count = "1 try" if tries == 1 else f"{tries} tries"
            failure = JudgeBusyError(f"{said}, after {count}. Run this again later.", error.raw)
            self._given_up += self._answered_at < started
            if self._given_up >= DOWN_AFTER_CALLS:
                self._close(failure, DOWN_SECONDS)
            raise failure
        if error.wait is None:
            backoff = FIRST_BACKOFF_SECONDS * 2 ** min(tries - 1, 6)
            await asyncio.sleep(backoff * random.uniform(0.75, 1.0))

    def _close(self, error: JudgeError, seconds: float) -> JudgeError:
        self._closed_by, self._closed_until = error, time.monotonic() + seconds
        return error

    def _refuse_if_closed(self) -> None:
        if time.monotonic() < self._closed_until:
            raise type(self._closed_by)(str(self._closed_by), self._closed_by.raw)

    async def _rest(self) -> None:
        try:
            await asyncio.sleep(_IDLE_SECONDS)
            while time.monotonic() - self._answered_at < _IDLE_SECONDS:
                await asyncio.sleep(_IDLE_SECONDS)
        finally:
            self._resting = None
            await self._provider.rest()


@cache
def throttle_of(config: JudgeConfig, loop: asyncio.AbstractEventLoop) -> Throttle:
    return Throttle(config)


def _provider_for(config: JudgeConfig) -> Provider:
    # Each SDK takes a second or so to import.
    if config.provider == "openai":
        from pentad.judges.providers.openai_chat import OpenAIChat

        return OpenAIChat(config)
    if config.provider == "anthropic":
        from pentad.judges.providers.anthropic_messages import AnthropicMessages

        return AnthropicMessages(config)
    from pentad.judges.providers.command import Command

    return Command(config)
