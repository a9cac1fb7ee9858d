"""One OpenTelemetry span as one Span, by itself. What is understood leaves its attributes."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from pentad.formats.otlp import chat, endings, envelopes, events, messages, values
from pentad.formats.otlp.conventions import anthropic, autogen, genai, logfire
from pentad.formats.otlp.conventions.rules import MENDS, RULES, understand
from pentad.formats.otlp.notes import NOTES, Arrived
from pentad.formats.otlp.raw import RawSpan
from pentad.formats.otlp.usage import add_usage
from pentad.model.run import Span
from pentad.text.prompt_versions import version_in

# Fields that stay among a span's attributes, under the names that the API and metrics read.
_KEPT = frozenset(
    {"provider", "integration", "description", "metadata", "prompt_version", "prompt_alias"}
    | {"expected", "context", "retrieval_context", "tools_called", "expected_tools"}
    | {"cost_per_input_token", "cost_per_output_token", "embedder", "top_k", "chunk_size"}
    | {"prompt_label", "prompt_commit_hash"}
    | {"available_tools", "agent_handoffs"}
)
_OF_TRACE = {r.field: r.field.partition(".")[2] for r in RULES.values() if "." in r.field}
# LlamaIndex traces the methods that prepare or wrap a model call as calls of their own.
_AROUND_A_CALL = re.compile(r"\._(?:prepare|validate)_|^[A-Z]\w*\.a?(?:predict|stream)$")
_RAW = {"input": ("raw_input", "input_type"), "output": ("raw_output", "output_type")}
_ENVIRONMENT_KEYS = ("confident.trace.environment", *genai.ENVIRONMENT_KEYS)
_OF_A_RESPONSE = re.compile(f"""["'](?:{chat.OF_A_RESPONSE})["']:""")
_MENDED = tuple(key for key, _ in MENDS)
_STATING = ("confident.span.input", "confident.span.output")
_ENDINGS = {"interrupt": "paused", "limit_turns": "limit"}  # Strands' reasons for finishing

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_NS = 86_400 * 10**9
_EARLIEST_NS = 30 * 365 * _DAY_NS  # the year 2000
_LONGEST_NS = 30 * _DAY_NS


def translate(raw: RawSpan) -> Arrived:
    notes = autogen.runtime_notes(raw) if autogen.is_runtime(raw) else {}
    if raw.parent_id is None and (twin := anthropic.twins_of(raw)):
        notes["twin"] = twin
    if raw.events:
        raw.attributes = events.with_events(raw)
    if not raw.attributes.keys().isdisjoint(_MENDED):
        for key, mend in MENDS:
            if key in raw.attributes:
                mend(raw)
    said, rest = understand(raw.attributes)
    if raw.parent_id and (raw.remote_parent or said.get("is_root")):
        notes["remote"] = True
    if raw.resource:
        _add_resource(raw, said, rest, is_root=raw.parent_id is None or "remote" in notes)

    kind = said.get("kind") or _guessed_kind(said)
    if kind == "llm" and logfire.REQUEST in raw.attributes and logfire.opens_stream(raw):
        kind = "set_up"
    is_answer = kind == "tool" and said.get("tool_name", raw.name) in endings.ANSWERING_TOOLS
    is_uncounted = kind == "llm" and "input_tokens" not in said
    if is_answer or (is_uncounted and _AROUND_A_CALL.search(raw.name)):
        kind = "other"
    elif kind in ("set_up", "check"):
        notes[kind] = True
    elif kind == "embedding":
        said.setdefault("input_tokens", said.get("total_tokens"))
    span = Span(
        kind="other" if kind in ("set_up", "check", "embedding") else kind,  # type: ignore[arg-type]
        span_id=raw.span_id,
        parent_id=raw.parent_id,
        name=said.get("name") or raw.name or None,
        agent_name=said.get("agent"),
        model_name=said.get("model"),
        metric_collection=said.get("metric_collection"),
    )
    if kind == "agent":
        span.agent_name = span.agent_name or said.get("entity") or span.name
    elif span.agent_name:
        notes["agent"] = span.agent_name
    _add_times(raw, span, notes)
    _add_content(raw, span, said, notes)
    add_usage(span, said, rest)
    if "prompt_commit_hash" in said and (version := version_in(said["prompt_commit_hash"])):
        said.setdefault("prompt_version", version)
    if "metadata" in said and "prompt_version" not in said:
        _add_prompt_version(said)

    for field, value in said.items():
        if field in _KEPT:
            rest[field] = value
        elif field in _OF_TRACE:
            notes.setdefault("trace", {})[_OF_TRACE[field]] = value
    if raw.events and (others := _distinct_events(raw)):
        rest["events"] = others
    if notes:
        rest[NOTES] = notes
    span.attributes = rest or None
    return Arrived(raw.trace_id, span)


def _add_resource(
    raw: RawSpan, said: dict[str, Any], rest: dict[str, Any], *, is_root: bool
) -> None:
    for key in _ENVIRONMENT_KEYS:
        if type(name := raw.resource.get(key)) is str and 0 < len(name) <= values.LONGEST_LABEL:
            said.setdefault("trace.environment", name)
    if is_root and not raw.links:
        rest["resource"] = {k: v for k, v in raw.resource.items() if not k.startswith("telemetry.")}


def _guessed_kind(said: dict[str, Any]) -> str:
    """For a span that was annotated by hand, and names no operation."""
    if "tool_name" in said:
        return "tool"
    if "model" in said or "output_messages" in said:
        return "llm"
    return "retriever" if "documents" in said else "other"


def _add_times(raw: RawSpan, span: Span, notes: dict[str, Any]) -> None:
    if _EARLIEST_NS < raw.start_ns < time.time_ns() + _DAY_NS:
        span.started_at = _EPOCH + timedelta(0, 0, raw.start_ns // 1000)
        if 0 <= raw.end_ns - raw.start_ns <= _LONGEST_NS:
            span.latency_ms = (raw.end_ns - raw.start_ns) / 1e6
            return
    notes["clock"] = [raw.start_ns, raw.end_ns]


def _add_prompt_version(said: dict[str, Any]) -> None:
    version = said["metadata"].get("prompt_version", said["metadata"].get("promptVersion"))
    if type(version) in (str, int):
        said["prompt_version"] = str(version)


def _add_content(raw: RawSpan, span: Span, said: dict[str, Any], notes: dict[str, Any]) -> None:
    error = endings.error_of(raw, notes) if raw.failed else None
    if said.get("paused"):
        notes["paused"] = True
    span.documents = said.get("documents")
    if span.is_call:
        _add_call(raw, span, said, error, notes)
        return
    span.error = error
    if span.kind == "llm":
        _add_model_call(span, said, notes)
        return
    _add_step(span, said, notes)
    is_half = span.input is None or span.content is None
    if is_half and raw.parent_id is None and not raw.attributes.keys().isdisjoint(_STATING):
        notes["stated"] = True


def _prompt(said: dict[str, Any]) -> str | None:
    if not (prompt := said.get("input_messages")):
        return None
    system = [messages.message("system", said["instructions"])] if "instructions" in said else []
    return messages.written(system + prompt)


def _add_model_call(span: Span, said: dict[str, Any], notes: dict[str, Any]) -> None:
    """Where a tracer sends no messages, they are in the request and the reply that it logged."""
    span.input, span.content = said.get("input"), said.get("output")
    if span.input is None:
        if not said.get("input_messages") and (logged := _raw_text(said, "input")):
            said["input_messages"] = chat.with_instructions(logged)
        elif "raw_input" in said and said.get("input_messages"):
            said["input_messages"] = chat.restored_prompt(said["input_messages"], said["raw_input"])
        span.input = _prompt(said)
        if span.input is None:
            span.input = _raw_text(said, "input")
            if span.input and values.is_dump(span.input):
                notes["dump"] = ["input"]
        elif values.is_printed_object(span.input):
            notes["dump"] = ["input"]
    reply = said.get("output_messages")
    if '"citationsContent"' in said.get("raw_output", ""):  # OpenInference lists no cited words
        reply = chat.reply_in(values.parsed(said["raw_output"])) or reply
    if not reply and span.content is None and (logged := _raw_text(said, "output")) is not None:
        reply = chat.reply_in(values.parsed(logged))
        span.content = None if reply else logged
        if not reply and _is_whole_response(logged):
            notes.setdefault("dump", []).append("output")
    if reply and span.content is None:
        span.content = messages.said(reply)
    calls = [call for each in reply or () for call in each.get("tool_calls", ())]
    if calls := calls or said.get("calls", []):
        notes["calls"] = calls
    is_gemini = "gemini" in (span.model_name or "") and "raw_output" in said
    if is_gemini and (ran := chat.tools_run_in(said["raw_output"])):
        notes["ran"] = ran
    if reply and span.latency_ms == 0:  # it was noted afterwards, and not timed
        span.latency_ms = None


def _is_whole_response(logged: str) -> bool:
    """As opposed to JSON that the model wrote."""
    if not values.is_dump(logged):
        return False
    return not logged.startswith(("{", "[")) or _OF_A_RESPONSE.search(logged) is not None


def _add_step(span: Span, said: dict[str, Any], notes: dict[str, Any]) -> None:
    """What a framework logged stays whole, and is read once the run's other spans are at hand."""
    span.input, span.content = said.get("input"), said.get("output")
    if span.input is None:
        span.input = _raw_text(said, "input")
        if span.input is None:
            span.input = _prompt(said)
        elif values.is_dump(span.input):
            notes["dump"] = ["input"]
    if span.content is None:
        if reply := said.get("output_messages"):
            # Strands ends each block of text with a line break.
            span.content = (text := messages.last_reply(reply)) and text.removesuffix("\n")
        elif (logged := _raw_text(said, "output")) is not None:
            span.content = logged
            if values.is_dump(logged):
                notes.setdefault("dump", []).append("output")
    if span.content and endings.is_waiting(span.content):
        notes["paused"], span.content = True, None
    if ending := _ENDINGS.get(said.get("finish_reason", "")):
        notes[ending] = True


def _add_call(
    raw: RawSpan, span: Span, said: dict[str, Any], error: str | None, notes: dict[str, Any]
) -> None:
    given, result = said.get("input"), said.get("output")
    if given is None or "traceloop.entity.input" in raw.attributes:
        given = _raw_text(said, "input") or given or messages.last_words(said.get("input_messages"))
    if result is None or "traceloop.entity.output" in raw.attributes:
        logged = _raw_text(said, "output")
        result = logged if logged is not None else result
        result = messages.last_words(said.get("output_messages")) if result is None else result
    span.call_id = said.get("call_id") or raw.span_id
    span.tool_name, span.tool_args = said.get("tool_name"), values.parsed(given)
    if _STATING[0] not in raw.attributes:
        span.tool_args = envelopes.arguments(span.tool_args)
    if raw.failed and result == "{}":  # LangSmith's for none
        result = None
    if result and _STATING[1] not in raw.attributes:
        if span.kind == "retriever" and span.documents is None and "retrieval_context" not in said:
            span.documents = envelopes.documents(result)
        result, has_failed = envelopes.result(result)
        error = error or (result if has_failed else None)
        if endings.is_request_for_approval(result):
            notes["paused"], result, error = True, None, None
    span.tool_result, span.tool_error = None if result == error else result, error
    if span.kind == "tool":
        named = said.get("entity") or (span.name or "").removeprefix("execute_tool ")
        named = named.removesuffix(".__call__")
        span.tool_name = span.tool_name or named or None
    elif span.documents is None and "retrieval_context" in said:
        passages = enumerate(said.pop("retrieval_context"), 1)
        span.documents = [values.source(place, None, passage) for place, passage in passages]
    elif span.documents and "output" not in said:
        span.tool_result = None  # the raw result is the documents again


def _raw_text(said: dict[str, Any], side: str) -> str | None:
    field, type_field = _RAW[side]
    sent: str | None = said.get(field)
    is_json = sent is not None and said.get(type_field) == "application/json"
    return values.json_text(sent) if is_json else sent


def _distinct_events(raw: RawSpan) -> list[dict[str, Any]]:
    """One failure is often recorded twice, and a stream's every chunk as an empty event."""
    others = [{"name": n, **fields} for n, fields in raw.events if fields and n not in events.READ]
    return list({repr(event): event for event in others}.values())
