"""One call to a model, with no retry: OpenAI and compatible servers, Anthropic, or a command."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pentad.judges.judge import Cause, JudgeError
from pentad.judges.prompts import Request

Ending = Literal["whole", "cut_off", "refused", "off_schema"]


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending = "whole"
    input_tokens: int | None = None  # cached tokens included
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class TryAgain(JudgeError):
    """A rate limit, a server's error or a timeout."""

    def __init__(
        self, message: str, raw: str | None = None, wait: float | None = None, cause: Cause = "down"
    ) -> None:
        super().__init__(message, raw)
        self.wait = wait  # the seconds that the server asked for
        self.cause = cause


class Unusable(JudgeError):
    """Every other call would fail in the same way: a wrong key, say."""

    def __init__(self, message: str, raw: str | None = None, cause: Cause = "down") -> None:
        super().__init__(message, raw)
        self.cause = cause


class Doubtful(Unusable):
    """Either every call would fail so, or only this one: a revoked key, or a content filter."""


class Provider(Protocol):
    async def complete(self, request: Request) -> Completion:
        """Raises TryAgain, Unusable, or JudgeError for a fault of this request alone."""

    async def rest(self) -> None:
        """Close idle connections. A later call opens new ones."""
