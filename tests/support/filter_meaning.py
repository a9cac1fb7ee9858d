"""What a filter meant in 0.1.0, which tested loaded runs in Python. Its SQL must agree."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from pentad.model.case import as_text, case_from_run, case_from_span
from pentad.model.run import Run, Span, SpanType


class Item(NamedTuple):
    runs: Sequence[Run]  # several for a thread
    span: Span | None = None


Test = Callable[[Item], bool]
Values = Callable[[Item], Iterable[Any]]


def span_type_of(span: Span) -> str:
    return span.kind.upper() if span.kind.upper() in get_args(SpanType) else "SPAN"


def _of_traces(read: Callable[[Run], Any]) -> Values:
    return lambda item: map(read, item.runs)


def _of_spans(read: Callable[[Span], Any]) -> Values:
    def values(item: Item) -> Iterable[Any]:
        spans = [item.span] if item.span else (span for run in item.runs for span in run.spans)
        return (read(span) for span in spans if span.span_id)

    return values


def _own(of_trace: Callable[[Run], Any], of_span: Callable[[Span], Any]) -> Values:
    return lambda item: [of_span(item.span)] if item.span else map(of_trace, item.runs)


def _attribute(name: str) -> Callable[[Span], Any]:
    return lambda span: (span.attributes or {}).get(name)


def _extra(name: str) -> Values:
    return _of_traces(lambda run: _within(run.metadata, f"_confident.{name}"))


def _within(data: Any, key: str) -> Any:
    """A dot in the key goes one level down, unless it is part of a name."""
    if not isinstance(data, Mapping):
        return None
    first, _, rest = key.partition(".")
    return data[key] if key in data else _within(data.get(first), rest) if rest else None


def _trace_status(run: Run) -> str:
    return "ERRORED" if run.status in ("crashed", "timeout") else "SUCCESS"


def _span_status(span: Span) -> str:
    return "ERRORED" if span.error or span.tool_error else "SUCCESS"


def _tools(item: Item) -> Iterable[str]:
    """Of a span, its own call or those that it states, without those of the spans inside it."""
    span = item.span
    cases = (case_from_span(run, span, {}) if span else case_from_run(run) for run in item.runs)
    return (call.name for case in cases for call in case.tools_called or ())


_field = operator.attrgetter
CATEGORIES: dict[str, Values] = {
    "Environment": _of_traces(_field("environment")),
    "User Id": _of_traces(_field("user_id")),
    "Customer Id": _extra("customer_id"),
    "Customer Name": _extra("customer_name"),
    "Thread Id": _of_traces(_field("thread_id")),
    "Trace UUID": _of_traces(_field("run_id")),
    "Trace Name": _of_traces(_field("name")),
    "Trace Status": _of_traces(_trace_status),
    "Trace Tags": _of_traces(_field("tags")),
    "Tags": _of_traces(_field("tags")),
    "Trace Count": lambda item: [len(item.runs)],
    "Span UUID": _of_spans(_field("span_id")),
    "Span Name": _of_spans(_field("name")),
    "Span Type": _of_spans(span_type_of),
    "Span Status": _of_spans(_span_status),
    "Model": _of_spans(_field("model_name")),
    "Provider": _of_spans(_attribute("provider")),
    "Integration": _of_spans(_attribute("integration")),
    "Embedder": _of_spans(_attribute("embedder")),
    "Top-K": _of_spans(_attribute("top_k")),
    "Chunk Size": _of_spans(_attribute("chunk_size")),
    "Prompt Alias": _of_spans(_attribute("prompt_alias")),
    "Prompt Version": _of_spans(_attribute("prompt_version")),
    "Prompt Label": _of_spans(_attribute("prompt_label")),
    "Prompt Commit Hash": _of_spans(_attribute("prompt_commit_hash")),
    "Name": _own(_field("name"), _field("name")),
    "Status": _own(_trace_status, _span_status),
    "Latency": _own(_field("latency_ms"), _field("latency_ms")),
    "Metadata": _own(_field("metadata"), _attribute("metadata")),
    "Tools Called": _tools,
    "Called tool": _tools,
}

_ORDERS = {
    "Is less than": operator.lt,
    "Is equal or less than": operator.le,
    "Is greater than": operator.gt,
    "Is equal or greater than": operator.ge,
}
_NEGATIONS = {
    "Is not": "Is",
    "Does not equal": "Is equal to",
    "Has not": "Has",
    "Is not one of": "Is one of",
    "Does not contain": "Contains",
    "Is empty": "Is not empty",
}


def _number(value: Any) -> float | None:
    try:
        return float(value) if not isinstance(value, bool) and math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def matcher(filters: Mapping[str, Any] | None, span_type: str | None = None) -> Test:
    joins = {"AND": all, "OR": any}
    groups = [
        (joins[group["operator"]], [_test(**one) for one in group["filters"]])
        for group in (filters["groups"] if filters else ())
    ]
    outer = joins[filters["operator"]] if filters else all

    def matches(item: Item) -> bool:
        if span_type and item.span and span_type_of(item.span) != span_type:
            return False
        return outer(join(test(item) for test in tests) for join, tests in groups)

    return matches


def _test(category: str, condition: str, value: Any, key: str | None) -> Test:
    holds = _condition(_NEGATIONS.get(condition, condition), value)

    def test(item: Item) -> bool:
        found = (_within(each, key) if key else each for each in CATEGORIES[category](item))
        flat = (one for each in found for one in (each if isinstance(each, list) else [each]))
        return holds([one for one in flat if one not in (None, "")]) != (condition in _NEGATIONS)

    return test


def _condition(condition: str, value: Any) -> Callable[[list[Any]], bool]:
    texts = {as_text(each) for each in (value if isinstance(value, list) else [value])}
    limits = {number for text in texts if (number := _number(text)) is not None}

    def equals(found: Any) -> bool:
        # The text "007" is not the text "7", but the number 7 is 7.0.
        return (
            found in texts
            if isinstance(found, str)
            else (as_text(found) in texts or _number(found) in limits)
        )

    def in_order(found: Any) -> bool:
        if (number := _number(found)) is None:
            return False
        if condition == "Is between":
            return min(limits) <= number <= max(limits)
        return bool(_ORDERS[condition](number, min(limits)))

    def contains(found: Any) -> bool:
        return any(text.casefold() in as_text(found).casefold() for text in texts)

    if condition == "Is not empty":
        return bool
    if condition == "Contains only":
        return lambda values: bool(values) and all(map(equals, values))
    ordered = condition in _ORDERS or condition == "Is between"
    meets = in_order if ordered else contains if condition == "Contains" else equals
    return lambda values: any(map(meets, values))
