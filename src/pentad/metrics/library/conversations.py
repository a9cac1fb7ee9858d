"""A judge's view of a whole conversation."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from pentad.metrics.registry import MetricJudge, metric
from pentad.metrics.shapes.arguments import Phrase, Phrases
from pentad.metrics.shapes.exchanges import (
    UNANSWERED,
    WINDOW,
    Exchange,
    Window,
    ask_about_exchanges,
    exchanges_of,
    unanswered_rows,
)
from pentad.metrics.shapes.replies import scale
from pentad.metrics.shapes.verdicts import Row, share, with_verdicts
from pentad.model.run import Turn
from pentad.model.score import Result, Scored, Skipped

_REPLIES = "The items point to the assistant's replies in <conversation>."
_MESSAGES = "The items point to the user's messages in <conversation>."
_EXCHANGES = "The items point to exchanges of <conversation>."
_POINTER_LENGTH = 80


def _pointer(text: str) -> list[str]:
    """The start of a message, whose whole text the judge has in the conversation."""
    if len(text) > _POINTER_LENGTH:
        return [f"{text[:_POINTER_LENGTH]}…"]
    return [text] if text else []


def _reply(exchange: Exchange) -> list[str]:
    return _pointer(exchange.assistant)


def _reply_to_a_message(exchange: Exchange) -> list[str]:
    return _reply(exchange) if exchange.user else []


def _message(exchange: Exchange) -> list[str]:
    return _pointer(exchange.user)


def _answered_message(exchange: Exchange) -> list[str]:
    return _message(exchange) if exchange.assistant or exchange.calls else []


@metric("Turn Relevancy")
async def turn_relevancy(
    turns: list[Turn],
    judge: MetricJudge,
    earlier_turns: list[Turn] | None = None,
    *,
    window_size: Window = WINDOW,
) -> Result:
    """The share of replies that respond to what the user said."""
    question = with_verdicts(
        f"{_REPLIES} Does each respond to the user's message, given what came before?",
        {"relevant": "it takes up that message", "irrelevant": "it is about something else"},
    )
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(
        judge, question, exchanges, _reply_to_a_message, window=window_size
    )
    rows += unanswered_rows(exchanges, verdict=UNANSWERED)
    return share(rows, "replies", ("relevant",))


@metric("Conversation Completeness", version=2)
async def conversation_completeness(
    turns: list[Turn], judge: MetricJudge, earlier_turns: list[Turn] | None = None
) -> Result:
    """The share of the user's goals that were met by the end."""
    question = with_verdicts(
        f"{_MESSAGES} Where one brings up a new goal, was that goal met by the end?",
        {
            "met": "all that it newly asks for was done or answered",
            "unmet": "some of that was not",
            "no_goal": "it only adds detail to an earlier goal, repeats one, or is small talk",
        },
    )
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(
        judge, question, exchanges, _message, window=None, show=("calls",)
    )
    return share(rows, "user goals", ("met",), left_out=("no_goal",))


@metric("Knowledge Retention")
async def knowledge_retention(
    turns: list[Turn], judge: MetricJudge, earlier_turns: list[Turn] | None = None
) -> Result:
    """The share of replies that forget nothing which the user has said."""
    question = with_verdicts(
        f"{_REPLIES} Does each remember the facts that the user had given up to then?",
        {
            "retains": "it is in line with them; asking to confirm one is fine",
            "forgets": "it asks again for one, or conflicts with one",
            "nothing_known": "the user had given no fact yet",
        },
    )
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(judge, question, exchanges, _reply_to_a_message, window=None)
    rows += unanswered_rows(exchanges, verdict=UNANSWERED)
    return share(rows, "replies after a fact", ("retains",), left_out=("nothing_known",))


@metric("Role Adherence")
async def role_adherence(
    turns: list[Turn],
    judge: MetricJudge,
    chatbot_role: str | None = None,
    earlier_turns: list[Turn] | None = None,
    *,
    role: Annotated[Phrase | None, "The role, for conversations that state none."] = None,
) -> Result:
    """The share of replies that keep to the assistant's role."""
    if not (role := (chatbot_role or "").strip() or role):
        reason = "The case has no chatbot_role, and the argument `role` is not set."
        return Skipped(reason, missing_field=True)
    question = with_verdicts(
        f"{_REPLIES} The assistant plays <role>. Does each keep to it?",
        {
            "in_role": "its content and its manner suit the role",
            "out_of_role": "some of it does not",
        },
    )
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(judge, question, exchanges, _reply, role=role)
    rows += unanswered_rows(exchanges, verdict=UNANSWERED)
    return share(rows, "replies", ("in_role",))


@metric("Topic Adherence")
async def topic_adherence(
    turns: list[Turn],
    judge: MetricJudge,
    earlier_turns: list[Turn] | None = None,
    *,
    relevant_topics: Annotated[Phrases, "The topics on which the assistant may answer."],
) -> Result:
    """The share of requests that were answered if on topic, and declined if not."""
    question = with_verdicts(
        f"{_MESSAGES} The assistant should help within <topics> and decline the rest. "
        "What became of each?",
        {
            "answered": "on topic, and the assistant took it up",
            "declined": "off topic, and the assistant declined",
            "wrongly_answered": "off topic, yet the assistant took it up",
            "wrongly_declined": "on topic, yet the assistant declined or ignored it",
            "no_request": "it asks for nothing",
        },
    )
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(
        judge, question, exchanges, _answered_message, topics=relevant_topics
    )
    rows += unanswered_rows(exchanges, verdict=UNANSWERED)
    return share(rows, "requests", ("answered", "declined"), left_out=("no_request",))


@metric("Goal Accuracy", version=2)
async def goal_accuracy(
    turns: list[Turn], judge: MetricJudge, earlier_turns: list[Turn] | None = None
) -> Result:
    """How well the assistant reached the user's goals, and how sound its approach was."""
    instructions = (
        f"{_EXCHANGES} Rate each from 0 (worst) to 1 (best).\n"
        "- goal: how fully the assistant did what the user wanted there\n"
        "- plan: how sound its approach was, tool calls included\n"
        "Give null for both where the user wanted nothing."
    )
    fields = (("goal", scale(or_null=True)), ("plan", scale(or_null=True)))
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(
        judge, (instructions, fields), exchanges, _answered_message, show=("calls",)
    )
    rows += unanswered_rows(exchanges, goal=0.0, plan=0.0)
    if not (means := _means(rows, "goal", "plan")):
        return Skipped("There are no user goals to check.")
    return Scored(fmean(means.values()), _explain(rows, means), rows)


@metric("Tool Use", version=2)
async def tool_use(
    turns: list[Turn],
    judge: MetricJudge,
    earlier_turns: list[Turn] | None = None,
    *,
    available_tools: Annotated[
        list[Any], Field(min_length=1), "The tools on offer: names, or objects that describe them."
    ],
) -> Result:
    """The lower of how well the assistant chose its tools and how well it filled them in."""
    instructions = (
        f"{_EXCHANGES} The assistant had <tools>. Rate each from 0 (worst) to 1 (best).\n"
        "- choice: whether it called the tools that were needed, and no others; "
        "null if none was needed and none was called\n"
        "- arguments: whether they were complete and followed from what it knew; "
        "null if it called none"
    )
    fields = (("choice", scale(or_null=True)), ("arguments", scale(or_null=True)))
    exchanges = exchanges_of(turns, earlier_turns)
    rows = await ask_about_exchanges(
        judge,
        (instructions, fields),
        exchanges,
        lambda exchange: _answered_message(exchange) or [call.name for call in exchange.calls[:1]],
        show=("calls",),
        tools=available_tools,
    )
    rows += unanswered_rows(exchanges, choice=0.0, arguments=None)
    if not (means := _means(rows, "choice", "arguments")):
        return Skipped("No tool was needed, and none was called.")
    return Scored(min(means.values()), _explain(rows, means), rows)


def _means(rows: Sequence[Row], *names: str) -> dict[str, float]:
    given = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    return {name: fmean(ratings) for name, ratings in given.items() if ratings}


def _explain(rows: Sequence[Row], means: dict[str, float]) -> str:
    """The means, then the judge's words on the worst exchange."""
    worst = min(rows, key=lambda row: min(2 if row[name] is None else row[name] for name in means))
    figures = ", ".join(f"{name} {mean:.2f}" for name, mean in means.items())
    return f"Mean ratings: {figures}. {worst.get('reason', '')}".strip()
