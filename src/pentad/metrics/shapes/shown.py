"""How tool calls, traces and conversations are shown to a judge."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pentad.model.case import as_text
from pentad.model.records import stated
from pentad.model.run import Span, ToolCall, Turn


def show_call(call: ToolCall) -> dict[str, Any]:
    return stated(
        tool=call.name,
        description=call.description,
        arguments=call.input_parameters,
        result=_as_shown(call.output),
    )


def show_calls(calls: Iterable[ToolCall] | None) -> list[dict[str, Any]] | None:
    return None if calls is None else [show_call(call) for call in calls]


def show_trace(trace: Sequence[Span] | None) -> list[dict[str, Any]] | None:
    """The steps in order. A model call's input is left out, since it repeats those before it."""
    if trace is None:
        return None
    return [_show_step(span) for span in trace if span.kind != "verdict" and not span.overhead]


def _show_step(span: Span) -> dict[str, Any]:
    by = span.agent_name if span.is_agents else span.agent_role
    if not span.is_call:
        return stated(
            step=span.kind,
            by=by,
            name=span.name,
            text=span.content,
            to=span.selected_next_agent,
            error=span.error,
        )
    documents = None if span.documents is None else [each.text for each in span.documents]
    results = (span.tool_result, span.content, documents)
    return stated(
        step=span.kind,
        by=by,
        name=span.tool_name or span.name,
        arguments=span.input if span.tool_args is None else span.tool_args,
        result=_as_shown(next((result for result in results if result is not None), None)),
        error=span.tool_error or span.error,
    )


def show_turn(turn: Turn, fields: Collection[str]) -> dict[str, Any]:
    extras = stated(
        retrieval_context=turn.retrieval_context,
        tools_called=show_calls(turn.tools_called),
        metadata=turn.metadata,
    )
    asked_for = {name: value for name, value in extras.items() if name in fields}
    return {"role": turn.role, "content": turn.content, **asked_for}


def _as_shown(value: object) -> str | None:
    """Whole, since how a call ended is often said last."""
    return None if value is None else as_text(value)
