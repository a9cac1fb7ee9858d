import copy
import json

import pytest

from pentad.formats.runs.autogen_run import AutoGenRun
from pentad.model.errors import InputError
from pentad.model.run import Source, ToolCall
from tests.support import logs
from tests.support.files import read, runs_in


def test_tau_bench():
    (run,) = read(json.dumps([logs.TAU]))
    assert (run.task_id, run.attempt, run.input, run.success) == ("3", 1, "Cancel B7.", True)
    assert sum(span.is_turn for span in run.spans) == 2
    (call,) = (span for span in run.spans if span.is_call)
    assert (call.tool_args, call.tool_result) == ({"id": 7}, "Error: too late")
    assert run.expected_tools == [ToolCall("cancel", {"id": 7})]
    assert (run.total_tokens, run.cost_usd, run.terminated_by) == (None, None, "finished")


def test_tau_bench_runs_that_were_cut_off_or_raised():
    cut_off = logs.TAU | {"reward": 0, "info": {"reward_info": None}}
    raised = logs.TAU | {"reward": 0, "info": {"error": "no quota"}, "traj": []}
    assert [(r.status, r.terminated_by, r.success) for r in read([cut_off, raised])] == [
        ("completed", "max_messages", False),
        ("crashed", "error", False),
    ]


def test_an_unknown_role_is_not_guessed():
    with pytest.raises(InputError, match=r"line 1, 'traj\[0\].role': 'bot' is not one of"):
        read([logs.TAU | {"traj": [{"role": "bot"}]}])


def test_tau2_keeps_the_simulated_user_apart_and_a_zero_cost_unknown():
    (run,) = read(logs.TAU2)
    agents = [span for span in run.spans if span.is_agents]
    assert [(span.tokens, span.tool_name, span.tool_error) for span in agents] == [
        (12, None, None),
        (None, "look", "no such line"),
    ]
    assert (run.attempt, run.success, run.terminated_by) == (2, False, "max_messages")
    assert (run.input, run.cost_usd, run.latency_ms) == ("No signal.", None, 2000)


def inspect_run(**changes):
    return read(logs.INSPECT | {"samples": [logs.INSPECT["samples"][0] | changes]})[0]


def test_inspect_counts_cached_tokens_and_sub_agents_but_not_the_grader():
    run = inspect_run()
    assert [(s.input_tokens, s.cached_tokens) for s in run.spans if s.tokens] == [
        (100, 90),
        (7, None),
    ]
    assert (run.task_id, run.attempt, run.input, run.expected) == ("1", 2, "1 + 1?\n[image]", "2")
    assert (run.spans[1].content, run.spans[2].tool_error) == ("2", "no")


@pytest.mark.parametrize(
    ("value", "success"),
    [("C", True), ("I", False), ("P", False), (1, True), (0.5, False), (7, None), ({"a": 1}, None)],
)
def test_inspect_scores(value, success):
    run = inspect_run(scores={"s": {"value": value}})
    assert run.success is success
    assert (run.grade_error is not None) == (success is None)


def test_inspect_limits_errors_and_logs_without_events():
    assert inspect_run(limit={"type": "message", "limit": 9}).terminated_by == "max_messages"
    assert inspect_run(limit={"type": "token", "limit": 9}).terminated_by == "other"
    assert inspect_run(error={"message": "boom"}).status == "crashed"
    usage = {"own/model": {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7}}
    assert inspect_run(events=[], model_usage=usage).output_tokens == 4
    assert inspect_run(events=[], model_usage={"a-model": {}}).output_tokens is None


def test_inspects_two_forms_give_equal_runs(shared):
    folder = shared / "data" / "inspect"
    packed, plain = (runs_in(folder / f"division.{ending}") for ending in ("eval", "json"))
    assert len(packed) == 15
    assert packed == plain


def test_alce_numbers_documents_by_place_and_takes_samples_as_attempts():
    first, second = read(logs.ALCE)
    assert first.sources == [Source("1", "Here.", "A"), Source("2", "There.")]
    assert (first.task_id, second.task_id, second.output) == ("1", "1", "There [2].")
    assert first.expected is None


def test_alces_own_file(shared):
    runs = runs_in(shared / "data" / "alce" / "asqa_demos.result.json")
    assert [len(run.sources) for run in runs] == [5] * 4


def test_autogen_says_which_spans_each_message_changed():
    builder = AutoGenRun()
    changes = [list(builder.feed(message)) for message in [*logs.AUTOGEN[:-1], logs.AUTOGEN[2]]]
    assert changes == [[0], [1], [2, 3], [2, 3], [], [4], []]
    assert builder.run.status == "running"
    run = builder.finish("done")
    _, selector, first, second, handoff = run.spans
    assert (selector.selected_next_agent, selector.overhead) == ("a", True)
    assert (first.tokens, first.tool_result) == (12, "6")
    assert (second.tokens, second.tool_error) == (None, "'x'")
    assert (handoff.kind, handoff.selected_next_agent) == ("handoff", "user")
    assert (run.status, run.input, run.marks) == ("completed", "2 * 3?", ["tokens_lower_bound"])


def test_autogen_files_are_named_for_their_task():
    assert [run.task_id for run in read(logs.AUTOGEN, "q7.jsonl.gz")] == ["q7"]
    assert [run.task_id for run in read(logs.AUTOGEN * 2, "all.jsonl")] == ["all-1", "all-2"]


def test_a_stream_with_no_result_crashed_but_a_list_of_messages_did_not():
    assert read(logs.AUTOGEN[:-1])[0].status == "crashed"
    assert read(json.dumps(logs.AUTOGEN[:-1]))[0].status == "completed"


def test_a_task_results_messages_count_once_even_with_no_ids():
    messages = copy.deepcopy(logs.AUTOGEN[:-1])
    for message in messages:
        del message["id"]
    result = {"messages": messages, "stop_reason": "done"}
    assert read([*messages, result]) == read(result)
    assert len(read(result)[0].spans) == 5


def test_autogens_code_images_and_people():
    builder = AutoGenRun()
    for message in [
        {"type": "MultiModalMessage", "source": "user", "content": ["What?", {"data": "AAAA"}]},
        {"type": "CodeExecutionEvent", "source": "a", "result": {"exit_code": 1, "output": "no"}},
        {"type": "UserInputRequestedEvent", "source": "kim", "content": ""},
        {"type": "TextMessage", "source": "kim", "content": "Go on."},
    ]:
        builder.feed(message)
    assert builder.run.input == "What?\n[image]"
    assert builder.run.spans[1].tool_error == "no"
    assert not any(span.is_turn for span in builder.run.spans)
