"""An ExportTraceServiceRequest in protobuf."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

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

_Found = Iterable[tuple[Resource, Iterable[Span | None]]]


def spans_in_protobuf(body: bytes, rejected: Rejections) -> Iterator[RawSpan]:
    """A bad span is added to `rejected`. A body that is no request at all is an InputError."""
    number = 0
    for resource, spans in _resources(body):
        shared = attributes_of(resource.attributes)
        for span in spans:
            number += 1
            try:
                if span is None:
                    raise ValueError("it is damaged, or holds text that is not UTF-8")
                yield _raw(span, shared)
            except ValueError as error:
                rejected.add(f"Span {number}: {error}.")


def _resources(body: bytes) -> _Found:
    try:
        whole = TracesData.FromString(body)  # on the wire, the same as a request
        return [(r.resource, scope.spans) for r in whole.resource_spans for scope in r.scope_spans]
    except DecodeError:
        pass
    try:
        return _span_by_span(body)
    except DecodeError:
        raise InputError(
            "This is not an OTLP ExportTraceServiceRequest in protobuf, or it is cut off."
        ) from None


def _span_by_span(body: bytes) -> _Found:
    """The parser refuses a whole request for one bad byte, so give it each span alone."""
    return [
        (Resource.FromString(b"".join(_fields(group, 1))), map(_span_or_none, _fields(scope, 2)))
        for group in _fields(body, 1)
        for scope in _fields(group, 2)
    ]


def _fields(message: bytes, number: int) -> list[bytes]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [f.data for f in fields if f.field_number == number and isinstance(f.data, bytes)]


def _span_or_none(data: bytes) -> Span | None:
    try:
        return Span.FromString(data)
    except DecodeError:
        return None


def _raw(span: Span, resource: dict[str, Any]) -> RawSpan:
    raw = RawSpan(
        hex_id(span.trace_id, TRACE_ID_BYTES, "trace id"),
        hex_id(span.span_id, SPAN_ID_BYTES, "span id"),
        parent_hex(span.parent_span_id),
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        attributes_of(span.attributes),
        resource,
    )
    if span.status.code == STATUS_ERROR:
        raw.failed, raw.status_message = True, span.status.message
    if events := span.events:
        raw.events = [(event.name, attributes_of(event.attributes)) for event in events]
    if links := span.links:
        raw.links = [link.trace_id.hex() for link in links]
    if span.flags & IS_REMOTE:
        raw.remote_parent = True
    return raw


def attributes_of(pairs: Any) -> dict[str, Any]:
    # A slice is made in one call, and most values are text: both save a third of the time.
    listed: list[KeyValue] = pairs[:]
    return {pair.key: (value := pair.value).string_value or value_of(value) for pair in listed}


def value_of(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [value_of(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return attributes_of(value.kvlist_value.values)
    if kind == "bytes_value":
        return value.bytes_value.hex()
    return getattr(value, kind) if kind else None
