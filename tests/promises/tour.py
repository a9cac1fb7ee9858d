"""A tour of the product on made-up data. It fills a store, and keeps what each command printed."""

import json
import shlex
from contextlib import closing, contextmanager
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from pentad.workspace import open_workspace
from tests.support import otlp, routes
from tests.support.commands import command_at, pentad, scratch
from tests.support.fake_judge import FakeJudge
from tests.support.receivers import webhook
from tests.support.server import in_process
from tests.support.word_verifier import rule_by_words

SOURCES = [
    {"id": "d1", "text": "Ida was born in Ostwick.", "title": "Ida", "url": "https://a.example/1"},
    {"id": "d2", "text": "The Tarn runs through Ostwick. 탄 강은 오스트윅을 지난다."},
]
CLAIMS = [
    {"id": "c1", "claim": "Ida sings.", "sources": ["Ida sings well."], "supported": True},
    {"id": "c2", "claim": "Ida rows.", "sources": ["Ida sings well."], "supported": False},
]
AGENT = "def answer(question):\n    return 'FINAL ANSWER: Tarn'\n"


def attempt(task, number, river):
    output = (
        f"Ida was born in Ostwick [d1]. The {river} runs through Ostwick [d2].\n"
        f"FINAL ANSWER: {river}"
    )
    call = {"call_id": "c", "tool_name": "search", "agent_name": "solver"}
    usage = {"input_tokens": 100 * number, "output_tokens": 20}
    events = [
        ("selector_decision", {"selected_next_agent": "solver", "tokens": 9}),
        ("tool_call", call | {"tool_args": {"query": "Ida"}}),
        ("tool_error", call | {"tool_error": "Timed out."}),
        ("tool_call", call | {"tool_args": {"query": "Ida"}}),
        ("tool_result", call | {"tool_result": json.dumps(SOURCES), "latency_ms": 40}),
        ("final_answer", {"agent_name": "solver", "content": output} | usage),
        ("handoff", {"agent_name": "solver", "selected_next_agent": "critic"}),
        ("agent_message", {"agent_name": "critic", "content": "APPROVE"} | usage),
    ]
    return {
        "task_id": task,
        "attempt": number,
        "team": "solver+critic",
        "level": "1",
        "hops": 2,
        "model_name": "made-up-model",
        "temperature": 0.5,
        "started_at": "2026-03-01T09:30:00.123456Z",
        "latency_ms": 900 * number,
        "cost_usd": 0.002,
        "input": f"Which river runs through the town where Ida was born? ({task})",
        "output": output,
        "expected": "Tarn",
        "sources": SOURCES,
        "gold_source_ids": ["d1", "d2"],
        "metadata": {"note": "강", "ratio": 1.5},
        "events": [{"message_type": kind} | fields for kind, fields in events],
    }


def batch(*rivers):
    """Two attempts at each task."""
    return [attempt(f"q{at // 2 + 1}", at % 2 + 1, river) for at, river in enumerate(rivers)]


BEFORE = batch("Tarn", "Tarn", "Tarn", "Wend", "Wend", "Wend")
AFTER = batch("Tarn", "Wend", "Tarn", "Tarn", "Tarn", "Tarn")

# Every command that takes --json is here, which a test holds.
COMMANDS = """
collections create quality --metric Faithfulness=0.8 --metric 'Exact Match' --criteria Kind=Polite.
collections edit quality --set Faithfulness.threshold=0.7
collections create spare --from basic
collections export spare --out spare.json
collections delete spare
collections import spare.json
eval before.jsonl --collection quality
eval after.jsonl --collection quality
collections edit quality --set Faithfulness.threshold=0.9
rescore before --collection quality
run tasks.jsonl --agent tour_agent.py:answer --batch live
label --sample 2 --batch before
label before/q1/1 --pass --note Right.
label before/q2/2 --fail --cause 3.3 --stage verification
label before/q1/1 --metric Faithfulness --pass
label before/q3/1 --metric Faithfulness --fail
label before/q3/1 --claim c2 --fail
datasets import tasks.jsonl --name rivers
datasets import tasks.jsonl --name rivers --new-version
datasets import tasks.jsonl --name spare
datasets delete spare
datasets changes spare
verify claims.jsonl
calibrate claims.jsonl
keys create --project shop --read-only
views save live --since 7d --where tags=vip
users list
causes --add Stale --meaning "The index was old."
failures before
datasets add kept before
alerts create quiet --silence --window 10s --notify ops
alerts check
alerts list
metrics
metrics 'Pattern Match'
causes --list
score traces --collection quality --dry-run
score traces --collection basic
delete --trace t2 --dry-run
delete --trace t2 --yes --keep-cache
demo --db demo.db --verifier none
"""

# These change nothing, so a later release can be asked them of this store.
READINGS = """
batches
board before --by team
board --production
compare before after
gate before --min pass_at_1=0.5
show before/q2/2
show before/q3/1
show t1
export after
claims before --all
calibrate --batch before
causes before
collections list
collections show quality
collections export quality
datasets list
datasets show rivers@1
rules list
views list
keys list
jobs list
sql 'SELECT run_id, seq, message_type, content, tool_result FROM events ORDER BY run_id, seq'
sql 'SELECT run_id, status, input, output, total_tokens, cost_usd FROM runs ORDER BY run_id'
"""
PATHS = [
    "/v2/traces/t1",
    f"/v2/traces/{otlp.trace_id(1)}",
    "/v2/threads/chat1",
    "/v2/test-runs",
    "/v2/metrics",
    "/v2/metric-collections/tools",
    "/v2/datasets/golden",
    "/v2/evaluation-rules",
]


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def printed(line, *more):
    """The JSON of a command that must succeed."""
    done = pentad(*shlex.split(line), "--json", *more)
    assert done.returncode == 0, f"pentad {line}: {done.stderr}"
    assert done.stdout.startswith(("{", "[")), f"pentad {line} --json printed {done.stdout!r:.200}"
    return json.loads(done.stdout)


@contextmanager
def server(db=None, *, works=True):
    tables = {"jobs": {"in_server": works}, "online": {"quiet_seconds": 0}}
    workspace = open_workspace(db=db)
    with closing(workspace.store), in_process(workspace, **tables) as api:
        yield api


def _send_traffic():
    """Returns a key, and the id of a test run whose job is left in the queue."""
    with server() as api:
        routes.seed(api)
        api.post("/v1/traces", routes.trace("t2"))
        api.post("/v2/evaluate/threads/chat1", {"metricCollection": "chat"})
        api.post("/v2/annotations", {"threadId": "chat1", "fieldType": "THUMBS_RATING", "value": 0})
        runtime = {"messaging.operation": "create"}
        link = Span.Link(trace_id=(1).to_bytes(16), span_id=(1).to_bytes(8))
        otlp.send(
            api,
            otlp.span(1, None, runtime, name="autogen create a"),
            otlp.span(2, None, runtime, name="autogen send a", trace=2, links=[link]),
            otlp.span(3, 2, otlp.llm(), trace=2),
        )
        assert api.drain() == []
    with server(works=False) as api:
        body = {"metricCollection": "tools", "testCases": [routes.case("Still to be scored.")]}
        return api.key, api.post("/v2/evaluate", body)["id"]


def take_tour(folder):
    """Leaves its store in `folder`, at .pentad/pentad.db."""
    with FakeJudge() as judge, webhook() as hook, scratch(folder, judge.environment):
        judge.respond = rule_by_words
        verifier, channel = judge.environment["PENTAD_JUDGE"], f'channels.ops.url = "{hook.url}"'
        Path("pentad.toml").write_text(f'verifier = "{verifier}"\n{channel}')
        Path("tour_agent.py").write_text(AGENT)
        write_lines("before.jsonl", BEFORE)
        write_lines("after.jsonl", AFTER)
        write_lines("claims.jsonl", CLAIMS)
        write_lines("tasks.jsonl", [{"task_id": "q1", "input": "Which river?", "expected": "Tarn"}])
        key, waiting = _send_traffic()
        assert pentad("users", "create", "owner@corp.example").returncode == 0
        outputs = [(line, printed(line)) for line in COMMANDS.strip().splitlines()]
        with server(works=False) as api:
            replies = {path: api.get(path) for path in PATHS}
        readings = {line: printed(line) for line in READINGS.strip().splitlines()}
    by_command = {}
    for line, output in [*outputs, *readings.items()]:
        by_command.setdefault(command_at(shlex.split(line))[0], []).append(output)
    stored = {"key": key, "waiting": waiting, "commands": readings, "replies": replies}
    return {"outputs": by_command, "stored": stored | {"before.jsonl": BEFORE}, "folder": folder}
