"""A judge's view of an agent's work: the result, the steps and the plan."""

from typing import Annotated

from pentad.metrics.registry import MetricJudge, metric
from pentad.metrics.shapes.arguments import Phrase
from pentad.metrics.shapes.rating import rate
from pentad.metrics.shapes.shown import show_call, show_calls, show_trace
from pentad.metrics.shapes.verdicts import judge_each, share
from pentad.model.run import Span, ToolCall, Turn
from pentad.model.score import Result, Scored

_NO_PLAN = "the agent states no plan"


@metric("Task Completion", version=2)
async def task_completion(
    input: str,
    judge: MetricJudge,
    output: str | None = None,
    trace: list[Span] | None = None,
    tools_called: list[ToolCall] | None = None,
    *,
    task: Annotated[Phrase | None, "The task, where the input does not make it plain."] = None,
) -> Result:
    """How much of its task the agent got done."""
    steps = show_trace(trace) or show_calls(tools_called)
    if not steps and not (output or "").strip():
        return Scored(0.0, "The agent gave no answer and took no step.")
    return await rate(
        judge,
        "How much of what the user wanted did the agent get done? Go by what its steps and answer "
        "show, not by what it says it achieved. Effort and style do not count.",
        {"task": task, "request": input, "steps": steps or None, "answer": output},
    )


@metric("Argument Correctness", version=2)
async def argument_correctness(
    input: str, tools_called: list[ToolCall], judge: MetricJudge, turns: list[Turn] | None = None
) -> Result:
    """The share of tool calls whose arguments suit the request."""
    rows = await judge_each(
        judge,
        "The items are the tool calls, in order, that an agent made for <request>. "
        "Are the arguments of each right, given what the agent knew by then?",
        [show_call(call) for call in tools_called],
        {
            "correct": "they are complete, and follow from the user's words or an earlier result",
            "incorrect": "one is wrong, made up or missing",
        },
        request=input,
        later_user_messages=[turn.content for turn in turns or () if turn.role == "user"][1:]
        or None,
    )
    return share(rows, "tool calls", ("correct",))


@metric("Step Efficiency", axis="efficiency", version=2)
async def step_efficiency(input: str, trace: list[Span], judge: MetricJudge) -> Result:
    """How directly the agent went about its task."""
    return await rate(
        judge,
        "How directly did the agent go about <request>? Mark down each of <steps> that was "
        "repeated, unused or not needed. Whether the result is right does not count.",
        {"request": input, "steps": show_trace(trace)},
    )


@metric("Plan Adherence", version=2)
async def plan_adherence(input: str, trace: list[Span], judge: MetricJudge) -> Result:
    """How closely the agent followed the plan that it stated."""
    return await rate(
        judge,
        "Find the plan that the agent states in <steps>. How closely did it then follow it? Mark "
        "down steps skipped, added or reordered. Whether the plan was good does not count.",
        {"request": input, "steps": show_trace(trace)},
        unless=_NO_PLAN,
    )


@metric("Plan Quality", version=2)
async def plan_quality(input: str, trace: list[Span], judge: MetricJudge) -> Result:
    """How well the plan that the agent stated would do the task."""
    return await rate(
        judge,
        "Find the plan that the agent states in <steps>. Would it fulfil <request>, completely, in "
        "a workable order and without waste? How it was carried out does not count.",
        {"request": input, "steps": show_trace(trace)},
        unless=_NO_PLAN,
    )
