"""An ExportTraceServiceRequest in JSON.

OTLP writes ids in hex and keys in camel case. Protobuf's own JSON writer, which people save
traces with, uses base64, names for numbers and sometimes snake case, so those are read too.
"""

import base64
from collections.abc import Iterator
from functools import cache
from typing import Any

from pentad.formats.otlp.raw import (
    IS_REMOTE,
    SPAN_ID_BYTES,
    STATUS_ERROR,
    TRACE_ID_BYTES,
    RawSpan,
    Rejections,
    hex_id,
    parent_hex,
)
from pentad.model.errors import InputError

_WRONG_SHAPE = (AttributeError, TypeError, ValueError, OverflowError)


def is_request(value: Any) -> bool:
    return isinstance(value, dict) and ("resourceSpans" in value or "resource_spans" in value)


def spans_in_json(request: dict[str, Any], rejected: Rejections) -> Iterator[RawSpan]:
    """A bad span is added to `rejected`. A fault above the spans is an InputError."""
    number = 0
    for resource, spans in _resources(request):
        for span in spans:
            number += 1
            try:
                yield _raw(span, resource)
            except _WRONG_SHAPE as error:
                why = error if isinstance(error, ValueError) else "a field is of the wrong type"
                rejected.add(f"Span {number}: {str(why)[:200]}.")


def _resources(request: dict[str, Any]) -> list[tuple[dict[str, Any], list[Any]]]:
    try:
        return [
            (_attributes(group.get("resource") or {}), _list(scope, "spans"))
            for group in _list(request, "resourceSpans")
            for scope in _list(group, "scopeSpans")
        ]
    except _WRONG_SHAPE:
        raise InputError(
            'This is not OTLP JSON, which reads {"resourceSpans": [{"resource": {…}, '
            '"scopeSpans": [{"spans": […]}]}]}.'
        ) from None


@cache
def _snake(key: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)


def _get(record: dict[str, Any], key: str) -> Any:
    value = record.get(key)
    return record.get(_snake(key)) if value is None else value


def _list(record: dict[str, Any], key: str) -> list[Any]:
    items = _get(record, key) or []
    if not isinstance(items, list):
        raise ValueError(f"'{key}' must be a list")
    return items


def _text(record: dict[str, Any], key: str) -> str:
    text = _get(record, key) or ""
    if not isinstance(text, str):
        raise ValueError(f"'{key}' must be text")
    return text


def _id(record: dict[str, Any], key: str, size: int) -> bytes:
    text = _text(record, key)
    try:
        return bytes.fromhex(text) if len(text) == size * 2 else base64.b64decode(text)
    except ValueError:
        raise ValueError(f"'{key}' must be {size * 2} hex digits") from None


def _nanoseconds(span: dict[str, Any], key: str) -> int:
    try:
        return min(max(int(_get(span, key) or 0), 0), 2**64 - 1)
    except _WRONG_SHAPE:
        raise ValueError(f"'{key}' must be a whole number of nanoseconds") from None


def _raw(span: dict[str, Any], resource: dict[str, Any]) -> RawSpan:
    status = span.get("status") or {}
    return RawSpan(
        hex_id(_id(span, "traceId", TRACE_ID_BYTES), TRACE_ID_BYTES, "trace id"),
        hex_id(_id(span, "spanId", SPAN_ID_BYTES), SPAN_ID_BYTES, "span id"),
        parent_hex(_id(span, "parentSpanId", SPAN_ID_BYTES)),
        _text(span, "name"),
        _nanoseconds(span, "startTimeUnixNano"),
        _nanoseconds(span, "endTimeUnixNano"),
        _attributes(span),
        resource,
        status.get("code") in (STATUS_ERROR, str(STATUS_ERROR), "STATUS_CODE_ERROR"),
        _text(status, "message"),
        [(_text(event, "name"), _attributes(event)) for event in _list(span, "events")],
        [_id(link, "traceId", TRACE_ID_BYTES).hex() for link in _list(span, "links")],
        bool(int(span.get("flags") or 0) & IS_REMOTE),
    )


def _attributes(record: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {_text(pair, "key"): _value(pair.get("value")) for pair in _list(record, key)}


def _value(value: dict[str, Any] | None) -> Any:
    for kind, held in (value or {}).items():
        if held is None:
            continue
        match kind.removesuffix("Value").removesuffix("_value"):
            case "string" | "bool":
                return held
            case "int":
                return int(held)
            case "double":
                return float(held)
            case "array":
                return [_value(item) for item in _list(held, "values")]
            case "kvlist":
                return _attributes(held, "values")
            case "bytes":
                return base64.urlsafe_b64decode(held + "==").hex()  # either alphabet, padded or not
    return None
