"""What a metric sees: one run, one span or one thread, under the same field names."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import orjson

from pentad.model.run import Run, Span, ToolCall, Turn
from pentad.model.score import Target

Children = Mapping[str | None, Sequence[Span]]  # by their parent's id


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """None means that the source does not say; an empty list, that there were none."""

    target: Target = "run"
    run_id: str | None = None
    span_id: str | None = None
    thread_id: str | None = None
    visit_at: datetime | None = None  # as on a Score

    input: str | None = None
    output: str | None = None
    expected: Any = None
    context: list[str] | None = None  # what is known to be true
    retrieval_context: list[str] | None = None  # what the application retrieved, best first
    tools_called: list[ToolCall] | None = None
    expected_tools: list[ToolCall] | None = None
    trace: list[Span] | None = None

    turns: list[Turn] | None = None
    earlier_turns: list[Turn] | None = None  # of a thread's earlier visits: context, and not scored
    scenario: str | None = None
    expected_outcome: str | None = None
    chatbot_role: str | None = None
    user_description: str | None = None

    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    run: Run | None = None  # only where the target is a whole run


_WHICH = ("target", "run_id", "span_id", "thread_id", "visit_at")
CASE_FIELDS = tuple(field.name for field in fields(Case) if field.name not in _WHICH)
# DeepEval's names for the same things.
FIELD_ALIASES = {"actual_output": "output", "expected_output": "expected"}


def as_text(value: Any, *, sort_keys: bool = False) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    options = orjson.OPT_NON_STR_KEYS | (orjson.OPT_SORT_KEYS if sort_keys else 0)
    try:
        return orjson.dumps(value, default=str, option=options).decode()
    except TypeError:  # files hold long integers and lone surrogates, which orjson refuses
        text = json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace").decode()


def case_from_run(run: Run) -> Case:
    """What the run states comes first; its spans supply the rest."""
    return Case(
        run_id=run.run_id,
        thread_id=run.thread_id,
        input=run.input,
        output=run.output,
        expected=run.expected,
        context=run.context,
        retrieval_context=_retrieved_in_run(run),
        tools_called=_called_in_run(run),
        expected_tools=run.expected_tools,
        trace=run.spans or None,
        turns=run.turns or turns_of_chat(run.spans),
        scenario=run.scenario,
        expected_outcome=run.expected_outcome,
        chatbot_role=run.chatbot_role,
        user_description=run.user_description,
        metadata=run.metadata,
        tags=run.tags,
        run=run,
    )


def case_from_span(run: Run, span: Span, children: Children | None = None) -> Case:
    """One step with those inside it. Its `attributes` may state any field, under its name here.

    For many spans of one run, pass `children_in(run)`.
    """
    stated = span.attributes or {}
    trace = _with_descendants(span, children_in(run) if children is None else children)
    given = span.tool_args if span.input is None else span.input
    output = span.tool_result if span.content is None else span.content
    retrieved = _texts(stated.get("retrieval_context"))
    called = _tool_calls(stated.get("tools_called"))
    metadata = stated.get("metadata")
    return Case(
        target="span",
        run_id=run.run_id,
        span_id=span.span_id or str(span.seq),
        thread_id=run.thread_id,
        input=None if given is None else as_text(given),
        output=output,
        expected=stated.get("expected", stated.get("expected_output")),
        context=_texts(stated.get("context")),
        retrieval_context=_retrieved(trace) if retrieved is None else retrieved,
        tools_called=_called(trace) if called is None else called,
        expected_tools=_tool_calls(stated.get("expected_tools")),
        trace=trace,
        metadata=metadata if isinstance(metadata, dict) else None,
        tags=run.tags,
    )


def turns_of_chat(spans: Sequence[Span]) -> list[Turn] | None:
    """A chat log as a conversation. A reply carries the calls made since the turn before it."""
    turns: list[Turn] = []
    steps: list[Span] = []

    def reply(content: str) -> None:
        turns.append(Turn("assistant", content, _retrieved(steps), _called(steps) or None))
        steps.clear()

    for span in spans:
        if span.is_call and span.is_agents:
            steps.append(span)
        elif span.content and span.agent_role == "user" and not span.is_call:
            if steps:
                reply("")
            turns.append(Turn("user", span.content))
        elif span.content and span.is_turn:
            reply(span.content)
    if steps:
        reply("")
    return turns if any(turn.role == "user" for turn in turns) else None


def _retrieved_in_run(run: Run) -> list[str] | None:
    return _retrieved(run.spans) if run.sources is None else [s.passage for s in run.sources]


def _called_in_run(run: Run) -> list[ToolCall] | None:
    if run.tools_called is not None:
        return run.tools_called
    if run.spans:
        return _called(run.spans)
    stated = [turn.tools_called for turn in run.turns or () if turn.tools_called is not None]
    return [call for calls in stated for call in calls] if stated else None


def _retrieved(spans: Iterable[Span]) -> list[str] | None:
    searches = (span for span in spans if span.documents is not None and not span.has_ids_alone)
    found = [span.documents or () for span in searches if span.is_agents]
    # A passage that two searches return counts once, at its first rank.
    passages = dict.fromkeys(source.passage for documents in found for source in documents)
    return list(passages) if found else None


def _called(spans: Iterable[Span]) -> list[ToolCall]:
    return [
        ToolCall(
            span.tool_name or span.name or span.kind,
            span.input if span.tool_args is None else span.tool_args,
            span.tool_error if span.tool_result is None else span.tool_result,
        )
        for span in spans
        # A tracer's retriever step is no tool unless it was called as one.
        if span.is_agents and (span.kind == "tool" or (span.is_call and span.tool_name))
    ]


def children_in(run: Run) -> Children:
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in run.spans:
        if span.parent_id is not None:
            children[span.parent_id].append(span)
    return children


def _with_descendants(root: Span, children: Children) -> list[Span]:
    found, opened = [root], set()
    for span in found:
        if span.span_id not in opened:  # parents can form a cycle
            opened.add(span.span_id)
            found += [s for s in children.get(span.span_id, ()) if s.span_id != root.span_id]
    return sorted(found, key=lambda span: span.seq)


def _texts(value: Any) -> list[str] | None:
    if value is None:
        return None
    return [as_text(item) for item in (value if isinstance(value, list) else [value])]


def _tool_calls(value: Any) -> list[ToolCall] | None:
    if not isinstance(value, list):
        return None
    return [_tool_call(item) for item in value]


def _tool_call(item: Any) -> ToolCall:
    if isinstance(item, ToolCall):
        return item
    if not isinstance(item, dict):
        return ToolCall(as_text(item))
    parameters = item.get("input_parameters", item.get("inputParameters"))
    return ToolCall(
        as_text(item.get("name", "")), parameters, item.get("output"), item.get("description")
    )
