"""Replies and errors as OTLP specifies them, and real exporters."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from google.rpc.status_pb2 import Status
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from pentad.formats.otlp.conventions.rules import RULES
from pentad.formats.otlp.from_json import spans_in_json
from pentad.formats.otlp.raw import Rejections
from pentad.store.engine.store import Store
from tests.support.clients import run_with_clients
from tests.support.otlp import (
    JSON,
    PROTOBUF,
    as_json,
    encoded,
    llm,
    post,
    send,
    span,
    spans_in,
    stored,
    trace_id,
)
from tests.support.server import Api, in_process


def refusal(reply, status):
    assert reply.status_code == status
    if reply.request.headers["content-type"] == JSON["content-type"]:
        return reply.json()["message"]
    assert reply.headers["content-type"] == PROTOBUF["content-type"]
    return Status.FromString(reply.content).message


@pytest.mark.parametrize("zipped", [False, True])
def test_a_success_is_an_empty_reply_in_the_requests_encoding(api, zipped):
    for body in (encoded([span(1)]), b""):
        reply = post(api, body, zipped=zipped)
        assert (reply.status_code, reply.content) == (200, b"")
        assert reply.headers["content-type"] == PROTOBUF["content-type"]
    for body in (as_json([span(1, trace=2)]), {"resourceSpans": []}, {}):
        assert post(api, body, zipped=zipped).json() == {}
    assert [run.run_id for run in stored(api.workspace)] == [trace_id(1), trace_id(2)]


def test_a_bad_span_in_protobuf_costs_only_itself(api):
    bad = [span(2, span_id=b"short"), span(3, trace=0), span(4, 1, name="not UTF-8")]
    body = encoded([span(1), *bad, span(5, 1)]).replace(b"not UTF-8", b"not \xff\xfe\xfd\xfc\xfb")
    partly = ExportTraceServiceResponse.FromString(post(api, body).content).partial_success
    assert partly.rejected_spans == 3
    assert "Span 2: its span id must be 8 bytes" in partly.error_message
    assert "Span 4: it is damaged" in partly.error_message
    assert [step.name for step in stored(api.workspace)[0].spans] == ["step 1", "step 5"]


@pytest.mark.parametrize(
    "fault",
    [{"traceId": "z" * 32}, {"startTimeUnixNano": "noon"}, {"attributes": {"a": 1}}, {"name": 7}],
)
def test_a_bad_span_in_json_costs_only_itself(api, fault):
    request = as_json([span(1), span(2, 1)])
    spans_in(request)[1] |= fault
    partly = post(api, request).json()["partialSuccess"]
    assert partly["rejectedSpans"] == "1" and f"Span 2: '{next(iter(fault))}'" in str(partly)
    assert len(stored(api.workspace)[0].spans) == 1


def test_a_failure_is_a_status_in_the_requests_encoding(workspace):
    body = encoded([span(1)])
    with in_process(workspace, server={"body_bytes": 5000}) as api:
        assert "cut off" in refusal(post(api, body[:-5]), 400)
        assert "not JSON" in refusal(post(api, b'{"resourceSpans": [', JSON), 400)
        assert "scopeSpans" in refusal(post(api, {"resourceSpans": [5]}), 400)
        assert "Content-Type" in refusal(post(api, body, JSON), 415)
        assert "inflated" in refusal(post(api, body * 1000, zipped=True), 413)
        assert "key" in refusal(post(Api(api.http, None), body), 401)
        assert "read-only" in refusal(post(api.other(read_only=True), body), 403)
    assert stored(workspace) == []


def test_a_locked_store_asks_for_a_retry(workspace):
    impatient = Store(workspace.store.location, lock_wait=0.05)
    no_other_writer = {"jobs": {"in_server": False}}
    with (
        closing(impatient),
        in_process(replace(workspace, store=impatient), **no_other_writer) as api,
    ):
        with closing(sqlite3.connect(impatient.location)) as other:
            other.execute("BEGIN IMMEDIATE")
            for spans in ([span(1)], [span(1, trace=n) for n in range(1, 100)]):
                reply = post(api, encoded(spans))
                assert "Try again" in refusal(reply, 503) and reply.headers["retry-after"] == "1"
        assert stored(workspace) == [] and not send(api, span(1)).rejected_spans


_WORDS = st.sampled_from(
    [
        "role",
        "parts",
        "type",
        "content",
        "id",
        "name",
        "arguments",
        "tool",
        "tool_call",
        "tool_call_response",
        "text",
        "message",
        "messages",
        "source",
        "chat",
        "TOOL",
        "LLM",
        "retriever",
        "ToolCallRequestEvent",
        "models_usage",
        "0",
    ]
)
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=4),
    max_leaves=6,
)
_ENDINGS = ["0.message.content", "0.message.tool_calls.0.tool_call.id", "0.document.id", "x", "0"]
_KEYS = [k + end for k in RULES for end in (_ENDINGS if k.endswith(".") else [""])]
_VALUES = _JSON.map(json.dumps) | _WORDS | st.integers(-(2**63), 2**63 - 1) | st.floats()
_ATTRIBUTES = st.dictionaries(
    st.sampled_from([*_KEYS, "_otel", "message", "recipient_agent_class"]),
    _VALUES | st.lists(_WORDS, max_size=2),
    max_size=12,
)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(_ATTRIBUTES, min_size=1, max_size=3), st.integers(1, 2**100))
def test_no_attribute_value_loses_a_span(api, attributes, trace):
    runtime = {"messaging.operation": "process"}
    for number, each in enumerate(attributes, 1):
        sent = span(number, number - 1, each | runtime, trace=trace, name="autogen process")
        assert not send(api, sent).rejected_spans
    assert len(api.get(f"/v2/traces/{trace_id(trace)}")["spans"]) >= len(attributes)


def test_real_exporters_and_a_second_process_share_one_file(serve, workspace):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    server = serve()
    rows = (json.dumps({"task_id": n, "output": "4", "expected": "4"}) for n in range(1000))
    Path("runs.jsonl").write_text("\n".join(rows))
    command = [sys.executable, "-m", "pentad", "eval", "runs.jsonl"]
    evaluation = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def export(compression):
        url, headers = f"{server.url}/v1/traces", {"Authorization": f"Bearer {server.key}"}
        exporter = OTLPSpanExporter(url, headers=headers, compression=compression, timeout=60)
        provider, traces = TracerProvider(), 0
        provider.add_span_processor(BatchSpanProcessor(exporter))
        tracer = provider.get_tracer("test")
        while evaluation.poll() is None or not traces:
            with tracer.start_as_current_span("answer"):
                tracer.start_span("chat", attributes=llm()).end()
                assert provider.force_flush()
            assert provider.force_flush() and server.get("/v2/traces", pageSize=1)["traces"]
            traces += 1
        provider.shutdown()
        return traces

    with ThreadPoolExecutor(4) as senders:
        sent = sum(senders.map(export, [Compression.Gzip, Compression.NoCompression] * 2))
    runs = stored(workspace)
    assert evaluation.returncode == 0 and sum(run.batch_id == "runs" for run in runs) == 1000
    traces = [(len(run.spans), run.total_tokens) for run in runs if run.batch_id is None]
    assert traces == [(2, 100)] * sent and " 503 " not in server.log


def test_confident_trace_is_read_back_and_scored_online(serve, shared):
    server = serve()
    script = shared / "checks" / "drive_confident_trace.py"
    done = run_with_clients(server, script, server.url, server.key, "--online")
    assert done.returncode == 0, done.stdout + done.stderr


def test_metrics_are_refused_for_good_in_the_exporters_encoding(api):
    reply = api.request("POST", "/v1/metrics", content=b"\n\x00", headers=PROTOBUF)
    assert "traces and logs only" in refusal(reply, 422)


@pytest.mark.parametrize("text", ["+/8=", "-_8"])
def test_bytes_in_json_may_be_in_either_base64_alphabet(text):
    attributes = [{"key": "blob", "value": {"bytesValue": text}}]
    sent = {"traceId": "ab" * 16, "spanId": "cd" * 8, "attributes": attributes}
    (read,) = spans_in_json({"resourceSpans": [{"scopeSpans": [{"spans": [sent]}]}]}, Rejections())
    assert read.attributes == {"blob": "fbff"}
