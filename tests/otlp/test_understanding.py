"""The question, the answer and the ending of traces that no recording covers."""

import base64
import json
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from pentad.formats.otlp.from_json import spans_in_json
from pentad.formats.otlp.logs import logs_in_json, logs_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.ingest.record import prepare
from pentad.model.errors import InputError
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from tests.otlp.frameworks.replay import recorded
from tests.support import production
from tests.support.otlp import (
    PROTOBUF,
    as_json,
    encoded,
    llm,
    pairs,
    run_of,
    send,
    span,
    stored,
    trace_id,
)

Q, A = "When is the ferry?", "It leaves at noon."
REMOTE = 0x301


def model(reply=A, number=2):
    said = {"gen_ai.prompt": f"Use the timetable. {Q}", "gen_ai.completion": reply}
    return span(number, 1, llm() | said)


def chain(given=Q, returned=A, **more):
    logged = {"input.value": given, "output.value": returned}
    as_sent = {key: each if type(each) is str else json.dumps(each) for key, each in logged.items()}
    return span(1, None, as_sent | more)


def completed(*spans):
    return prepare(run_of(*spans), Settings()).run


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(
    "given",
    [
        {"messages": [user("Hi"), {"role": "assistant", "content": "Hello"}, user(Q)]},
        {"messages": [["user", Q]]},
        [user([{"type": "text", "text": Q}]), user([{"type": "tool_result", "content": "x"}])],
        {"input": [user([{"type": "input_text", "text": Q}])]},
        {"contents": [{"role": "user", "parts": [{"text": Q}]}]},
        {"messages": [user([{"text": Q}])]},
        {"messages": [{"type": "human", "data": {"content": Q}}]},
        {"input": Q, "chat_history": [user("Hi")]},
        {"args": [Q], "kwargs": {}},
        {"args": [], "kwargs": {"question": Q, "top_k": 3}},
    ],
    ids=range(10),
)
def test_the_question_in_any_usual_shape(given):
    assert run_of(chain(given), model()).input == Q


THOUGHT = {"type": "thinking", "thinking": "At midnight?"}


@pytest.mark.parametrize(
    "returned",
    [
        {"choices": [{"message": {"role": "assistant", "content": A}}]},
        {"role": "assistant", "content": [THOUGHT, {"type": "text", "text": A}]},
        {"output": [{"type": "reasoning"}, {"role": "assistant", "content": [{"text": A}]}]},
        {
            "candidates": [
                {
                    "content": {
                        "role": "model",
                        "parts": [{"text": "Hm", "thought": True}, {"text": A}],
                    }
                }
            ]
        },
        {"question": Q, "documents": ["x"], "generation": A},
        {"status": "ok", "result": A},
        {"topic": "ferries", "summary": A},
        f"<think>At midnight?</think>\n{A}",
        f"Outcome(text={A!r}, steps=2)",
    ],
    ids=range(9),
)
def test_the_answer_in_any_usual_shape(returned):
    run = completed(chain(Q, returned), model())
    assert (run.output, run.marks) == (A, None)


@pytest.mark.parametrize(
    "returned",
    [
        {"draft": A, "grade": "Good enough."},
        {"result": "success", "rows": [1, 2]},
        {"result": "success"},
        {"messages": [{"role": "assistant", "content": "Hello"}, user(Q)]},
        '{"messages": [{"role": "assistant", "content": "It lea',
        "{'step': 3, 'done': True}",
        "<app.Reply object at 0x7f00>",
        f"Outcome(\n    draft={A!r},\n    grade='Good enough.'\n)",
        "null",
        [],
    ],
    ids=range(10),
)
def test_state_is_no_answer(returned):
    run = completed(chain(Q, returned), model(), model("Good enough.", 3))
    assert (run.output, run.marks) == (None, ["no_answer"])


@pytest.mark.parametrize("answer", ["[1] says noon.", "None of them.", "{x} is a set.", "f(x=1)"])
def test_words_that_only_start_like_data_are_an_answer(answer):
    assert run_of(chain(Q, answer)).output == answer


def test_json_that_the_model_wrote_or_the_application_states_is_the_answer():
    written = '{"answer": "noon", "sure": true}'
    assert run_of(chain(Q, written), model(written)).output == written
    run = run_of(span(1, None, {"confident.span.output": '{"rows": [1]}'}))
    assert (run.output, run.marks) == ('{"rows": [1]}', None)


@pytest.mark.parametrize("response", ['{"said": ["Noon"], "usage": {}}', "Reply(said=['Noon'])"])
def test_a_models_response_of_an_unknown_shape_is_no_answer(response):
    alone = span(1, None, llm() | {"gen_ai.prompt": Q, "gen_ai.completion": response})
    for run in (completed(span(1), model(response)), completed(alone)):
        assert (run.output, run.marks) == (None, ["no_answer"])


def test_a_models_thinking_is_not_the_answer():
    assert completed(span(1), model(f"<think>At midnight?</think>{A}")).output == A


def test_metrics_skip_what_was_not_understood_and_the_board_says_so(cli, workspace):
    expected = {"confident.trace.expected_output": A}
    Path("a.pb").write_bytes(encoded([chain(Q, {"x": {"y": A}, "z": 1}, **expected)]))
    Path("m.yaml").write_text("name: m\nmetricSettings: [Exact Match]\n")
    board = json.loads(cli("eval", "a.pb", "--collection", "m.yaml", "--json").stdout)
    assert board["unread"] == {"no_answer": 1} and board["figures"]["pass_at_1"]["value"] is None
    assert "no answer was found: 1 trace" in board["notes"][0]
    [score] = production.scores(workspace)
    assert score.status == "skipped" and "[traces]" in score.reason


@pytest.mark.parametrize(
    "place", ["$.x.y[-1]", "output.value $.x.y[1]", "app.reply", "app.state$.said"]
)
def test_a_setting_names_the_place(cli, workspace, place):
    own = {"app.asked": Q, "app.reply": A, "app.state": json.dumps({"said": A})}
    root = chain({"a": {"b": 1}}, {"x": {"y": ["draft", A]}, "z": 1})
    Path("a.pb").write_bytes(encoded([root, span(2, 1, own)]))
    named = f'[traces]\ninput = ["app.asked"]\noutput = ["$.other", "{place}"]\n'
    Path("pentad.toml").write_text(named)
    assert cli("eval", "a.pb").returncode == 0
    [run] = stored(workspace)
    assert (run.input, run.output, run.marks) == (Q, A, None)


def test_a_path_that_is_none_is_refused(cli):
    Path("pentad.toml").write_text('[traces]\noutput = ["$.a[x]"]\n')
    done = cli("batches")
    assert done.returncode == 2 and "traces.output" in done.stderr


def test_production_says_how_many_and_lists_them(api):
    send(api, chain(Q, {"x": [1]}, **{"confident.trace.metric_collection": "nope"}))
    send(api, span(1, None, {"input.value": "Understood?", "output.value": A}, trace=2))
    page = api.request("GET", "/production").text
    notice = page.partition('id="unscored"')[2].partition("</div>")[0]
    assert "state: 1." in notice and "[traces]" in notice and "“nope”: 1." in notice
    listed = api.request("GET", "/runs?production=1&result=no_answer").text
    assert Q in listed and "Understood?" not in listed


def test_a_remote_parent_is_a_root_until_it_arrives():
    served = span(2, 1, {"input.value": Q}, error="boom", flags=REMOTE)
    run = run_of(served)
    assert (run.status, run.marks, run.latency_ms) == ("crashed", None, 0.5)
    assert next(spans_in_json(as_json([served]), Rejections())).remote_parent
    assert run_of(served, span(1, name="caller")).name == "caller"
    assert "missing_root" in run_of(span(2, 1, flags=0x101)).marks


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (chain(Q, "Sorry, need more steps to process this request."), "max_messages"),
        (chain(Q, "Agent stopped due to iteration limit or time limit."), "max_messages"),
        (span(1, error="MaxTurnsExceeded"), "max_messages"),
        (span(1, error="RecursionError: maximum recursion depth exceeded"), "error"),
        (span(1, error="Rate limit reached: max requests per minute"), "error"),
        (span(1, error="Exceeded the total_tokens_limit of 10"), "error"),
    ],
    ids=range(6),
)
def test_which_endings_are_loops(ending, kind):
    assert completed(ending).terminated_by == kind


def test_an_earlier_approval_does_not_outrank_the_cap():
    turns = [("writer", A), ("critic", "APPROVE"), ("writer", "Or at one.")]
    spans = [Span(kind="message", agent_name=name, content=text) for name, text in turns]
    run = Run(spans=spans, stop_reason="Maximum number of messages 3 reached")
    assert prepare(run, Settings()).run.terminated_by == "max_messages"


@pytest.mark.parametrize(
    ("usage", "output_tokens"),
    [
        ({"total_tokens": 160, "reasoning.output_tokens": 50}, 60),
        ({"total_tokens": 160}, 60),
        ({"total_tokens": 110, "reasoning.output_tokens": 5}, 10),
        ({"reasoning.output_tokens": 5}, 10),
        ({"reasoning.output_tokens": 50}, 60),
        ({"total_tokens": 160, "cache_creation.input_tokens": 50}, 10),
    ],
)
def test_whether_the_output_count_includes_thinking(usage, output_tokens):
    stated = {f"gen_ai.usage.{key}": value for key, value in usage.items()}
    assert run_of(span(1, None, llm(100, 10) | stated)).spans[0].output_tokens == output_tokens


def test_a_trace_that_names_a_test_run_is_its_case(any_api):
    production.collection(any_api.workspace, "same", "Exact Match")
    test_run = any_api.post("/v2/test-runs", {"metricCollection": "same"})["id"]
    case = {"input": Q, "actual_output": A, "expected_output": A}
    stated = {f"confident.trace.llm_test_case.{key}": text for key, text in case.items()}
    send(any_api, span(2, 1))
    stored(any_api.workspace)
    send(any_api, span(1, None, stated | {"confident.trace.test_run_id": test_run}))
    send(any_api, span(1, None, stated | {"confident.trace.test_run_id": "gone"}, trace=2))
    stored(any_api.workspace)
    send(any_api, span(3, 1))
    runs = {run.run_id: run for run in stored(any_api.workspace)}
    assert any_api.drain() == []
    assert runs[trace_id(1)].batch_id and runs[trace_id(2)].batch_id is None
    assert len(runs[trace_id(1)].spans) == 3
    assert {(s.run_id, s.value) for s in production.scores(any_api.workspace)} == {(trace_id(1), 1)}


def test_basic_auth_opens_the_langfuse_route_alone(api):
    def status(path, credentials):
        headers = PROTOBUF | {"authorization": f"Basic {credentials}"}
        return api.http.post(path, content=encoded([chain()]), headers=headers).status_code

    right, wrong = (base64.b64encode(f"pk:{key}".encode()).decode() for key in (api.key, "sk"))
    route = "/api/public/otel/v1/traces"
    assert [status(route, each) for each in (wrong, "!", right)] == [401, 401, 200]
    assert status("/v1/traces", right) == 401
    assert [run.input for run in stored(api.workspace)] == [Q]


def test_logs_read_alike_in_json():
    body = recorded("openai", "logs")
    records = list(logs_in_protobuf(body, Rejections()))
    assert (
        list(logs_in_json(MessageToDict(LogsData.FromString(body)), Rejections())) == records != []
    )


def test_other_logs_are_passed_over_and_bad_ones_are_told():
    sent = [{"body": {"stringValue": "started"}}, {"eventName": "gen_ai.choice"}, 7]
    request, rejected = {"resourceLogs": [{"scopeLogs": [{"logRecords": sent}]}]}, Rejections()
    assert list(logs_in_json(request, rejected)) == [] and rejected.count == 2
    for read, bad in ((logs_in_json, {"resourceLogs": 1}), (logs_in_protobuf, b"\n\xff")):
        with pytest.raises(InputError, match="not"):
            list(read(bad, rejected))


def test_an_empty_message_is_no_answer():
    choice = {"name": "gen_ai.choice", "attributes": pairs({"body": '{"message": {}}'})}
    run = completed(span(1, None, llm() | {"gen_ai.prompt": Q}, events=[choice]))
    assert (run.output, run.marks) == (None, ["no_answer"])


def test_a_call_that_only_the_older_attributes_tell():
    sent = {
        "gen_ai.output.messages": '[{"role": "assistant", "parts": []}]',
        "gen_ai.completion.0.function_call.name": "timetable",
        "gen_ai.completion.0.function_call.arguments": '{"to": "Skerry"}',
    }
    _, call = completed(span(1, None, llm() | sent)).spans
    assert (call.tool_name, call.tool_args) == ("timetable", {"to": "Skerry"})


@pytest.mark.parametrize(("sent", "thread"), [("resp_68af", None), ("conv_68af", "conv_68af")])
def test_a_response_is_no_thread(sent, thread):
    assert completed(chain(**{"gen_ai.conversation.id": sent})).thread_id == thread
