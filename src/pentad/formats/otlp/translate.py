"""One OpenTelemetry span as one Span, by itself. What is understood leaves its attributes."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from pentad.formats.otlp import messages, values
from pentad.formats.otlp.conventions import autogen, confident, genai, openinference, openllmetry
from pentad.formats.otlp.notes import NOTES, Arrived
from pentad.formats.otlp.raw import RawSpan
from pentad.model.run import Span

_CONVENTIONS = (confident, genai, openinference, openllmetry)  # the first to give a field wins
_UNREADABLE = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
# Fields that stay among a span's attributes, under the names that the API and metrics read.
_KEPT = frozenset(
    {"provider", "integration", "description", "metadata", "prompt_version"}
    | {"expected", "context", "retrieval_context", "tools_called", "expected_tools"}
    | {"cost_per_input_token", "cost_per_output_token", "embedder", "top_k", "chunk_size"}
    | {"available_tools", "agent_handoffs"}
)
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"  # holds attributes of its span
_MOST_KEY_PARTS = 12
_LONGEST_KEY = 200

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_NS = 86_400 * 10**9
_EARLIEST_NS = 30 * 365 * _DAY_NS  # the year 2000
_LONGEST_NS = 30 * _DAY_NS


class _Rule(NamedTuple):
    rank: int
    field: str
    convert: Callable[[Any], Any]


_KEYS = [pair for each in _CONVENTIONS for pair in each.KEYS.items()]
_RULES = {key: _Rule(rank, *read) for rank, (key, read) in enumerate(_KEYS)}
_PREFIXES = tuple(key for key in _RULES if key.endswith("."))
_OF_TRACE = {r.field: r.field.partition(".")[2] for r in _RULES.values() if "." in r.field}


def translate(raw: RawSpan) -> Arrived:
    notes = autogen.runtime_notes(raw) if autogen.is_runtime(raw) else {}
    for name, details in raw.events:
        if name == _DETAILS_EVENT:
            raw.attributes = details | raw.attributes
    said, rest = _understand(raw.attributes)
    if raw.resource:
        _add_resource(raw, said, rest)

    kind = said.get("kind") or _guessed_kind(said)
    if kind == "set_up":
        notes["set_up"] = True
    elif kind == "embedding":
        said.setdefault("input_tokens", said.get("total_tokens"))
    span = Span(
        kind="other" if kind in ("set_up", "embedding") else kind,  # type: ignore[arg-type]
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
    _add_usage(span, said)

    for field, value in said.items():
        if field in _KEPT:
            rest[field] = value
        elif field in _OF_TRACE:
            notes.setdefault("trace", {})[_OF_TRACE[field]] = value
    if raw.events and (events := _distinct_events(raw)):
        rest["events"] = events
    if notes:
        rest[NOTES] = notes
    span.attributes = rest or None
    return Arrived(raw.trace_id, span)


def _understand(attributes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that the attributes give, and the attributes that give none."""
    found: list[tuple[_Rule, str, Any]] = []
    rest: dict[str, Any] = {}
    trees: dict[str, dict[str, Any]] = {}
    for key, value in attributes.items():
        if rule := _RULES.get(key):
            found.append((rule, key, value))
        elif not (key.startswith(_PREFIXES) and _plant(trees, key, value)):
            rest[key] = values.text(value) if type(value) is str else value
    found += [(_RULES[prefix], prefix[:-1], tree) for prefix, tree in trees.items()]
    rest.pop(NOTES, None)

    said: dict[str, Any] = {}
    ranks: dict[str, int] = {}
    for (rank, field, convert), key, sent in found:
        try:
            value = None if sent is None else convert(sent)
        except _UNREADABLE:
            rest[key] = sent
            continue
        if value is not None and (field not in said or rank < ranks[field]):
            said[field], ranks[field] = value, rank
    return said, rest


@lru_cache(maxsize=4096)
def _path(key: str) -> tuple[tuple[str, ...], str]:
    prefix = next(prefix for prefix in _PREFIXES if key.startswith(prefix))
    *branches, leaf = key.removeprefix(prefix).split(".", _MOST_KEY_PARTS)
    return (prefix, *branches), leaf


def _plant(trees: dict[str, Any], key: str, value: Any) -> bool:
    """Put a flattened value in its place. False if something else is there."""
    if len(key) > _LONGEST_KEY:
        return False
    branches, leaf = _path(key)
    for branch in branches:
        trees = trees.setdefault(branch, {})
        if type(trees) is not dict:
            return False
    return trees.setdefault(leaf, value) is value


def _add_resource(raw: RawSpan, said: dict[str, Any], rest: dict[str, Any]) -> None:
    for key in ("confident.trace.environment", *genai.ENVIRONMENT_KEYS):
        if type(name := raw.resource.get(key)) is str and 0 < len(name) <= values.LONGEST_LABEL:
            said.setdefault("trace.environment", name)
    if raw.parent_id is None and not raw.links:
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


def _add_content(raw: RawSpan, span: Span, said: dict[str, Any], notes: dict[str, Any]) -> None:
    given, answer = said.get("input"), said.get("output")
    if given is None and (prompt := said.get("input_messages", [])):
        system = (
            [messages.message("system", said["instructions"])] if "instructions" in said else []
        )
        given = messages.written(system + prompt)
    if reply := said.get("output_messages"):
        answer = messages.said(reply) if answer is None else answer
        calls = [call for each in reply for call in each.get("tool_calls", ())]
        if calls and span.kind == "llm":
            notes["calls"] = calls
    elif answer is None:
        answer = _raw_text(said, "raw_output", "output_type")
    if given is None:
        given = _raw_text(said, "raw_input", "input_type")

    error = _error(raw) if raw.failed else None
    span.documents = said.get("documents")
    if not span.is_call:
        span.input, span.content, span.error = given, answer, error
        return
    span.call_id = said.get("call_id") or raw.span_id
    span.tool_args, span.tool_error = values.parsed(given), error
    span.tool_result = None if answer == error else answer
    span.tool_name = said.get("tool_name")
    if span.kind == "tool":
        named = said.get("entity") or (span.name or "").removeprefix("execute_tool ")
        span.tool_name = span.tool_name or named or None
    elif span.documents is None and "retrieval_context" in said:
        passages = enumerate(said.pop("retrieval_context"), 1)
        span.documents = [values.source(place, None, passage) for place, passage in passages]
    elif span.documents and "output" not in said:
        span.tool_result = None  # the raw result is the documents again


def _raw_text(said: dict[str, Any], field: str, type_field: str) -> str | None:
    sent: str | None = said.get(field)
    is_json = sent is not None and said.get(type_field) == "application/json"
    return values.json_text(sent) if is_json else sent


def _error(raw: RawSpan) -> str:
    raised = [details for name, details in raw.events if name == "exception"]
    accounts = [
        raw.status_message,
        *(details.get(f"exception.{key}") for key in ("message", "type") for details in raised),
        raw.attributes.get("error.type"),
    ]
    return values.text(next(filter(None, accounts), "The span has the status ERROR."))


def _distinct_events(raw: RawSpan) -> list[dict[str, Any]]:
    """One failure is often recorded twice, and a stream's every chunk as an empty event."""
    events = [
        {"name": n, **details} for n, details in raw.events if details and n != _DETAILS_EVENT
    ]
    return list({repr(event): event for event in events}.values())


def _add_usage(span: Span, said: dict[str, Any]) -> None:
    fresh, output = said.get("input_tokens"), said.get("output_tokens")
    span.cost_usd, span.tokens = said.get("cost"), said.get("total_tokens")
    if fresh is None and output is None:
        return
    span.cached_tokens = said.get("cached_tokens", said.get("cache_reads_apart"))
    span.cache_write_tokens = said.get("cache_writes_apart")
    span.output_tokens = output
    if fresh is not None:
        span.input_tokens = fresh + _left_out_of_input(said)
    if span.tokens is None or (fresh is not None and output is not None):
        span.tokens = (span.input_tokens or 0) + (output or 0)
    if span.cost_usd is None and (
        "cost_per_input_token" in said or "cost_per_output_token" in said
    ):
        span.cost_usd = _cost_at_own_prices(span, said)


def _left_out_of_input(said: dict[str, Any]) -> int:
    """The cached tokens that the input count does not include yet.

    The conventions include them. Under a provider's own names they are apart, unless the span's
    total shows otherwise. And a part cannot be larger than its whole.
    """
    fresh, total = said["input_tokens"], said.get("total_tokens")
    reads = said.get("cached_tokens", said.get("cache_reads_apart", 0))
    cached: int = reads + said.get("cache_writes_apart", 0)
    if cached > fresh:
        return cached
    if total is None:
        return 0 if "cached_tokens" in said else cached
    return cached if total == fresh + cached + said.get("output_tokens", 0) else 0


def _cost_at_own_prices(span: Span, said: dict[str, Any]) -> float | None:
    priced = [
        (span.input_tokens, said.get("cost_per_input_token")),
        (span.output_tokens, said.get("cost_per_output_token")),
    ]
    costs = [None if price is None else n * price for n, price in priced if n is not None]
    return None if None in costs else sum(cost or 0.0 for cost in costs)
