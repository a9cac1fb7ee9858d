"""Filters on traces, spans and threads, in the shape of Confident AI's filter sets.

A category gives an item's values: a thread has those of all its traces, and a trace those of all
its spans. A condition holds if some value meets it, and its negation if none does.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from pentad.model.case import as_text, case_from_run, case_from_span
from pentad.model.errors import InputError, did_you_mean
from pentad.model.rule import NOUNS, SpanType
from pentad.model.run import Run, Span
from pentad.model.score import Target

MOST_FILTERS = 100
MOST_VALUES = 1000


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
_STATUSES = ("SUCCESS", "ERRORED")
_WORDS = {
    "Trace Status": _STATUSES,
    "Span Status": _STATUSES,
    "Status": _STATUSES,
    "Span Type": get_args(SpanType),
}
_NUMBERS = ("Latency", "Trace Count", "Top-K", "Chunk Size")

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
CONDITIONS = (*_NEGATIONS.values(), *_NEGATIONS, "Contains only", *_ORDERS, "Is between")
SIGNS = {
    "!=": "Is not",
    "!~": "Does not contain",
    "<=": "Is equal or less than",
    ">=": "Is equal or greater than",
    "=": "Is",
    "~": "Contains",
    "<": "Is less than",
    ">": "Is greater than",
}


def filters_from_lines(lines: Iterable[str]) -> dict[str, Any] | None:
    """Lines such as `environment=production` or `metadata.tier>=2`, all of which must hold."""
    filters = []
    for line in filter(str.strip, lines):
        sign = re.search("|".join(SIGNS), line)
        if sign is None:
            raise InputError(
                f"The filter '{line}' has none of {' '.join(SIGNS)}. "
                "Write one like environment=production or metadata.tier>=2."
            )
        category, _, key = line[: sign.start()].strip().partition(".")
        value = line[sign.end() :].strip()
        one = {"category": category, "condition": SIGNS[sign[0]], "value": value}
        filters.append(one | {"key": key} if key else one)
    groups = [{"operator": "AND", "filters": filters}]
    return {"operator": "AND", "groups": groups} if filters else None


def in_words(filters: Mapping[str, Any] | None) -> str:
    """Checked filters, as "Environment is production and (Tags has a or Tags has b)"."""

    def one(category: str, condition: str, value: Any, key: str | None) -> str:
        name = f"{category}.{key}" if key else category
        return f"{name} {condition.lower()} {as_text(value)}".strip()

    groups = filters["groups"] if filters else []
    said = [f" {g['operator'].lower()} ".join(one(**f) for f in g["filters"]) for g in groups]
    if not filters or len(groups) == 1:
        return "".join(said)
    return f" {filters['operator'].lower()} ".join(f"({group})" for group in said)


def checked_filters(filters: Any, target: Target) -> dict[str, Any] | None:
    """In the one spelling that is stored, or None if there is no filter. Raises InputError."""
    if filters is None:
        return None
    joined_by, given = _joined(filters, "groups", "filters")
    groups, count = [], 0
    for g, group in enumerate(given):
        where = f"filters.groups[{g}]"
        word, parts = _joined(group, "filters", where)
        if (count := count + len(parts)) > MOST_FILTERS:
            raise InputError(f"filters: at most {MOST_FILTERS}. 'Is one of' takes a list.")
        ones = [_checked(one, target, f"{where}.filters[{n}]") for n, one in enumerate(parts)]
        groups += [{"operator": word, "filters": ones}] if ones else []
    return {"operator": joined_by, "groups": groups} if groups else None


def _joined(given: Any, key: str, where: str) -> tuple[str, list[Any]]:
    if not isinstance(given, Mapping) or not isinstance(given.get(key), list):
        raise InputError(f'{where}: give an object like {{"operator": "AND", "{key}": [...]}}.')
    return _one_of(given.get("operator", "AND"), ("AND", "OR"), f"{where}.operator"), given[key]


def _one_of(given: Any, known: Iterable[str], where: str) -> str:
    def folded(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    said = as_text(given)[:200]
    for name in known:
        if folded(name) == folded(said):
            return name
    hint = did_you_mean(said, known)
    raise InputError(f"{where}: '{said}' is not offered.{hint} Use one of: {', '.join(known)}.")


def _checked(one: Any, target: Target, where: str) -> dict[str, Any]:
    if not isinstance(one, Mapping):
        raise InputError(f"{where}: give an object with category, condition and value.")
    category = _one_of(one.get("category"), CATEGORIES, f"{where}.category")
    condition = _one_of(one.get("condition"), CONDITIONS, f"{where}.condition")
    key = one.get("key") or None
    if category == "Trace Count" and target != "thread":
        raise InputError(f"{where}: Trace Count is a thread's, not a {NOUNS[target]}'s.")
    if (category == "Metadata") != isinstance(key, str):
        raise InputError(f"{where}.key: Metadata needs a key, and no other category takes one.")
    value = _checked_value(one.get("value"), category, condition, f"{where}.value")
    return {"category": category, "condition": condition, "value": value, "key": key}


def _checked_value(value: Any, category: str, condition: str, where: str) -> Any:
    if condition.endswith("empty"):
        return ""
    values = value if isinstance(value, list) else [value]
    plain = all(isinstance(each, str | int | float) for each in values)
    if not plain or not 0 < len(values) <= MOST_VALUES or "" in values:
        raise InputError(f"{where}: give a text, a number, or a list of 1 to {MOST_VALUES}.")
    wanted = 2 if condition == "Is between" else 1 if condition in _ORDERS else None
    if wanted and category not in (*_NUMBERS, "Metadata"):
        raise InputError(f"{where}: {category} is no number, so '{condition}' cannot hold.")
    numbers = [_number(each) for each in values]
    if (wanted or category in _NUMBERS) and (None in numbers or wanted not in (None, len(values))):
        raise InputError(f"{where}: give {'a list of two numbers' if wanted == 2 else 'a number'}.")
    texts = [as_text(each) for each in values]
    if category in _WORDS:
        texts = [_one_of(text, _WORDS[category], where) for text in texts]
    if isinstance(value, list):
        return texts
    return texts[0] if isinstance(value, str | bool) else value


def _number(value: Any) -> float | None:
    try:
        return float(value) if not isinstance(value, bool) and math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def matcher(filters: Mapping[str, Any] | None, span_type: str | None = None) -> Test:
    """`filters` come from `checked_filters`."""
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
