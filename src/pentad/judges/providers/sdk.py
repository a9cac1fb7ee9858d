"""What the OpenAI and Anthropic SDKs have in common: clients, statuses and Retry-After."""

import email.utils
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ssl import SSLContext
from types import ModuleType
from typing import Any, ClassVar

import httpx2
import orjson

from pentad.judges.config import JudgeConfig
from pentad.judges.judge import JudgeError
from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, TryAgain, Unusable
from pentad.text.masking import MASK, mask

NO_KEY = "none"  # the SDKs insist on one, and would otherwise take it from the environment
_MOST_KEPT = 20_000  # characters of an error page
_OUT_OF_CREDIT = ("insufficient_quota", "spend_limit_reached")  # these come with a 429


class SdkProvider(ABC):
    sdk: ModuleType
    path: ClassVar[str]
    # Keys of the body that a server may not know, each with the words that its refusal would use.
    optional: ClassVar[Mapping[str, tuple[str, ...]]]

    def __init__(self, config: JudgeConfig) -> None:
        self.config = config
        self.refused: set[str] = set()
        self._has_answered = False
        # A client for each call in flight: a shared pool looks over all its connections twice
        # a request, which at 80 connections costs more than the request does.
        self._idle: list[Any] = []

    @abstractmethod
    def new_client(self, **common: Any) -> Any: ...

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]: ...

    @abstractmethod
    def completion(self, reply: dict[str, Any]) -> Completion: ...

    async def complete(self, request: Request) -> Completion:
        body = self.body(request) | self.config.options
        try:
            response = await self._post(body)
        except self.sdk.APIStatusError as error:
            if unknown := self._unknown_keys(error.response, body):
                self.refused |= unknown
                return await self.complete(request)
            raise self._explained(error.response) from None
        except self.sdk.APIConnectionError as error:
            cause = self._without_key(str(error.__cause__ or "") or str(error))
            raise TryAgain(f"could not be reached ({cause})") from None
        try:
            completion = self.completion(orjson.loads(response.content))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise JudgeError(
                f"answered with something other than a reply of {self.path}. Check its address",
                self._without_key(response.text),
            ) from None
        self._has_answered = True
        return completion

    async def rest(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    async def _post(self, body: dict[str, Any]) -> Any:
        client = self._idle.pop() if self._idle else self._open()
        try:
            # The typed methods would walk the request and the reply in Python.
            return await client.post(self.path, content=orjson.dumps(body), cast_to=httpx2.Response)
        finally:
            self._idle.append(client)

    def _open(self) -> Any:
        return self.new_client(
            api_key=self.config.api_key or NO_KEY,
            base_url=self.config.base_url,
            max_retries=0,  # retries are ours, since one call's Retry-After holds back all
            timeout=httpx2.Timeout(None, connect=10.0),  # the whole call is timed by its caller
            http_client=self.sdk.DefaultAsyncHttpxClient(verify=_certificates()),
        )

    def _unknown_keys(self, response: httpx2.Response, body: dict[str, Any]) -> set[str]:
        if response.status_code not in (400, 422, 501):
            return set()
        said = _message(response).lower()
        ours = (body.keys() & self.optional.keys()) - self.config.options.keys()
        return {key for key in ours if any(word in said for word in self.optional[key])}

    def _explained(self, response: httpx2.Response) -> JudgeError:
        status, raw = response.status_code, self._without_key(response.text)
        said = f"answered {status} ({self._without_key(_message(response))[:300].rstrip('. ')})"
        if status == 401:
            return Unusable(f"{said}. Check its key", raw)
        if status == 402 or any(code in raw for code in _OUT_OF_CREDIT):
            return Unusable(f"{said}. Check the account's credit", raw)
        # Once the judge has worked, these are about one request: a content filter, say.
        if status in (403, 404) and not self._has_answered:
            return Unusable(f"{said}. Check the model's name, the address and the key", raw)
        passing = status in (408, 409, 429) or status >= 500
        if {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), passing):
            return TryAgain(said, raw, seconds_to_wait(response.headers))
        return JudgeError(said, raw)

    def _without_key(self, text: str) -> str:
        key = self.config.api_key or ""
        return mask(text.replace(key, MASK) if len(key) >= 8 else text)[:_MOST_KEPT]


@cache
def _certificates() -> SSLContext:
    return httpx2.create_ssl_context()


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(orjson.loads(response.content)["error"]["message"])
    return " ".join(response.text[:2000].split())


def seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """From Retry-After, which holds seconds or a date, or from its variant in milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        until = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(0.0, until.timestamp() - time.time())
    return None


def count(value: object) -> int | None:
    """A number of tokens as a server reports it, or None if it is no such number."""
    return value if isinstance(value, int) and 0 <= value < 2**40 else None
