"""OTLP over HTTP: take an export request, and answer once its spans are committed."""

from typing import Any

import orjson
from fastapi import Request, Response
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from pentad.formats.otlp.from_json import is_request, spans_in_json
from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.ingest.intake import Intake
from pentad.model.errors import InputError, TooLargeError
from pentad.server.api.wire import json_body
from pentad.server.errors import PROTOBUF
from pentad.server.refusal import Refusal
from pentad.text.masking import mask
from pentad.workspace import Workspace


async def parse(request: Request, body: bytes) -> Any:
    """A body that is not protobuf, and so may also be a trace in Confident's JSON."""
    try:
        return await json_body(request)
    except InputError as error:
        if body.startswith(b"\n") and not body.lstrip().startswith(b"{"):
            raise Refusal(415, f"Send protobuf with Content-Type: {PROTOBUF}.") from None
        if b'"resourceSpans"' in body[:100] and not isinstance(error, TooLargeError):
            raise Refusal(400, str(error)) from None
        raise


def is_export(sent: Any) -> bool:
    return isinstance(sent, bytes) or is_request(sent) or sent == {}


async def receive(request: Request, workspace: Workspace, sent: bytes | dict[str, Any]) -> Response:
    """`sent` is protobuf, or parsed JSON. The reply is in the same encoding."""
    rejected = Rejections()
    if isinstance(sent, bytes):
        spans = spans_in_protobuf(sent, rejected)
    else:
        spans = spans_in_json(sent, rejected)
    intake: Intake = request.app.state.intake
    try:
        await intake.take(workspace, spans, rejected, len(await request.body()))
    except InputError as error:
        raise Refusal(400, str(error)) from None
    return _protobuf_reply(rejected) if isinstance(sent, bytes) else _json_reply(rejected)


def _protobuf_reply(rejected: Rejections) -> Response:
    reply = ExportTraceServiceResponse()
    if rejected.count:
        reply.partial_success.rejected_spans = rejected.count
        reply.partial_success.error_message = mask(rejected.message)
    return Response(reply.SerializeToString(), media_type=PROTOBUF)


def _json_reply(rejected: Rejections) -> Response:
    partly = {"rejectedSpans": str(rejected.count), "errorMessage": mask(rejected.message)}
    reply = {"partialSuccess": partly} if rejected.count else {}
    return Response(orjson.dumps(reply), media_type="application/json")
