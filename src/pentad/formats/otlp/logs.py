"""An ExportLogsServiceRequest, for the GenAI messages in it. Other records are passed over."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from pentad.formats.otlp import events, from_json, from_protobuf
from pentad.formats.otlp.raw import SPAN_ID_BYTES, TRACE_ID_BYTES, LogRecord, Rejections, hex_id
from pentad.model.errors import InputError

_NAME = "event.name"  # an attribute, from before a record had a field for it


def logs_in_protobuf(body: bytes, rejected: Rejections) -> Iterator[LogRecord]:
    """A message that names no span is added to `rejected`. Any other fault is an InputError."""
    try:
        whole = LogsData.FromString(body)  # on the wire, the same as a request
    except DecodeError:
        raise InputError(
            "This is not an OTLP ExportLogsServiceRequest in protobuf, or it is cut off."
        ) from None
    scopes = (scope for group in whole.resource_logs for scope in group.scope_logs)
    for number, sent in enumerate((each for scope in scopes for each in scope.log_records), 1):
        attributes = from_protobuf.attributes_of(sent.attributes)
        if name := _message_name(sent.event_name, attributes):
            ids, time_ns = (sent.trace_id, sent.span_id), sent.time_unix_nano
            fields = _fields(attributes, from_protobuf.value_of(sent.body))
            try:
                yield _record(*ids, time_ns or sent.observed_time_unix_nano, name, fields)
            except ValueError as error:
                rejected.add(f"Log record {number}: {error}.")


def logs_in_json(request: Any, rejected: Rejections) -> Iterator[LogRecord]:
    """A bad record is added to `rejected`. A fault above the records is an InputError."""
    listed = from_json.list_at
    try:
        scopes = [
            s for group in listed(request, "resourceLogs") for s in listed(group, "scopeLogs")
        ]
        records = [each for scope in scopes for each in listed(scope, "logRecords")]
    except from_json.WRONG_SHAPE:
        raise InputError(
            'This is not OTLP JSON, which reads {"resourceLogs": [{"scopeLogs": '
            '[{"logRecords": […]}]}]}.'
        ) from None
    for number, sent in enumerate(records, 1):
        try:
            attributes = from_json.attributes_of(sent)
            if name := _message_name(from_json.text_at(sent, "eventName"), attributes):
                yield _record(
                    from_json.id_at(sent, "traceId", TRACE_ID_BYTES),
                    from_json.id_at(sent, "spanId", SPAN_ID_BYTES),
                    from_json.nanoseconds_at(sent, "timeUnixNano")
                    or from_json.nanoseconds_at(sent, "observedTimeUnixNano"),
                    name,
                    _fields(attributes, from_json.value_of(sent.get("body"))),
                )
        except from_json.WRONG_SHAPE as error:
            why = error if isinstance(error, ValueError) else "a field is of the wrong type"
            rejected.add(f"Log record {number}: {str(why)[:200]}.")


def _message_name(stated: str, attributes: dict[str, Any]) -> str | None:
    name = stated or attributes.get(_NAME)
    return name if type(name) is str and name in events.READ else None


def _fields(attributes: dict[str, Any], body: Any) -> dict[str, Any]:
    attributes.pop(_NAME, None)
    if body is None:
        return attributes
    return attributes | (body if isinstance(body, dict) else {"body": body})


def _record(
    trace_id: bytes, span_id: bytes, time_ns: int, name: str, fields: dict[str, Any]
) -> LogRecord:
    ids = hex_id(trace_id, TRACE_ID_BYTES, "trace id"), hex_id(span_id, SPAN_ID_BYTES, "span id")
    return LogRecord(*ids, time_ns, name, fields)
