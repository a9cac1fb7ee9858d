"""OTLP over gRPC, from a real channel and OpenTelemetry's own exporter."""

import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from pentad.store.projects.keys import create_key
from tests.support.otlp import encoded, span, stored

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def export(server, body, key=None, **options):
    """The reply's `partial_success`, or the error."""
    headers = [("authorization", f"Bearer {server.key if key is None else key}")]
    with grpc.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            reply = channel.unary_unary(EXPORT)(body, 30, headers, **options)
        except grpc.RpcError as error:
            return error
    return ExportTraceServiceResponse.FromString(reply).partial_success


def test_what_is_acknowledged_outlives_a_kill(db, serve, any_workspace):
    server = serve("--db", db, "--grpc-port", "0")
    headers = {"authorization": f"Bearer {server.key}"}
    provider = TracerProvider()
    exporter = OTLPSpanExporter(f"http://{server.grpc_address}", headers=headers)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with provider.get_tracer("test").start_as_current_span("ask", attributes={"input.value": "Hi"}):
        pass
    provider.shutdown()
    partly = export(server, encoded([span(1), span(2, trace_id=b"short")]))
    server.kill()
    assert partly.rejected_spans == 1 and "Span 2" in partly.error_message
    assert sorted(str(run.input) for run in stored(any_workspace)) == ["Hi", "None"]


def test_keys_and_limits_are_those_of_http(serve, workspace):
    limits = "[server]\nbody_bytes = 5000\nbusy_seconds = 0.1"
    Path("pentad.toml").write_text(f"jobs.in_server = false\n{limits}")  # so, no other writer
    server, fine = serve("--grpc-port", "0"), encoded([span(1)])
    with workspace.store.write() as tx:
        _, read_only = create_key(tx, workspace.project_id, read_only=True)
    large = encoded([span(1, None, {"input.value": "x" * 6000})])
    refusals = [
        export(server, fine, key=""),
        export(server, fine, key="wrong"),
        export(server, fine, key=read_only),
        export(server, b"\x0a\xff"),
        export(server, large),
        export(server, large, compression=grpc.Compression.Gzip),
    ]
    with workspace.store.write():
        refusals.append(export(server, fine))
    assert [refusal.code().name for refusal in refusals] == [
        *("UNAUTHENTICATED", "UNAUTHENTICATED", "PERMISSION_DENIED", "INVALID_ARGUMENT"),
        *("RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED", "UNAVAILABLE"),
    ]
    assert "This key is not known" in refusals[1].details()
    assert stored(workspace) == []
    assert export(server, fine, compression=grpc.Compression.Gzip).rejected_spans == 0
    assert server.stop() == 0 and "Traceback" not in server.log


@pytest.fixture
def default_port_taken():
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):  # taken already
            holder.bind(("127.0.0.1", 4317))
            holder.listen()
        yield


def test_a_taken_port_stops_the_server_only_if_it_was_chosen(default_port_taken, serve):
    server = serve(default_grpc=True)
    assert "Port 4317 is taken" in server.log and server.get("/healthz")
    command = [sys.executable, "-m", "pentad", "serve", "--port", "0", "--grpc-port", "4317"]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2 and "--grpc-port" in refused.stderr
