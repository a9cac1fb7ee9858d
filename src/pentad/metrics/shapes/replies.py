"""What the shapes share: how a reply is typed, and how a reason is asked for."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, create_model

from pentad.judges.judge import Prompt
from pentad.metrics.registry import MetricJudge

T = TypeVar("T")
Fields = tuple[tuple[str, Any], ...]  # (name, type), hashable so that reply types can be cached


@lru_cache(maxsize=256)
def one_of(*words: str) -> Any:
    def respelled(word: object) -> object:
        if not isinstance(word, str) or word in words:
            return word
        return {known.casefold(): known for known in words}.get(word.strip().casefold(), word)

    return Annotated[Literal[words], BeforeValidator(respelled)]


@lru_cache(maxsize=256)
def scale(low: int = 0, high: int = 1, *, or_null: bool = False) -> Any:
    """A number in a range. One outside it is refused, never clamped."""
    number = Annotated[float, Field(ge=low, le=high, strict=True, allow_inf_nan=False)]
    return number | None if or_null else number


@lru_cache(maxsize=64)
def some_texts(count: int) -> Any:
    return Annotated[list[str], Field(min_length=count, max_length=count)]


@lru_cache(maxsize=512)
def reply_type(fields: Fields, with_reason: bool) -> type[BaseModel]:
    # The reason comes first, so that the judge thinks before it decides.
    parts: dict[str, Any] = {"reason": (str, "")} if with_reason else {}
    parts.update((name, (type_, ...)) for name, type_ in fields)
    return create_model("R", **parts)


def prompt_for(judge: MetricJudge, instructions: str, data: dict[str, object]) -> Prompt:
    if judge.include_reason:
        instructions += "\nA reason is one short sentence, in the language of the judged text."
    return Prompt(instructions, data)


async def ask(
    judge: MetricJudge, instructions: str, data: dict[str, object], *fields: tuple[str, Any]
) -> dict[str, Any]:
    """The judge's value for each field, and its `reason` if one is wanted."""
    reply = reply_type(fields, judge.include_reason)
    return (await judge.ask(prompt_for(judge, instructions, data), reply)).model_dump()


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but a failure waits for the other calls, which are paid for and get cached."""
    waiting = list(calls)
    if len(waiting) == 1:
        return [await waiting[0]]
    done: list[T] = []
    for result in await asyncio.gather(*waiting, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        done.append(result)
    return done
