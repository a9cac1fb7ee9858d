"""A verdict per item, over a conversation, with prompts that grow no faster than it does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from pentad.metrics.registry import MetricJudge
from pentad.metrics.shapes.replies import Fields, together
from pentad.metrics.shapes.shown import show_calls
from pentad.metrics.shapes.verdicts import ITEMS_PER_CALL, MOST_ITEMS, Row, ask_each, check_count
from pentad.model.run import ToolCall, Turn

UNANSWERED = "unanswered"
WINDOW = 10
Window = Annotated[
    int, Field(ge=1, le=100), "The judge sees at least this many exchanges up to each reply."
]


@dataclass(slots=True)
class Exchange:
    """What the user said and what came back. Turns in a row from one side are joined."""

    number: int
    user: str = ""
    assistant: str = ""
    passages: list[str] | None = None
    calls: list[ToolCall] = field(default_factory=list)
    unanswered: bool = False  # the assistant had its turn, and neither said nor did anything
    is_earlier: bool = False  # of an earlier visit, so it is only context


def exchanges_of(turns: Sequence[Turn], earlier: Sequence[Turn] | None = None) -> list[Exchange]:
    before = _grouped(earlier or ())
    groups = enumerate([*before, *_grouped(turns)], 1)
    return [_exchange(number, group, number <= len(before)) for number, group in groups]


def _grouped(turns: Sequence[Turn]) -> list[list[Turn]]:
    groups: list[list[Turn]] = []
    for turn in turns:
        if not groups or (turn.role == "user" and groups[-1][-1].role != "user"):
            groups.append([])
        groups[-1].append(turn)
    return groups


def _exchange(number: int, turns: Sequence[Turn], is_earlier: bool) -> Exchange:
    def said_by(role: str) -> str:
        return "\n".join(turn.content for turn in turns if turn.role == role).strip()

    retrieved = [turn.retrieval_context for turn in turns if turn.retrieval_context is not None]
    reply = said_by("assistant")
    calls = [call for turn in turns for call in turn.tools_called or ()]
    return Exchange(
        number,
        said_by("user"),
        reply,
        [passage for passages in retrieved for passage in passages] if retrieved else None,
        calls,
        unanswered=(turns[0].role, turns[-1].role) == ("user", "assistant")
        and not (reply or calls),
        is_earlier=is_earlier,
    )


def unanswered_rows(exchanges: Sequence[Exchange], **verdict: object) -> list[Row]:
    """What no judge is needed for: a turn with no reply counts against the assistant."""
    return [
        {"item": "", "exchange": each.number, **verdict, "reason": f"Exchange {n} got no reply."}
        for n, each in enumerate((each for each in exchanges if not each.is_earlier), 1)
        if each.unanswered
    ]


async def ask_about_exchanges(
    judge: MetricJudge,
    question: tuple[str, Fields],
    exchanges: Sequence[Exchange],
    items_of: Callable[[Exchange], Sequence[str]],
    *,
    window: int | None = WINDOW,
    show: Sequence[str] = (),
    **data: object,
) -> list[Row]:
    """Rows for the items of each exchange; each row names its `exchange`.

    A long conversation is cut into stretches, each sent once with the exchanges that lead up to
    it. With no `window`, it is sent whole in one call. `show` may hold "passages" and "calls".
    """
    scored = (each for each in exchanges if not each.is_earlier)
    items = {each.number: found for each in scored if (found := items_of(each))}
    check_count(sum(map(len, items.values())))

    async def ask_about(numbers: list[int]) -> list[Row]:
        seen = exchanges[max(numbers[0] - window, 0) : numbers[-1]] if window else exchanges
        asked = [{"exchange": number, "item": item} for number in numbers for item in items[number]]
        shown = {**data, "conversation": [_show(each, show) for each in seen]}
        per_call = ITEMS_PER_CALL if window else MOST_ITEMS
        rows = await ask_each(judge, *question, asked, shown, per_call=per_call)
        return [row | row["item"] for row in rows]

    stretches = _stretches(items, ITEMS_PER_CALL if window else MOST_ITEMS)
    return [row for rows in await together(map(ask_about, stretches)) for row in rows]


def _stretches(items: dict[int, Sequence[str]], most: int) -> Iterator[list[int]]:
    numbers: list[int] = []
    count = 0
    for number, found in items.items():
        if numbers and count + len(found) > most:
            yield numbers
            numbers, count = [], 0
        numbers.append(number)
        count += len(found)
    if numbers:
        yield numbers


def _show(exchange: Exchange, show: Sequence[str]) -> dict[str, Any]:
    shown = {
        "exchange": exchange.number,
        "user": exchange.user,
        "passages": exchange.passages if "passages" in show else None,
        "calls": show_calls(exchange.calls) if "calls" in show else None,
        "assistant": exchange.assistant,
    }
    return {name: value for name, value in shown.items() if value}


def by_exchange(rows: Sequence[Row]) -> defaultdict[int, list[Row]]:
    grouped: defaultdict[int, list[Row]] = defaultdict(list)
    for row in rows:
        grouped[row["exchange"]].append(row)
    return grouped
