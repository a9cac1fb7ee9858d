"""Chat messages, in any provider's shape."""

import json

import pytest

from pentad.formats.read import read_tasks
from pentad.model.case import case_from_run
from pentad.model.errors import InputError
from pentad.model.settings import Settings
from tests.support.files import read, runs_in, write

ASK, SAY, ARGS = "When does the ferry leave?", "At noon.", {"q": "ferry"}
USER, REPLY = {"role": "user", "content": ASK}, {"role": "assistant", "content": SAY}
CALL = {"name": "search", "arguments": json.dumps(ARGS)}
OPENAI = [
    {"role": "developer", "content": "Be brief."},
    USER,
    {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": CALL}]},
    {"role": "tool", "tool_call_id": "c", "content": "noon"},
    REPLY,
]


def blocks(role, *content):
    return {"role": role, "content": list(content)}


SHAPES = {
    "openai": {"messages": OPENAI},
    "as text": {"messages": json.dumps(OPENAI)},
    "turns": {"turns": OPENAI},
    "request and completion": {
        "input": {"model": "m", "messages": OPENAI[:-1]},
        "response": {"choices": [{"message": REPLY}]},
    },
    "state": {"input": {"messages": [["user", ASK]]}, "output": {"messages": OPENAI}},
    "functions": {
        "messages": [
            USER,
            {"role": "assistant", "function_call": CALL},
            {"role": "function", "name": "search", "content": "noon"},
            REPLY,
        ]
    },
    "responses": {
        "messages": [
            USER,
            {"type": "function_call", "call_id": "c", **CALL},
            {"type": "function_call_output", "call_id": "c", "output": "noon"},
            blocks("assistant", {"type": "output_text", "text": SAY}),
        ]
    },
    "anthropic": {
        "system": "Be brief.",
        "messages": [
            USER,
            blocks(
                "assistant",
                {"type": "text", "text": "I will look."},
                {"type": "tool_use", "id": "c", "name": "search", "input": ARGS},
            ),
            blocks("user", {"type": "tool_result", "tool_use_id": "c", "content": "noon"}),
            blocks(
                "assistant", {"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": SAY}
            ),
        ],
    },
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": ASK}]},
            {"role": "model", "parts": [{"functionCall": {"name": "search", "args": ARGS}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "search", "response": "noon"}}],
            },
            {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": SAY}]},
        ]
    },
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": ASK},
            {"from": "function_call", "value": json.dumps({"name": "search", "arguments": ARGS})},
            {"from": "observation", "value": "noon"},
            {"from": "gpt", "value": SAY},
        ]
    },
}


@pytest.mark.parametrize("row", SHAPES.values(), ids=SHAPES)
def test_every_shape_gives_the_question_the_reply_and_the_call(row):
    (run,) = read([row])
    (call,) = case_from_run(run).tools_called
    assert (run.input, run.output) == (ASK, SAY)
    assert (call.name, call.input_parameters, call.output) == ("search", ARGS, "noon")


def test_a_bare_list_of_messages_is_one_conversation_and_a_list_of_lists_is_several():
    assert [run.output for run in read(json.dumps(OPENAI))] == [SAY]
    assert [run.output for run in read(json.dumps([OPENAI, [USER, REPLY]]))] == [SAY, SAY]
    assert [run.output for run in read([OPENAI, [USER, REPLY]])] == [SAY, SAY]


def test_the_last_answered_question_is_the_input_and_conversations_stay_apart():
    def chat(opening):
        said = [{"role": "user", "content": opening}, {"role": "assistant", "content": "Yes."}]
        return {"messages": [*said, USER, REPLY, {"role": "user", "content": "Thanks."}]}

    one, other = read([chat("Hello?"), chat("Anyone?")])
    assert (one.input, one.output) == (ASK, SAY)
    assert one.task_id != other.task_id
    assert len(case_from_run(one).turns) == 5


def test_a_failed_tool_and_a_completions_usage_are_kept():
    result = {"type": "tool_result", "tool_use_id": "c", "content": "down", "is_error": True}
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 2}
    asked = [*OPENAI[:3], blocks("user", result)]
    (run,) = read([{"input": asked, "output": REPLY | {"model": "m", "usage": usage}}])
    assert [span.tool_error for span in run.spans if span.is_call] == ["down"]
    assert (run.input, run.model_name, run.input_tokens, run.output_tokens) == (ASK, "m", 25, 2)


@pytest.mark.parametrize("beside", [{}, {"refusal": None}])
def test_a_reply_in_both_the_messages_and_the_output_is_one_turn(beside):
    reply = {"role": "assistant", "content": "At noon."}
    chat = [{"role": "user", "content": ASK}, reply]
    (run,) = read([{"messages": chat, "output": {"choices": [{"message": reply | beside}]}}])
    assert [span.content for span in run.spans if span.is_turn] == [run.output] == ["At noon."]


def test_as_a_task_the_reply_is_the_right_answer():
    path = write([{"messages": [USER, REPLY]}, {"messages": [USER]}])
    tasks = [(t.run.input, t.run.expected, t.run.output) for t in read_tasks(path, Settings())]
    assert tasks == [(ASK, SAY, None), (ASK, None, None)]


@pytest.mark.parametrize(
    ("messages", "says"),
    [
        ([USER], "hold no reply"),
        ([USER, {"role": "narrator", "content": "x"}], r"'messages\[1\].role': 'narrator' is not"),
        ([USER, blocks("assistant", {"type": "hologram"})], "type 'hologram'"),
    ],
)
def test_what_is_no_exchange_is_refused(messages, says):
    with pytest.raises(InputError, match=says):
        read([{"messages": messages}])


def test_messages_in_text_and_a_reference_that_is_a_message():
    (run,) = read([{"input": json.dumps([USER]), "output": json.dumps(REPLY), "gold": [REPLY]}])
    assert (run.input, run.output, run.expected) == (ASK, SAY, SAY)


def test_an_answers_own_json_is_no_message():
    (run,) = read([{"output": REPLY, "expected": REPLY, "grader": "fields"}])
    assert json.loads(run.output) == REPLY


def test_the_recorded_cases(shared):
    folder = shared / "data/cases/files"
    for columns in (None, {"output": "messages.-1.content"}):
        (run,) = runs_in(folder / "messages.jsonl", columns=columns)
        assert run.input == "What is the refund window?"
        assert run.output == "Refunds are accepted within 30 days."
        assert case_from_run(run).tools_called[0].output.endswith("of delivery.")
    weather, hello = runs_in(folder / "tool-and-system-turns.jsonl")
    assert [call.output for call in weather.turns[1].tools_called] == ["3 C", "18 C"]
    assert [turn.content for turn in hello.turns] == ["Hi", "Hello"]


@pytest.mark.parametrize("expected", ["6", 6, None])
def test_messages_that_numpy_printed_are_read_whatever_is_expected(expected):
    asked = "array([{'role': 'user', 'content': '2 * 3?'}], dtype=object)"
    (run,) = read([{"input": asked, "output": "6", "expected": expected}])
    assert run.input == "2 * 3?"
