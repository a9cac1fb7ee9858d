"""A run's steps in the run file: flat `events`, or `spans` as an export writes them."""

import dataclasses
from typing import Any, get_args

from pentad.formats import values as v
from pentad.formats.runs import run_parts
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import (
    NOT_AGENT_ROLES,
    USAGE_FIELDS,
    ClaimLabel,
    Source,
    Span,
    SpanKind,
    Verdict,
)

_KINDS: dict[str, SpanKind] = {
    "agent_message": "message",
    "tool_call": "tool",
    "tool_result": "tool",
    "tool_error": "tool",
    "handoff": "handoff",
    "selector_decision": "selector",
    "final_answer": "final_answer",
    "evaluator_score": "verdict",
}


def _stretch(value: Any) -> list[int]:
    places = v.each(v.count)(value) or []
    if len(places) != 2:
        raise v.Unreadable("a stretch of the answer is its start and its end, such as [4, 9].")
    return list(places)


_BY_TYPE: dict[Any, v.Convert] = {
    bool | None: v.boolean,
    int | None: v.count,
    float | None: v.amount,
    str | None: v.text,
    list[str]: v.each(v.label, v.by_comma),
    list[str] | None: v.each(v.label, v.by_comma),
    list[Source]: run_parts.sources,
    list[list[int]] | None: v.each(_stretch),
}
_VERDICT = v.field_table(
    *((_BY_TYPE.get(field.type, v.anything), field.name) for field in dataclasses.fields(Verdict)),
    (v.real(0, 1), "confidence"),
    (v.label, "label claim_id"),
)
_ONLY_OURS = ("start", "end", "unsupported", "excerpted", "concludes")


def _verdict(value: Any) -> Verdict:
    given = v.mapping(value) or {}
    if not given.get("fingerprint"):  # not from an export, so these names may mean anything
        given = {name: each for name, each in given.items() if name not in _ONLY_OURS}
    verdict = Verdict(**v.fields_of(given, _VERDICT)[0])
    label = (verdict.label or "").casefold()
    if verdict.ok is None and verdict.supported is None and label in get_args(ClaimLabel):
        verdict.supported = label == "supported"
    return verdict


def _reason(value: Any) -> dict[str, Any] | None:
    value = v.structure(value)
    return {"summary": value} if isinstance(value, str) else v.mapping(value)


def _tool_error(value: Any) -> str | None:
    """Logs write false or "" for a call that went well, and may write true for one that did not."""
    return "error" if value is True else v.text(value) if value else None


_SHARED: list[tuple[v.Convert, str]] = [
    (v.label, "span_id parent_id agent_name/agent agent_role/role model_name/model"),
    (v.label, "call_id/tool_call_id tool_name/tool selected_next_agent metric_collection"),
    (v.text, "name input content error tool_result"),
    (v.anything, "tool_args"),
    (run_parts.sources, "documents"),
    (_reason, "selector_reason"),
    (_verdict, "eval_meta"),
    (v.count, "input_tokens/prompt_tokens output_tokens/completion_tokens"),
    (v.count, "cached_tokens cache_write_tokens tokens/total_tokens"),
    (v.amount, "cost_usd latency_ms"),
    (v.boolean, "overhead"),
    (v.moment, "started_at"),
    (v.mapping, "attributes"),
]
_EVENT = v.field_table(
    *_SHARED,
    (v.one_of(*_KINDS, message="agent_message"), "message_type"),
    (_tool_error, "tool_error"),
    (v.signed, "seq"),
    (lambda value: None, "run_id content_truncated tool_result_hash"),  # the store derives these
)
_SPAN = v.field_table(
    *_SHARED,
    (v.one_of(*get_args(SpanKind)), "kind"),
    (v.text, "tool_error"),
    (v.count, "seq result_seq"),
)


def _step(item: Any, table: dict[str, tuple[str, v.Convert]], type_key: str) -> dict[str, Any]:
    if isinstance(item, Span):
        item = dataclasses.asdict(item)
    known, rest = v.fields_of(v.mapping(item) or {}, table)
    if type_key not in known:
        example = "agent_message or tool_call" if type_key == "message_type" else "llm or tool"
        raise v.Unreadable(f"'{type_key}' is missing. Give one, such as {example}.")
    if rest:
        known["attributes"] = known.get("attributes", {}) | rest
    return known


_event_fields = v.each(lambda item: _step(item, _EVENT, "message_type"))
_span_fields = v.each(lambda item: _step(item, _SPAN, "kind"))


def spans_from_events(value: Any) -> list[Span]:
    """In the order of `seq` where every event has one, and otherwise as listed."""
    events = _event_fields(value) or []
    if all("seq" in event for event in events):
        events.sort(key=lambda event: event["seq"])
    timeline = Timeline()
    for event in events:
        event.pop("seq", None)
        _add_event(timeline, event.pop("message_type"), event)
    return timeline.spans


def _add_event(timeline: Timeline, message_type: str, event: dict[str, Any]) -> None:
    role = (event.get("agent_role") or event.get("agent_name", "")).casefold()
    if role in NOT_AGENT_ROLES:
        event["agent_role"] = role
    if message_type in ("tool_result", "tool_error"):
        _add_result(timeline, event, failed=message_type == "tool_error")
        return
    span = Span(kind=_KINDS[message_type], **event)
    if message_type == "tool_call":
        timeline.call(span)
        if span.tool_result is not None or span.tool_error is not None:
            result, error = span.tool_result, span.tool_error
            timeline.answer(span.call_id, result=result, error=error, tool_name=span.tool_name)
        if span.documents is not None:
            span.kind = "retriever"
        return
    if span.kind == "selector":
        span.overhead = event.get("overhead", True)
    if span.kind == "verdict" and span.eval_meta is None:
        span.eval_meta = Verdict()
    timeline.add(span)


def _add_result(timeline: Timeline, event: dict[str, Any], *, failed: bool) -> None:
    result, error = event.pop("tool_result", None), event.pop("tool_error", None)
    if failed and error is None:
        error, result = event.pop("content", None) or result or "error", None
    elif result is None and error is None:
        result = event.pop("content", "")
    span = timeline.answer(
        event.pop("call_id", None), result=result, error=error, tool_name=event.get("tool_name")
    )
    if "input_tokens" in event or "output_tokens" in event:
        event.setdefault("tokens", event.get("input_tokens", 0) + event.get("output_tokens", 0))
    for name, value in event.items():
        known = getattr(span, name)
        if known is None or name == "latency_ms":
            setattr(span, name, value)
        elif name in USAGE_FIELDS:
            setattr(span, name, known + value)
    if span.documents is not None:
        span.kind = "retriever"


def spans(value: Any) -> list[Span]:
    """Spans keep their own numbers; if any lacks one, all are numbered as listed."""
    steps = _span_fields(value) or []
    found = [Span(**step) for step in steps]
    numbers = [n for span in found for n in (span.seq, span.result_seq) if n is not None]
    if all("seq" in step for step in steps) and len(set(numbers)) == len(numbers):
        return sorted(found, key=lambda span: span.seq)
    for position, span in enumerate(found):
        answered = (span.tool_result, span.tool_error, span.documents) != (None, None, None)
        span.seq = 2 * position + 1
        span.result_seq = span.seq + 1 if span.is_call and answered else None
    return found
