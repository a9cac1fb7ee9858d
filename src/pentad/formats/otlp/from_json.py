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

WRONG_SHAPE = (AttributeError, TypeError, ValueError, OverflowError)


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
            except WRONG_SHAPE as error:
                why = error if isinstance(error, ValueError) else "a field is of the wrong type"
                rejected.add(f"Span {number}: {str(why)[:200]}.")


def _resources(request: dict[str, Any]) -> list[tuple[dict[str, Any], list[Any]]]:
    try:
        return [
            (attributes_of(group.get("resource") or {}), list_at(scope, "spans"))
            for group in list_at(request, "resourceSpans")
            for scope in list_at(group, "scopeSpans")
        ]
    except WRONG_SHAPE:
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


def list_at(record: dict[str, Any], key: str) -> list[Any]:
    items = _get(record, key) or []
    if not isinstance(items, list):
        raise ValueError(f"'{key}' must be a list")
    return items


def text_at(record: dict[str, Any], key: str) -> str:
    text = _get(record, key) or ""
    if not isinstance(text, str):
        raise ValueError(f"'{key}' must be text")
    return text


def id_at(record: dict[str, Any], key: str, size: int) -> bytes:
    text = text_at(record, key)
    try:
        return bytes.fromhex(text) if len(text) == size * 2 else base64.b64decode(text)
    except ValueError:
        raise ValueError(f"'{key}' must be {size * 2} hex digits") from None


def nanoseconds_at(span: dict[str, Any], key: str) -> int:
    try:
        return min(max(int(_get(span, key) or 0), 0), 2**64 - 1)
    except WRONG_SHAPE:
        raise ValueError(f"'{key}' must be a whole number of nanoseconds") from None


def _raw(span: dict[str, Any], resource: dict[str, Any]) -> RawSpan:
    status = span.get("status") or {}
    return RawSpan(
        hex_id(id_at(span, "traceId", TRACE_ID_BYTES), TRACE_ID_BYTES, "trace id"),
        hex_id(id_at(span, "spanId", SPAN_ID_BYTES), SPAN_ID_BYTES, "span id"),
        parent_hex(id_at(span, "parentSpanId", SPAN_ID_BYTES)),
        text_at(span, "name"),
        nanoseconds_at(span, "startTimeUnixNano"),
        nanoseconds_at(span, "endTimeUnixNano"),
        attributes_of(span),
        resource,
        status.get("code") in (STATUS_ERROR, str(STATUS_ERROR), "STATUS_CODE_ERROR"),
        text_at(status, "message"),
        [(text_at(event, "name"), attributes_of(event)) for event in list_at(span, "events")],
        [id_at(link, "traceId", TRACE_ID_BYTES).hex() for link in list_at(span, "links")],
        bool(int(span.get("flags") or 0) & IS_REMOTE),
    )


def attributes_of(record: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {text_at(pair, "key"): value_of(pair.get("value")) for pair in list_at(record, key)}


def value_of(value: dict[str, Any] | None) -> Any:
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
                return [value_of(item) for item in list_at(held, "values")]
            case "kvlist":
                return attributes_of(held, "values")
            case "bytes":
                return base64.urlsafe_b64decode(held + "==").hex()  # either alphabet, padded or not
    return None
