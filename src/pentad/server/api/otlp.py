"""OTLP: take an export request, and answer once what it holds is committed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from pentad.formats.otlp.from_json import is_request, spans_in_json
from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.logs import logs_in_json, logs_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.ingest.intake import Intake
from pentad.model.errors import InputError, TooLargeError
from pentad.server.api.wire import json_body
from pentad.server.errors import LOGS_PATH, OTLP_PATH, PROTOBUF, is_protobuf
from pentad.server.refusal import Refusal
from pentad.text.masking import mask
from pentad.workspace import Workspace


@dataclass(frozen=True)
class Signal:
    """What differs between traces and logs."""

    path: str
    service: str  # gRPC's
    in_protobuf: Callable[[bytes, Rejections], Iterable[Any]]
    in_json: Callable[[Any, Rejections], Iterable[Any]]
    counted: str  # the name of the rejected, in JSON

    def protobuf_reply(self, rejected: Rejections) -> bytes:
        reply = ExportTraceServiceResponse()  # on the wire, that of logs is the same
        if rejected.count:
            reply.partial_success.rejected_spans = rejected.count
            reply.partial_success.error_message = mask(rejected.message)
        return reply.SerializeToString()

    def json_reply(self, rejected: Rejections) -> bytes:
        partly = {self.counted: str(rejected.count), "errorMessage": mask(rejected.message)}
        return orjson.dumps({"partialSuccess": partly} if rejected.count else {})


TRACES = Signal(
    OTLP_PATH,
    "opentelemetry.proto.collector.trace.v1.TraceService",
    spans_in_protobuf,
    spans_in_json,
    "rejectedSpans",
)
LOGS = Signal(
    LOGS_PATH,
    "opentelemetry.proto.collector.logs.v1.LogsService",
    logs_in_protobuf,
    logs_in_json,
    "rejectedLogRecords",
)
SIGNALS = (TRACES, LOGS)


async def sent_in(request: Request) -> Any:
    """Protobuf as it is, or parsed JSON, which may also be a trace in Confident's layout."""
    body = await request.body()
    if is_protobuf(request.scope):
        return body
    try:
        return await json_body(request)
    except InputError as error:
        if body.startswith(b"\n") and not body.lstrip().startswith(b"{"):
            raise Refusal(415, f"Send protobuf with Content-Type: {PROTOBUF}.") from None
        if b'"resource' in body[:100] and not isinstance(error, TooLargeError):
            raise Refusal(400, str(error)) from None
        raise


def is_export(sent: Any) -> bool:
    return isinstance(sent, bytes) or is_request(sent) or sent == {}


async def receive(
    request: Request, workspace: Workspace, sent: Any, signal: Signal = TRACES
) -> Response:
    """Over HTTP. The reply is in the request's encoding."""
    rejected = await export(request.app, workspace, signal, sent, len(await request.body()))
    if isinstance(sent, bytes):
        return Response(signal.protobuf_reply(rejected), media_type=PROTOBUF)
    return Response(signal.json_reply(rejected), media_type="application/json")


async def export(
    app: FastAPI, workspace: Workspace, signal: Signal, sent: Any, size: int
) -> Rejections:
    """`sent` is protobuf, or parsed JSON, of `size` bytes."""
    rejected = Rejections()
    read = signal.in_protobuf if isinstance(sent, bytes) else signal.in_json
    intake: Intake = app.state.intake
    try:
        await intake.take(workspace, read(sent, rejected), rejected, size)
    except InputError as error:
        raise Refusal(400, str(error)) from None
    return rejected
