"""Signs that an agent is going round in circles, with no judge."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from pentad.metrics.facts.calls import has_arguments, repeated_call
from pentad.metrics.registry import metric
from pentad.metrics.shapes.verdicts import Row, share
from pentad.model.case import as_text
from pentad.model.run import Span, children_by_parent
from pentad.model.score import Result


@metric("Agent Loop Detection", axis="efficiency", threshold=1.0)
def agent_loop_detection(
    trace: list[Span],
    *,
    repetition_threshold: Annotated[
        int, Field(ge=2), "How many identical calls, or alike messages in a row, make a loop."
    ] = 3,
    similarity_threshold: Annotated[
        float, Field(gt=0, le=1), "How much of their wording two messages share to be alike."
    ] = 0.85,
) -> Result:
    """The share of loop checks that pass: repeated calls, stalled messages, and call cycles."""
    steps = [span for span in trace if span.is_agents and not span.overhead]
    rows = [
        _repeated_calls(steps, repetition_threshold),
        _stalled_messages(steps, repetition_threshold, similarity_threshold),
        _call_cycles(steps),
    ]
    return share([row for row in rows if row], "loop checks", ("clear",))


def _row(check: str, fault: str | None) -> Row:
    return {"item": check, "verdict": "looping" if fault else "clear", "reason": fault}


def _repeated_calls(steps: Sequence[Span], limit: int) -> Row | None:
    calls = [span for span in steps if span.is_call and has_arguments(span)]
    return _row("repeated calls", repeated_call(calls, limit)) if calls else None


def _stalled_messages(steps: Sequence[Span], limit: int, similarity: float) -> Row | None:
    said: defaultdict[str | None, list[str]] = defaultdict(list)
    for span in steps:
        if span.content and span.kind in ("message", "llm", "thought"):
            said[span.agent_name].append(span.content)
    if not said:
        return None
    for agent, messages in said.items():
        alike = 1
        for one, other in pairwise(map(_trigrams, messages)):
            alike = alike + 1 if len(one & other) / len(one | other) >= similarity else 1
            if alike >= limit:
                fault = f"{agent or 'The agent'} said nearly the same {limit} times in a row."
                return _row("stalled messages", fault)
    return _row("stalled messages", None)


def _trigrams(text: str) -> set[str]:
    """Of characters, since not every language puts spaces between its words."""
    text = " ".join(text.casefold().split())
    return {text[at : at + 3] for at in range(max(len(text) - 2, 1))}


def _call_cycles(steps: Sequence[Span]) -> Row | None:
    """A step that comes back to itself, with the same input, through some other step."""
    ids = {span.span_id for span in steps if span.span_id}
    children = children_by_parent(steps, ids)
    if len(children[None]) == len(steps):
        return None
    path: dict[object, None] = {}  # the steps now open, outermost first
    waiting = [(span, 0) for span in children.pop(None)]
    while waiting:
        span, depth = waiting.pop()
        while len(path) > depth:
            path.popitem()
        name = span.tool_name or span.name
        given = as_text([span.tool_args, span.input], sort_keys=True)
        step = (span.kind, name, given) if name else object()
        # Two tracers often record one call, one directly inside the other.
        if step in path and step != next(reversed(path)):
            return _row("call cycles", f"{name} leads back to itself with the same input.")
        path[step] = None
        waiting += [(child, len(path)) for child in children.pop(span.span_id, ())]
    return _row("call cycles", None)
