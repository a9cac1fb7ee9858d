"""A verdict per item. We number the items, so a judge cannot pass a case by leaving one out."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, create_model, model_validator

from pentad.metrics.registry import MetricJudge
from pentad.metrics.shapes.replies import Fields, one_of, prompt_for, reply_type, together
from pentad.model.errors import TooLargeError
from pentad.model.score import Scored, Skipped

ITEMS_PER_CALL = 40
MOST_ITEMS = 2000
_QUOTED_FAULTS = 3

Row = dict[str, Any]  # one item with what was said of it: {"item", "verdict", "reason"}
Words = Mapping[str, str]  # each verdict, with when to give it; the good one comes first


async def judge_each(
    judge: MetricJudge,
    instructions: str,
    items: Sequence[object],
    words: Words,
    **data: object,
) -> list[Row]:
    """One row per item, in order. No items cost no call."""
    return await ask_each(judge, *with_verdicts(instructions, words), items, data)


def with_verdicts(instructions: str, words: Words) -> tuple[str, Fields]:
    meanings = "".join(f"\n- {word}: {meaning}" for word, meaning in words.items())
    return f"{instructions} Verdicts:{meanings}", (("verdict", one_of(*words)),)


async def ask_each(
    judge: MetricJudge,
    instructions: str,
    fields: Fields,
    items: Sequence[object],
    data: Mapping[str, object],
    *,
    per_call: int = ITEMS_PER_CALL,
) -> list[Row]:
    check_count(len(items))
    instructions += "\nAnswer for every entry of <items>, under its number."

    async def ask_about(part: Sequence[object]) -> list[Row]:
        numbered = {str(number): item for number, item in enumerate(part, 1)}
        prompt = prompt_for(judge, instructions, {**data, "items": numbered})
        reply = await judge.ask(prompt, _numbered_reply(fields, judge.include_reason, len(part)))
        answers = reply.model_dump()
        return [{"item": item, **answers[number]} for number, item in numbered.items()]

    parts = (items[start : start + per_call] for start in range(0, len(items), per_call))
    return [row for rows in await together(map(ask_about, parts)) for row in rows]


def check_count(items: int) -> None:
    if items > MOST_ITEMS:
        raise TooLargeError(
            f"the case has {items:,} items to judge, and the limit is {MOST_ITEMS:,}. Split it."
        )


@lru_cache(maxsize=2048)
def _numbered_reply(fields: Fields, with_reason: bool, count: int) -> type[BaseModel]:
    """An object with the keys "1" to `count`: unlike a list, it cannot slip by one."""
    entry = reply_type(fields, with_reason)
    entries: dict[str, Any] = {str(number): (entry, ...) for number in range(1, count + 1)}

    def one_for_each(reply: Any) -> Any:
        if isinstance(reply, dict):
            numbers = {key for key in reply if str(key).isdecimal()}
            if numbers != entries.keys():
                raise ValueError(
                    f"the verdicts do not match the items in number: {len(numbers)} verdicts for "
                    f'{count} items, which need the keys "1" to "{count}"'
                )
        return reply

    validators: dict[str, Any] = {"one_for_each": model_validator(mode="before")(one_for_each)}
    return create_model("Verdicts", __validators__=validators, **entries)


def share(
    rows: Sequence[Row],
    noun: str,
    good: Collection[str],
    *,
    left_out: Collection[str] = (),
) -> Scored | Skipped:
    """The share of good verdicts, among those not left out. With none to count, it is skipped."""
    counted = [row for row in rows if row["verdict"] not in left_out]
    if not counted:
        return Skipped(f"There are no {noun} to check.")
    value = sum(row["verdict"] in good for row in counted) / len(counted)
    return Scored(value, explain(counted, noun, good), list(rows))


def explain(rows: Sequence[Row], noun: str, good: Collection[str]) -> str:
    """The counts, then the judge's words on the first faults. This costs no further call."""
    counts = Counter(row["verdict"].replace("_", " ") for row in rows)
    tally = ", ".join(f"{count} {word}" for word, count in counts.items())
    faults = [row for row in rows if row["verdict"] not in good]
    reasons = dict.fromkeys(row["reason"] for row in faults if row.get("reason"))
    return " ".join([f"{noun.capitalize()}: {tally}.", *list(reasons)[:_QUOTED_FAULTS]])
