"""The throttle of one judge, which all callers in a process share: its slots, waits and retries.

Everything here runs on the judges' loop.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache, cached_property

from pentad.judges.config import JudgeConfig
from pentad.judges.judge import CAN_COME_BACK, JudgeBusyError, JudgeDefeated, JudgeError
from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, Doubtful, Provider, TryAgain, Unusable

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120.0
CLOSED_SECONDS = 20.0  # how long an outage answers for every call, unless a probe finds it over
SILENCE_SECONDS = 30.0  # after which a job gives up its place in line behind calls that hang
_IDLE_SECONDS = 5.0

# Books the next turn of a judge, given the seconds between turns; returns the seconds until it.
Limiter = Callable[[str, float], Awaitable[float]]


class Unexplained(Exception):
    """A call has failed for good. Only a probe can tell whether it or the judge is at fault."""

    def __init__(self, own: JudgeError) -> None:
        self.own = own  # the call's error, if the judge proves to be working


class _NoReply(TryAgain):
    pass


class Throttle:
    def __init__(self, config: JudgeConfig) -> None:
        self.config = config
        self.ignores_schemas = False  # the server takes a schema and does not follow it
        self._asking: dict[str, asyncio.Event] = {}
        self._slots = asyncio.Semaphore(config.concurrency)
        self._paused_until = 0.0
        self._closed_until = 0.0
        self._closed_by = JudgeBusyError("")
        self._answered_at = 0.0
        self._sent_at: dict[asyncio.Timeout, float] = {}  # of each try in flight
        self._probed_at: set[float] = set()  # of each probe in flight
        self.probing: asyncio.Task[JudgeBusyError | None] | None = None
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
        await self._take_slot()
        try:
            async with self._connected():
                yield
        finally:
            self._slots.release()

    async def _take_slot(self) -> None:
        while self._slots.locked() and CAN_COME_BACK.get():
            since = max(self._answered_at, min(self._sent_at.values(), default=time.monotonic()))
            if (left := since + SILENCE_SECONDS - time.monotonic()) <= 0:
                silent = f"has answered nothing for {SILENCE_SECONDS:g} s"
                raise JudgeBusyError(f"Judge {self.config.name} {silent}.")
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._slots.acquire()
                return
        await self._slots.acquire()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if self._resting is None:
                self._resting = asyncio.create_task(self._rest())

    @property
    def has_answered(self) -> bool:
        return self._answered_at > 0

    async def call(self, request: Request, limiter: Limiter) -> Completion:
        """Raises JudgeBusyError for an outage, JudgeError for a fault of this request, and
        Unexplained where it could be either.
        """
        started, tries = time.monotonic(), 0
        while True:
            await self._wait_for_turn(limiter)
            tries += 1
            try:
                return await self._try(request)
            except TryAgain as error:
                await self._back_off(error, tries, started)
            except Doubtful as error:
                raise Unexplained(JudgeError(f"{self._said(error)}.", error.raw)) from None
            except Unusable as error:
                raise self._close(error) from None
            except JudgeError as error:
                raise JudgeError(f"{self._said(error)}.", error.raw) from None

    async def last_try(self, request: Request, limiter: Limiter) -> Completion | None:
        await self._wait_for_turn(limiter)
        with suppress(JudgeError):
            return await self._try(request)
        return None

    async def probe(self, request: Request) -> Completion | None:
        """One try, even while it is closed. Raises JudgeBusyError unless the judge is there.

        None where it is, and finds fault with the request.
        """
        started, completion = time.monotonic(), None
        self._probed_at.add(started)
        try:
            async with self._connected():
                completion = await self._try(request)
        except (TryAgain, Unusable) as error:
            # One that hung through the outage must not close what a later one has opened.
            if not isinstance(error, _NoReply) or self._answered_at < started:
                raise self._close(error) from None
        except JudgeError:
            pass
        finally:
            self._probed_at.discard(started)
        self._closed_until = 0.0
        self._end_lost_tries(started - SILENCE_SECONDS / 6)
        return completion

    def _end_lost_tries(self, before: float) -> None:
        """A probe that a much later one has overtaken is lost, and so is all that was sent before
        it. They need not hold their slots until they time out.
        """
        lost = max((at for at in self._probed_at if at < before), default=None)
        for timeout, sent_at in self._sent_at.items():
            if lost and sent_at <= lost and not timeout.expired():
                timeout.reschedule(0)

    def _said(self, error: JudgeError) -> str:
        return f"Judge {self.config.name} {error}"

    async def _try(self, request: Request) -> Completion:
        provider, timeout = self._provider, asyncio.timeout(self.config.timeout_seconds)
        self._sent_at[timeout] = time.monotonic()
        try:
            async with timeout:
                completion = await provider.complete(request)
        except TimeoutError:
            raise _NoReply(f"gave no reply in {self.config.timeout_seconds:g} s") from None
        finally:
            del self._sent_at[timeout]
        self._answered_at = time.monotonic()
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
        if error.wait is not None and error.wait > LONGEST_WAIT_SECONDS:
            asks = f" and asks for a wait of {error.wait:,.0f} s"
            raise self._close(error, asks, min(error.wait, 3600))
        if error.wait is not None:
            self._paused_until = max(self._paused_until, time.monotonic() + error.wait)
        is_silent = self._answered_at < started
        if tries > self.config.retries or (isinstance(error, _NoReply) and is_silent and tries > 1):
            after = ", after 1 try" if tries == 1 else f", after {tries} tries"
            if error.cause != "rate_limit":
                said = f"{self._said(error)}{after}, though it answers other questions."
                raise Unexplained(JudgeDefeated(said, error.raw))
            raise self._close(error, after, CLOSED_SECONDS if is_silent else 0)
        if error.wait is None:
            backoff = FIRST_BACKOFF_SECONDS * 2 ** min(tries - 1, 6)
            await asyncio.sleep(backoff * random.uniform(0.75, 1.0))

    def _close(
        self, error: TryAgain | Unusable, more: str = "", seconds: float | None = None
    ) -> JudgeBusyError:
        outage = JudgeBusyError(f"{self._said(error)}{more}.", error.raw, cause=error.cause)
        until = time.monotonic() + (CLOSED_SECONDS if seconds is None else seconds)
        self._closed_by, self._closed_until = outage, max(self._closed_until, until)
        return outage

    def _refuse_if_closed(self) -> None:
        if time.monotonic() < self._closed_until:
            raise self._closed_by.again(self.config.asked_as)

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
