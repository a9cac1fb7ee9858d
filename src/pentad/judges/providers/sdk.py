"""What the OpenAI and Anthropic SDKs have in common: clients, statuses and Retry-After."""

import email.utils
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from ssl import SSLContext
from types import ModuleType
from typing import Any, ClassVar
from urllib.parse import parse_qsl

import httpx2
import orjson

from pentad.judges.config import JudgeConfig
from pentad.judges.judge import Cause, JudgeError
from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, Doubtful, TryAgain, Unusable
from pentad.text.masking import MASK, mask

NO_KEY = "none"  # the SDKs insist on one, and would otherwise take it from the environment
_MOST_KEPT = 20_000  # characters of an error page
# These come with a 429 or a 400, which would otherwise be taken for a fault of one request.
_OUT_OF_CREDIT = re.compile(
    "insufficient_quota|spend_limit_reached|credit balance is too low|specified API usage limits"
)
_WRONG_KEY = re.compile("API_KEY_INVALID|API key (?:not valid|expired)|(?:valid|Incorrect) API key")
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d{1,9}(?:\.\d+)?)s"')  # Gemini's
_PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "connection", "user-agent"}
    | {"content-type", "content-length", "anthropic-version"}
)


class SdkProvider(ABC):
    sdk: ModuleType
    new_client: Callable[..., Any]
    path: ClassVar[str]
    key_header: ClassVar[tuple[str, str]]  # its name, and the form of its value
    joined: ClassVar[tuple[str, ...]] = ()  # keys of the body that options add to, and not replace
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
    def body(self, request: Request) -> dict[str, Any]: ...

    @abstractmethod
    def completion(self, reply: dict[str, Any]) -> Completion: ...

    async def complete(self, request: Request) -> Completion:
        ours, options = self.body(request), self.config.options
        body, standing = ours | options, ours.keys() - options.keys()
        for key in self.joined:
            if key in ours and isinstance(options.get(key), dict):
                body[key] = ours[key] | options[key]
                standing.add(key)
        try:
            response = await self._post(body)
        except self.sdk.APIStatusError as error:
            if unknown := self._unknown_keys(error.response, standing):
                self.refused |= unknown
                return await self.complete(request)
            raise self._explained(error.response, error.response.status_code) from None
        except self.sdk.APIConnectionError as error:
            cause = self._without_key(str(error.__cause__ or "") or str(error))
            raise TryAgain(f"could not be reached ({cause})") from None
        try:
            reply = orjson.loads(response.content)
            if error_within := _error_in(reply):
                status = count(error_within.get("code")) or 500
                raise self._explained(response, status)
            completion = self.completion(reply)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Doubtful(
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
        address, _, query = (self.config.base_url or "").partition("?")
        hooks = {"request": [self._only_its_own]}
        return self.new_client(
            api_key=self.config.api_key or NO_KEY,
            base_url=address or None,
            default_query=dict(parse_qsl(query)),  # the SDK would put the path after the query
            default_headers=self._headers,
            max_retries=0,  # retries are ours, since one call's Retry-After holds back all
            timeout=httpx2.Timeout(None, connect=10.0),  # the whole call is timed by its caller
            http_client=self.sdk.DefaultAsyncHttpxClient(verify=_certificates(), event_hooks=hooks),
        )

    @cached_property
    def _headers(self) -> dict[str, str]:
        """Those that the judge's own settings give."""
        config, (name, form), headers = self.config, self.key_header, {}
        if config.own_address or config.own_key:
            headers[name] = form.format(config.api_key or NO_KEY)
        if config.api_key and "api-version=" in (config.base_url or ""):
            headers["api-key"] = config.api_key  # where Azure looks for it
        return headers | {name.lower(): value for name, value in config.headers}

    async def _only_its_own(self, request: httpx2.Request) -> None:
        """The SDKs add headers from the environment, which are meant for the provider's address."""
        for name in list(request.headers):
            if name in self._headers:
                request.headers[name] = self._headers[name]
            elif self.config.own_address and name not in _PLAIN_HEADERS:
                del request.headers[name]

    def _unknown_keys(self, response: httpx2.Response, sent: set[str]) -> set[str]:
        if response.status_code not in (400, 422, 501):
            return set()
        said, ours = _message(response).lower(), sent & self.optional.keys()
        return {key for key in ours if any(word in said for word in self.optional[key])}

    def _explained(self, response: httpx2.Response, status: int) -> JudgeError:
        raw = self._without_key(response.text)
        said = f"answered {status} ({self._without_key(_message(response))[:300].rstrip('. ')})"
        # Once the judge has worked, some of these may be about one request: a content filter, say.
        refusal = Doubtful if self._has_answered else Unusable
        if status == 401:
            return Unusable(f"{said}. Check its key", raw, "key")
        if _WRONG_KEY.search(response.text):
            return refusal(f"{said}. Check its key", raw, "key")
        if status == 402 or _OUT_OF_CREDIT.search(raw):
            return Unusable(f"{said}. Check the account's credit", raw, "credit")
        if status in (403, 404):
            advice = "Check the model's name, the address and the key"
            return refusal(f"{said}. {advice}", raw, "key" if status == 403 else "down")
        passing = status in (408, 409, 429) or status >= 500
        if {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), passing):
            wait, in_body = seconds_to_wait(response.headers), _RETRY_DELAY.search(raw)
            cause: Cause = "rate_limit" if status == 429 else "down"
            wait = float(in_body[1]) if wait is None and in_body else wait
            return TryAgain(said, raw, wait, cause)
        return JudgeError(said, raw)

    def _without_key(self, text: str) -> str:
        key = self.config.api_key or ""
        return mask(text.replace(key, MASK) if len(key) >= 8 else text)[:_MOST_KEPT]


@cache
def _certificates() -> SSLContext:
    return httpx2.create_ssl_context()


def _error_in(reply: Any) -> dict[str, Any]:
    """Gemini puts its error in a list. OpenRouter sends one with status 200, even in a choice."""
    reply = reply[0] if isinstance(reply, list) else reply
    error = reply.get("error") or (reply.get("choices") or [{}])[0].get("error")
    return error if isinstance(error, dict) else {"message": error} if error else {}


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return str(_error_in(orjson.loads(response.content))["message"])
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
