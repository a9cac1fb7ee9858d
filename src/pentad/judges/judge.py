"""What a metric knows of a judge: ask a question, get a validated reply."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from pentad.model.errors import PentadError

if TYPE_CHECKING:
    from pydantic import BaseModel

Reply = TypeVar("Reply", bound="BaseModel")
Cause = Literal["down", "rate_limit", "key", "credit", "cap"]

# Set in a job, which holds a place that others need, and can come back later.
CAN_COME_BACK = ContextVar("can_come_back", default=False)


@dataclass(frozen=True, slots=True)
class Prompt:
    """Our instructions, and the text to judge, which never mixes with them.

    Each entry of `data` is masked and put in a fence that bears its key, as `<answer>…</answer>`.
    Text is sent as it is, None is left out, and any other value is sent as JSON. The reply's
    schema is sent too, so the instructions need not spell it out.
    """

    instructions: str
    data: Mapping[str, object]


class JudgeError(PentadError):
    """The judge gave no usable reply. This fails one score, never the evaluation."""

    def __init__(self, message: str, raw: str | None = None) -> None:
        super().__init__(message)
        self.raw = raw  # the reply, as it came


class JudgeBusyError(JudgeError):
    """The judge cannot be had now, whatever it is asked. Asking again later may work."""

    def __init__(
        self,
        message: str,
        raw: str | None = None,
        *,
        cause: Cause = "down",
        judges: Iterable[str] = (),
    ) -> None:
        super().__init__(message, raw)
        self.cause = cause
        self.judges = tuple(judges)  # by the names that they were asked for by

    def again(self, judge: str) -> "JudgeBusyError":
        """The same for another caller, with a traceback of its own."""
        return type(self)(str(self), self.raw, cause=self.cause, judges=[judge])


class JudgeDefeated(JudgeBusyError):
    """The judge fails on this question every time, while it answers another."""


class Judge(Protocol):
    @property
    def name(self) -> str:
        """Such as "openai:gpt-5-mini"."""

    async def ask(self, prompt: Prompt, reply: type[Reply]) -> Reply:
        """A reply that fits the type. Raises JudgeError where there is none."""
