"""GenAI messages that come as log records join their spans, in either order."""

from datetime import timedelta

import grpc
import pytest
import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from pentad.formats.otlp.packed import unpack
from pentad.ingest import merge
from pentad.store.schema.arrivals import arrivals
from tests.otlp.frameworks.loopback import ANSWER
from tests.otlp.frameworks.replay import recorded
from tests.support.otlp import PROTOBUF, post, stored

QUESTION = "When does the ferry to Skerry leave?"
SPANS, LOGS = recorded("openai"), recorded("openai", "logs")


def post_logs(api, body):
    reply = api.request("POST", "/v1/logs", content=body, headers=PROTOBUF)
    assert (reply.status_code, reply.content) == (200, b"")


def one_by_one(body):
    for group in LogsData.FromString(body).resource_logs:
        for record in (each for scope in group.scope_logs for each in scope.log_records):
            request = LogsData()
            request.resource_logs.add().scope_logs.add().log_records.append(record)
            yield request.SerializeToString()


def waiting(workspace):
    with workspace.store.read() as tx:
        return [each for row in tx.scalars(sa.select(arrivals.c.packed)) for each in unpack(row)]


@pytest.mark.parametrize("order", ["LS", "SL", "L.S", "S.L", "L.S.L.S", "S.E"])
def test_any_order_gives_the_same_run(any_api, order):
    """Spans, logs, or each log by itself. At a dot, what has come is settled."""
    steps = {
        "S": lambda api: post(api, SPANS),
        "L": lambda api: post_logs(api, LOGS),
        "E": lambda api: [(post_logs(api, one), stored(api.workspace)) for one in one_by_one(LOGS)],
        ".": lambda api: stored(api.workspace),
    }
    together = any_api.other("together")
    for api, its in ((any_api, order), (together, "LS")):
        for step in its:
            steps[step](api)
    runs, reference = (
        sorted(stored(api.workspace), key=lambda run: run.run_id) for api in (any_api, together)
    )
    assert runs == reference and waiting(any_api.workspace) == []
    assert (QUESTION, ANSWER, None) in [(run.input, run.output, run.marks) for run in runs]
    assert any(span.tool_result for run in runs for span in run.spans)


def test_logs_without_a_span_make_no_run_and_are_masked_and_forgotten(any_api, monkeypatch):
    key, request = "sk-proj-" + "Ab1x" * 8, LogsData()
    record = request.resource_logs.add().scope_logs.add().log_records.add()
    record.event_name, record.body.string_value = "gen_ai.user.message", f"Use {key}"
    record.trace_id, record.span_id = b"t" * 16, b"s" * 8
    sent = any_api.request("POST", "/v1/logs", MessageToDict(request))
    assert (sent.status_code, sent.json()) == (200, {})
    assert stored(any_api.workspace) == []
    [kept] = waiting(any_api.workspace)
    assert kept.fields["body"].startswith("Use [masked-key") and key not in repr(kept)
    monkeypatch.setattr(merge, "LOGS_KEPT", timedelta(0))
    post_logs(any_api, LOGS)
    assert stored(any_api.workspace) == [] and kept not in waiting(any_api.workspace)


def test_logs_come_over_grpc_too(serve, workspace):
    server = serve("--grpc-port", "0")
    with grpc.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.logs.v1.LogsService/Export")
        assert export(LOGS, 30, [("authorization", f"Bearer {server.key}")]) == b""
    post(server, SPANS)
    assert ANSWER in [run.output for run in stored(workspace)]
