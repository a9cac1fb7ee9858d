"""Spans for tests, in protobuf and in OTLP's JSON."""

import base64
import gzip
import json

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from pentad.formats.otlp.assemble import runs_of
from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.grouping import grouped
from pentad.formats.otlp.packed import pack, unpack
from pentad.formats.otlp.raw import Rejections
from pentad.formats.otlp.translate import translate
from pentad.ingest.waiting import caught_up
from pentad.model.selection import Selection
from pentad.store.runs import arrivals
from pentad.store.runs.records import load_runs
from pentad.text.masking import masked_json

PROTOBUF = {"content-type": "application/x-protobuf"}
JSON = {"content-type": "application/json"}
START_NS = 1_750_000_000 * 10**9


def _value(value):
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    kind = {bool: "bool", int: "int", float: "double", str: "string"}[type(value)]
    return AnyValue(**{f"{kind}_value": value})


def pairs(attributes):
    return [KeyValue(key=key, value=_value(value)) for key, value in (attributes or {}).items()]


def trace_id(number):
    return f"{number:032x}"


def span(number, parent=None, attributes=None, *, trace=1, name=None, error=None, **fields):
    """By default it starts `number` milliseconds into its trace, and lasts half of one."""
    start = START_NS + number * 10**6
    defaults = {
        "trace_id": trace.to_bytes(16),
        "span_id": number.to_bytes(8),
        "parent_span_id": parent.to_bytes(8) if parent else b"",
        "start_time_unix_nano": start,
        "end_time_unix_nano": start + 500_000,
        "status": Status(code=2, message=error) if error else None,
    }
    return Span(name=name or f"step {number}", attributes=pairs(attributes), **defaults | fields)


def llm(input_tokens=90, output_tokens=10, **more):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": input_tokens,
        "gen_ai.usage.output_tokens": output_tokens,
    } | more


def request_of(spans, resource=None):
    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    group.resource.attributes.extend(pairs(resource))
    group.scope_spans.add().spans.extend(spans)
    return request


def encoded(spans, resource=None):
    return request_of(spans, resource).SerializeToString()


def as_json(spans):
    request = MessageToDict(request_of(spans), use_integers_for_enums=True)
    for each in spans_in(request):
        for record in (each, *each.get("links", ())):
            for key in record.keys() & {"traceId", "spanId", "parentSpanId"}:
                record[key] = base64.b64decode(record[key]).hex()
    return request


def spans_in(request):
    return request["resourceSpans"][0]["scopeSpans"][0]["spans"]


def recorded_spans(*paths):
    requests = [ExportTraceServiceRequest.FromString(path.read_bytes()) for path in paths]
    groups = [group for request in requests for group in request.resource_spans]
    return [each for group in groups for scope in group.scope_spans for each in scope.spans]


def post(api, body, headers=PROTOBUF, *, zipped=False):
    if isinstance(body, dict):
        body, headers = json.dumps(body).encode(), JSON
    if zipped:
        body, headers = gzip.compress(body), headers | {"content-encoding": "gzip"}
    return api.request("POST", "/v1/traces", content=body, headers=headers)


def send(api, *spans):
    """Returns the reply's `partial_success`."""
    reply = post(api, encoded(spans))
    assert reply.status_code == 200, reply.content
    return ExportTraceServiceResponse.FromString(reply.content).partial_success


def stored(workspace):
    """By id, since the backlog is settled from both ends."""
    assert not caught_up(workspace).unsettled
    with workspace.store.read() as tx:
        found = load_runs(tx, Selection(project_id=workspace.project_id))
    return sorted(found, key=lambda run: run.run_id)


def arrived(spans, resource=None):
    """Through the backlog's format, which must lose nothing."""
    read = [translate(raw) for raw in spans_in_protobuf(encoded(spans, resource), Rejections())]
    groups = grouped(read)
    assert [masked_json(each.span) for each in unpack(pack(groups)[0])] == [
        masked_json(span) for group in groups for span in group.spans
    ]
    return read


def backlog(workspace):
    with workspace.store.read() as tx:
        return arrivals.backlog(tx)


def run_of(*spans, resource=None):
    [run] = runs_of(arrived(spans, resource))
    return run
