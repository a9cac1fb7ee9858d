"""What each family of attributes becomes."""

import json

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span as OtelSpan

from pentad.formats.otlp.assemble import runs_of
from pentad.model.run import Source, ToolCall
from tests.support.otlp import arrived, llm, run_of, span


def parts(role, *content):
    return {"role": role, "parts": list(content)}


def asking(name, call_id=None, **arguments):
    call = {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
    return {"gen_ai.output.messages": json.dumps([parts("assistant", call)])}


def told(*results):
    replies = [{"type": "tool_call_response"} | result for result in results]
    return {"gen_ai.input.messages": json.dumps([parts("tool", reply) for reply in replies])}


def calls(run):
    return [(s.tool_name, s.tool_args, s.tool_result) for s in run.spans if s.is_call]


def test_understood_attributes_are_stored_once_and_others_are_kept():
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": '{"messages": [{"role": "user", "content": "Ping?"}]}',
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Ping?",
        "output.value": "Pong.",
        "llm.output_messages.0.message.contents.0.message_content.text": "Pong.",
        "llm.token_count.prompt": "12",
        "llm.token_count.completion": "many",
        "shop.region": "north",
    }
    step = run_of(span(1), span(2, 1, attributes)).spans[1]
    assert (step.input, step.content, step.tokens, step.output_tokens) == (
        "Ping?",
        "Pong.",
        12,
        None,
    )
    assert step.attributes == {"shop.region": "north", "llm.token_count.completion": "many"}


def test_messages_keep_their_order_past_ten():
    flat = {f"llm.input_messages.{n}.message.content": f"m{n}" for n in sorted(range(12), key=str)}
    run = run_of(span(1, None, flat))
    assert [m["content"] for m in json.loads(run.spans[0].input)] == [f"m{n}" for n in range(12)]
    assert run.input == "m11"


def test_older_openllmetry_names():
    model = {
        "llm.request.type": "chat",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Weather?",
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.tool_calls.0.name": "forecast",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"city": "Oslo"}',
        "gen_ai.usage.prompt_tokens": 7,
        "gen_ai.usage.completion_tokens": 3,
        "traceloop.association.properties.user_id": "u7",
    }
    tool = {"traceloop.span.kind": "tool", "traceloop.entity.name": "forecast"}
    run = run_of(
        span(1, None, {"traceloop.span.kind": "agent", "traceloop.entity.name": "planner"}),
        span(2, 1, model),
        span(3, 1, tool | {"traceloop.entity.output": '"Rain"'}, name="forecast.tool"),
    )
    assert (run.input, run.user_id, run.spans[1].tokens) == ("Weather?", "u7", 10)
    assert calls(run) == [("forecast", {"city": "Oslo"}, "Rain")]
    assert {step.agent_name for step in run.spans} == {"planner"}


@pytest.mark.parametrize(
    ("usage", "input_tokens"),
    [
        ({"cache_read.input_tokens": 40}, 100),
        ({"cache_read_input_tokens": 40}, 140),
        ({"cache_read_input_tokens": 40, "total_tokens": 110}, 100),
        ({"cache_read_input_tokens": 40, "cache_creation_input_tokens": 5}, 145),
        ({"cache_read.input_tokens": 40, "total_tokens": 150}, 140),
        ({"cache_read.input_tokens": 400}, 500),
    ],
)
def test_whether_the_input_count_includes_cached_tokens(usage, input_tokens):
    stated = {f"gen_ai.usage.{key}": value for key, value in usage.items()}
    assert run_of(span(1, None, llm(100, 10) | stated)).spans[0].input_tokens == input_tokens


def test_retrieved_documents_are_sources():
    flat = {
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.id": "d7",
        "retrieval.documents.0.document.content": "Opens at 9.",
        "retrieval.documents.0.document.metadata": '{"title": "Hours"}',
        "retrieval.documents.1.document.content": "Closed on Sunday.",
    }
    listed = {"gen_ai.retrieval.documents": '[{"id": "k", "content": "Free parking."}]'}
    run = run_of(span(1, None, flat), span(2, 1, listed))
    assert [step.documents for step in run.spans] == [
        [Source("d7", "Opens at 9.", "Hours"), Source("2", "Closed on Sunday.")],
        [Source("k", "Free parking.")],
    ]


def test_what_an_application_states_outranks_what_a_tracer_saw():
    stated = {
        "confident.trace.input": '"Asked"',
        "confident.trace.expected_output": "bare text",
        "confident.trace.retrieval_context": ["one", "two"],
        "confident.trace.expected_tools": '[{"name": "search", "inputParameters": {"q": 1}}]',
        "confident.trace.thread.id": "stated",
        "confident.trace.customer_id": "c1",
        "confident.llm.cost_per_input_token": 0.01,
        "confident.llm.cost_per_output_token": 0.1,
        "gen_ai.conversation.id": "traced",
    }
    root = span(1, None, {"input.value": "Seen", "user.id": "root's"})
    child = span(2, 1, llm() | stated | {"user.id": "child's"})
    run = run_of(root, child, resource={"deployment.environment.name": "staging"})
    assert (run.input, run.expected, run.thread_id) == ("Asked", "bare text", "stated")
    assert (run.user_id, run.environment) == ("root's", "staging")
    assert run.sources == [Source("1", "one"), Source("2", "two")]
    assert run.expected_tools == [ToolCall("search", {"q": 1})]
    assert run.metadata == {"_confident": {"customer_id": "c1"}}
    assert run.spans[1].cost_usd == pytest.approx(1.9)


@pytest.mark.parametrize("call_id", ["call_0", None], ids=["one id each turn", "no ids"])
def test_calls_without_spans_get_their_own_results(call_id):
    one, two = ({"id": call_id, "name": "add", "response": result} for result in ("2", "4"))
    run = run_of(
        span(1),
        span(2, 1, llm() | asking("add", call_id, n=1)),
        span(3, 1, llm() | told(one) | asking("add", call_id, n=2)),
        span(4, 1, llm() | told(one, two) | asking("add", call_id, n=3)),
    )
    assert calls(run) == [("add", {"n": 1}, "2"), ("add", {"n": 2}, "4"), ("add", {"n": 3}, None)]


def test_a_call_is_not_doubled_by_a_second_tracer_or_another_name():
    request = llm() | asking("add", "c1", n=1)
    assert len(calls(run_of(span(1, None, request), span(2, 1, request)))) == 1
    tool = span(3, 1, {"openinference.span.kind": "TOOL"}, name="Calculator.run")
    assert calls(run_of(span(1), span(2, 1, request), tool)) == [("Calculator.run", None, None)]


def test_only_a_failed_root_is_a_crash():
    assert run_of(span(1, error="boom")).status == "crashed"
    assert run_of(span(1), span(2, 1, error="boom")).status == "completed"


def test_setting_up_or_resetting_a_team_is_no_run():
    runtime = {"messaging.operation": "create"}
    created = span(1, None, {"gen_ai.operation.name": "create_agent"})
    reset = runtime | {"messaging.message.type": "GroupChatReset"}
    link = OtelSpan.Link(trace_id=(2).to_bytes(16))
    spans = [
        created,
        span(2, None, reset, trace=2, name="autogen create a"),
        span(3, None, runtime, trace=3, name="autogen send a", links=[link]),
    ]
    assert runs_of(arrived(spans)) == []


def test_other_links_do_not_join_traces():
    link = OtelSpan.Link(trace_id=(1).to_bytes(16))
    assert len(runs_of(arrived([span(1), span(2, trace=2, links=[link])]))) == 2
