"""An LLM as a judge: look in the cache, call within the budget, validate, and keep the books."""

import asyncio
import copy
import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any, Protocol

from pydantic import BaseModel

from pentad.judges.budget import Budget
from pentad.judges.config import JudgeConfig
from pentad.judges.cut_prompts import lengthened, may_be_cut, was_cut
from pentad.judges.judge import JudgeBusyError, JudgeError, Prompt, Reply
from pentad.judges.loop import on_judge_loop
from pentad.judges.prompts import Request, request_for
from pentad.judges.providers import Completion
from pentad.judges.replies import NoObject, read_reply, validated
from pentad.judges.throttle import Throttle, Unexplained, throttle_of
from pentad.model.errors import BusyError, InputError
from pentad.model.prices import cost_of
from pentad.model.settings import Settings
from pentad.model.usage import Usage

USUAL_OUTPUT_TOKENS = 300  # for estimates, which come before the reply


class _Ready(BaseModel):
    ready: bool


_PROBE = Prompt("This checks that you can be reached. Say that you are ready.", {"note": "None."})


class Ledger(Protocol):
    """What outlives the process, and is shared with other workers. Called on the judges' loop."""

    async def recall(self, key: str) -> Any:
        """The cached reply as a JSON value, or None."""

    async def record(self, judge: str, cost_usd: float, key: str, reply: Any) -> None:
        """Count one call, and cache its reply unless that is None."""

    async def spent_today(self) -> tuple[date, float]: ...

    async def book_turn(self, judge: str, interval: float) -> float:
        """Take the judge's next free turn, and return the seconds until it."""


class LlmJudge:
    def __init__(
        self,
        config: JudgeConfig,
        settings: Settings,
        ledger: Ledger,
        budget: Budget,
        meter: Usage | None = None,
    ) -> None:
        self.config = config
        self._meter = meter  # shared with its twins; with one, no reply comes from the cache
        self.usage = Usage()  # of the calls made through this object
        self.repaired: str | None = None  # the last reply whose JSON had to be repaired
        self._settings = settings
        self._ledger = ledger
        self._budget = budget
        self._version = ""
        if budget.is_capped and self.price(1, 1) is None:
            raise InputError(
                f"A spending cap is set, but {config.name} has no known price, so the cap could "
                f'not hold. Add input and output under [prices."{config.model}"] in pentad.toml '
                "(dollars per million tokens; 0 for a free model)."
            )

    @property
    def name(self) -> str:
        return self.config.name

    def metered(self, version: str = "") -> "LlmJudge":
        """The same judge with a `usage` of its own. `version` joins the key of its cache."""
        twin = copy.copy(self)
        twin.usage, twin.repaired, twin._version = Usage(), None, version
        return twin

    def price(self, read: int, written: int) -> float | None:
        return self._cost_of(Completion("", input_tokens=read, output_tokens=written))

    def _cost_of(self, done: Completion) -> float | None:
        return cost_of(
            self.config.model,
            done.input_tokens,
            done.output_tokens,
            done.cached_tokens,
            self._settings,
            cache_write_tokens=done.cache_write_tokens,
            provider=self.config.base_url,
        )

    async def ask(self, prompt: Prompt, reply: type[Reply]) -> Reply:
        try:
            return await on_judge_loop(self._ask(request_for(prompt, reply), reply))
        except JudgeBusyError as error:
            raise error.again(self.config.asked_as) from None

    async def outage(self) -> JudgeBusyError | None:
        """Ask it something trivial. None if it answers, and then calls are let through again."""
        return await on_judge_loop(self._probe())

    async def has_answered(self) -> bool:
        """Any call of this process."""

        async def on_its_loop() -> bool:
            return self._throttle.has_answered

        return await on_judge_loop(on_its_loop())

    async def _probe(self) -> JudgeBusyError | None:
        try:
            done = await self._throttle.probe(request_for(_PROBE, _Ready))
        except JudgeBusyError as error:
            return error
        if done:
            self._budget.charge(cost := self._cost_of(done) or 0.0)
            with suppress(BusyError):
                await self._ledger.record(self.name, cost, "", None)
        return None

    async def _raise_any_outage(self) -> None:
        """Calls that fail together share a probe."""
        throttle = self._throttle
        if throttle.probing is None or throttle.probing.done():
            throttle.probing = asyncio.create_task(self._probe())
        if outage := await asyncio.shield(throttle.probing):
            raise outage.again(self.config.asked_as)

    async def _call(self, request: Request) -> Completion:
        """A question is blamed only if it fails between two probes that are answered."""
        try:
            return await self._throttle.call(request, self._ledger.book_turn)
        except Unexplained as failure:
            own = failure.own
        await self._raise_any_outage()
        if done := await self._throttle.last_try(request, self._ledger.book_turn):
            return done
        await self._raise_any_outage()
        raise own

    @property
    def _throttle(self) -> Throttle:
        return throttle_of(self.config, asyncio.get_running_loop())

    async def _ask(self, request: Request, reply: type[Reply]) -> Reply:
        if not self._settings.judging.cache:
            return await self._ask_afresh(request, reply, key="")
        asked = [request.instructions, request.material, request.schema_json]
        hashed = hashlib.sha256("\0".join([self.config.identity, self._version, *asked]).encode())
        key = hashed.hexdigest()
        if self._meter is not None:
            return await self._ask_afresh(request, reply, key)
        async with self._throttle.alone(key):
            if (kept := await self._ledger.recall(key)) is not None:
                with suppress(ValueError):
                    return validated(kept, reply)
            return await self._ask_afresh(request, reply, key)

    async def _ask_afresh(self, request: Request, reply: type[Reply], key: str) -> Reply:
        """A malformed reply gets one more try, which is told what was wrong."""
        try:
            return await self._ask_once(request, reply, key)
        except _Malformed as first:
            parsed = await self._ask_once(request.corrected(first.why), reply, key)
            self._throttle.ignores_schemas |= isinstance(first.__cause__, NoObject)
            return parsed

    async def _ask_once(self, request: Request, reply: type[Reply], key: str) -> Reply:
        completion, cost = await self._paid_call(request)
        kept = None
        try:
            await self._refuse_if_cut(request, completion)
            parsed = self._read(completion, reply)
            kept = parsed.model_dump(mode="json", by_alias=True) if key else None
            return parsed
        finally:
            await self._ledger.record(self.name, cost, key, kept)

    async def _refuse_if_cut(self, request: Request, completion: Completion) -> None:
        """The providers' own servers refuse a prompt that is too long. Others may cut it."""
        read = completion.input_tokens
        if self.config.base_url is None or read is None or not may_be_cut(request, read):
            return
        again, cost = await self._paid_call(lengthened(request))
        await self._ledger.record(self.name, cost, "", None)
        if was_cut(request, read, again.input_tokens or read):
            raise JudgeError(
                f"Judge {self.name} read only {read:,} tokens of a prompt of about "
                f"{max(request.rough_tokens, read + 1):,}, so its verdict does not count. Give it "
                "a larger context (in Ollama, OLLAMA_CONTEXT_LENGTH), or use another judge.",
                completion.text,
            )

    async def _paid_call(self, request: Request) -> tuple[Completion, float]:
        """Also returns what counts against the caps: the estimate, if the server gave no usage."""
        async with self._throttle.slot():
            budget = self._budget
            request = replace(
                request, spell_out=request.spell_out or self._throttle.ignores_schemas
            )
            if budget.daily_cap is not None:
                budget.note_total(*await self._ledger.spent_today())
            expected = self.config.max_output_tokens or USUAL_OUTPUT_TOKENS
            estimate = self.price(request.rough_tokens, expected) if budget.is_capped else None
            with budget.reserved(estimate or 0.0):
                done = await self._call(request)
            cost = self._cost_of(done)
            for usage in filter(None, (self.usage, self._meter)):
                usage.add(Usage(1, done.input_tokens, done.output_tokens, cost))
            charged = (estimate or 0.0) if cost is None else cost
            budget.charge(charged)
            return done, charged

    def _read(self, completion: Completion, reply: type[Reply]) -> Reply:
        text = completion.text
        # Asking these again would only pay twice for the same ending.
        if completion.ending == "refused":
            raise JudgeError(f"Judge {self.name} refused to answer.", text)
        if completion.ending == "cut_off":
            raise JudgeError(
                f"The reply of {self.name} hit the token limit and was cut off. "
                "Raise the judge's max_output_tokens in pentad.toml.",
                text,
            )
        if completion.ending == "off_schema":
            raise _Malformed(self.name, "It does not follow the schema.", text)
        try:
            parsed, repaired = read_reply(text, reply)
        except ValueError as error:
            raise _Malformed(self.name, str(error), text) from error
        if repaired:
            self.repaired = text
        return parsed


class _Malformed(JudgeError):
    def __init__(self, judge: str, why: str, raw: str) -> None:
        super().__init__(f"The reply of {judge} is malformed: {why}", raw)
        self.why = why
