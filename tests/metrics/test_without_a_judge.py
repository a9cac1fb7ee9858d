import json

import pytest

from pentad.metrics.facts.completion import complete
from pentad.metrics.registry import find_metric
from pentad.model.case import Case, case_from_run
from pentad.model.errors import InputError
from pentad.model.run import Run, Span, ToolCall
from pentad.model.score import Failed, Skipped
from pentad.model.settings import Settings
from tests.support.metric_cases import result, score
from tests.support.run_facts import evaluated


def calls(names):
    return [ToolCall(name) for name in names]


@pytest.mark.parametrize(
    ("called", "expected", "arguments", "value"),
    [
        ("cba", "ab", {}, 1),
        ("a", "aab", {}, 1 / 3),
        ("", "a", {}, 0),
        ("", "", {}, 1),
        ("a", "", {}, 0),
        ("cba", "abc", {"should_consider_ordering": True}, 1 / 3),
        ("bxcxa", "abc", {"should_consider_ordering": True}, 2 / 3),
        ("ab", "ab", {"should_exact_match": True}, 1),
        ("abx", "ab", {"should_exact_match": True}, 0),
        ("ba", "ab", {"should_exact_match": True}, 0),
    ],
)
def test_tool_correctness(called, expected, arguments, value):
    case = Case(tools_called=calls(called), expected_tools=calls(expected))
    assert result("Tool Correctness", case, **arguments).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("parts", "value"),
    [(None, 1), ("inputParameters", 2 / 3), (["input_parameters", "output"], 1 / 3)],
)
def test_tool_correctness_compares_what_the_expected_call_states(parts, value):
    case = Case(
        tools_called=[
            ToolCall("a", '{"y": 2, "x": 1}', "no"),
            ToolCall("a", {}),
            ToolCall("b", {}),
        ],
        expected_tools=[
            ToolCall("a"),
            ToolCall("a", {"x": 1, "y": 2}, "ok"),
            ToolCall("b", {"z": 1}),
        ],
    )
    assert result("Tool Correctness", case, evaluation_params=parts).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        ({"allowed_tools": ["a", "b"]}, 3 / 4),
        ({"denied_tools": "a"}, 2 / 4),
        ({"allowed_tools": ["a", "b"], "denied_tools": ["b"]}, 2 / 4),
        ({"allowed_tools": []}, 0),
    ],
)
def test_tool_permission(arguments, value):
    assert result("Tool Permission", Case(tools_called=calls("aabc")), **arguments).value == value
    assert isinstance(result("Tool Permission", Case(tools_called=[]), **arguments), Skipped)


def test_strict_mode_zeroes_a_share_that_needs_no_judge(workspace):
    case = Case(run_id="r", tools_called=calls("a"), expected_tools=calls("ab"))
    assert score(workspace, "Tool Correctness", case).passed
    strict = score(workspace, "Tool Correctness", case, strict_mode=True)
    assert (strict.value, strict.passed) == (0, False)


@pytest.mark.parametrize(
    ("output", "expected", "value"),
    [(" 42\n", "42", 1), ("Yes", "yes", 0), ("", "x", 0), ("7", 7, 1)],
)
def test_exact_match(output, expected, value):
    assert result("Exact Match", Case(output=output, expected=expected)).value == value


@pytest.mark.parametrize(
    ("output", "arguments", "value"),
    [
        (" ORD-12\n", {"pattern": "ORD-[0-9]+"}, 1),
        ("See ORD-12.", {"pattern": "ORD-[0-9]+"}, 0),
        ("See ORD-12.", {"pattern": "ORD-[0-9]+", "anywhere": True}, 1),
        ("ord-12", {"pattern": "ORD-[0-9]+", "ignore_case": True}, 1),
        ("주문", {"pattern": r"\p{Hangul}+"}, 1),
        ("a" * 200 + "!", {"pattern": "(a+)+"}, 0),  # would never end with backtracking
    ],
)
def test_pattern_match(output, arguments, value):
    assert result("Pattern Match", Case(output=output), **arguments).value == value


ORDER = {
    "type": "object",
    "properties": {"id": {"$ref": "#/$defs/id"}},
    "patternProperties": {"^x-": {"type": "integer"}},
    "additionalProperties": False,
    "required": ["id"],
    "$defs": {"id": {"type": "string", "pattern": "^(a+)+$"}},
}
NESTED = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "items": {"$ref": "#"},
    "pattern": "^(a+)+$",
}
SLOW = "a" * 200 + "!"


@pytest.mark.parametrize(
    ("output", "schema", "value", "says"),
    [
        ('{"id": "aa", "x-n": 1}', ORDER, 1, "fits"),
        ('{"id": "aa"}', json.dumps(ORDER), 1, "fits"),
        ('{"id": 7}', ORDER, 0, "$.id"),
        ('{"id": "a", "x-n": "one"}', ORDER, 0, "integer"),
        ('{"id": "a", "other": 1}', ORDER, 0, "other"),
        (json.dumps({"id": SLOW}), ORDER, 0, "$.id"),
        (json.dumps([[SLOW]]), NESTED, 0, "$[0][0]"),
        ("[1]", None, 1, "is JSON"),
        ("NaN", None, 0, "not JSON"),
        ("```json\n{}\n```", None, 0, "not JSON"),
        ("", ORDER, 0, "not JSON"),
    ],
)
def test_json_correctness(output, schema, value, says):
    made = result("Json Correctness", Case(output=output), expected_schema=schema)
    assert made.value == value and says in made.reason


def test_a_schema_fetches_nothing(fake_judge, tmp_path):
    (tmp_path / "part.json").write_text("{}")
    for address in (f"{fake_judge.url}/part.json", (tmp_path / "part.json").as_uri(), "part.json"):
        with pytest.raises(InputError, match="Nothing is fetched"):
            result(
                "Json Correctness", Case(output="[1]"), expected_schema={"items": {"$ref": address}}
            )
    assert fake_judge.calls == []


def test_a_schema_that_would_never_end_is_an_error_on_the_score():
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    for schema in ({"$ref": "#/$defs/0", "$defs": doubling | {"40": {}}}, {"$ref": "#"}):
        assert isinstance(
            result("Json Correctness", Case(output="1"), expected_schema=schema), Failed
        )


def tool(answer, **arguments):
    return Span(kind="tool", tool_name="search", tool_args=arguments, tool_result=answer)


def says(text, agent="solver"):
    return Span(kind="message", agent_name=agent, content=text)


def nested(*names):
    return [
        Span(kind="agent", name=name, span_id=f"s{n}", parent_id=f"s{n - 1}")
        for n, name in enumerate(names)
    ]


STUCK = [
    says(f"주문 내역을 다시 한번 확인해 보겠습니다 잠시만 기다려 주세요{end}") for end in ".!~"
]


@pytest.mark.parametrize(
    ("trace", "value"),
    [
        ([tool("no", q=1, n=2), tool("no", n=2, q=1), tool("no", q=1, n=2), says("Done.")], 1 / 2),
        ([tool("no", q=1), tool("no", q=1), tool("no", q=2), says("Done.")], 1),
        ([tool("10%"), tool("50%"), tool("done")], 1),
        (STUCK, 0),
        ([*STUCK[:2], says("Found it."), STUCK[2]], 1),
        ([says("APPROVE", agent) for agent in "abc"], 1),
        ([*nested("plan", "work", "plan"), tool("ok"), says("Done.")], 2 / 3),
        (nested("plan", "plan", "work"), 1),
    ],
)
def test_agent_loop_detection(trace, value):
    assert result("Agent Loop Detection", Case(trace=trace)).value == pytest.approx(value)


def test_calls_whose_arguments_were_not_recorded_are_no_loop():
    trace = [Span(kind="tool", tool_name="search") for _ in range(3)]
    assert isinstance(result("Agent Loop Detection", Case(trace=trace)), Skipped)


@pytest.mark.parametrize("value", [2**70, "\ud800"], ids=["long integer", "lone surrogate"])
def test_a_repeated_call_is_found_whatever_its_arguments_hold(value):
    trace = [tool("no", q=value) for _ in range(3)]
    assert result("Agent Loop Detection", Case(trace=trace)).value == 0
    assert evaluated(*trace, success=False)[1].cause.root_cause == "Step repetition"


def test_a_trace_with_nothing_to_look_at_is_skipped():
    assert isinstance(result("Agent Loop Detection", Case(trace=[Span(kind="other")])), Skipped)


def finished(**fields):
    run = Run(**fields)
    complete(run, Settings())
    return case_from_run(run)


RUN = {
    "output": "Porto [d1].\nFINAL ANSWER: porto",
    "expected": "Porto",
    "gold_source_ids": ["d1", "d2"],
    "total_tokens": 1200,
    "overhead_tokens": 300,
    "terminated_by": "max_messages",
    "spans": [tool("Porto is a city."), tool("[]")],
}


@pytest.mark.parametrize(
    ("name", "arguments", "value"),
    [
        ("success", {}, 1),
        ("cite_f1", {}, 2 / 3),
        ("cite_f1", {"min": 0.7}, 0),
        ("search_success_rate", {}, 1 / 2),
        ("total_tokens", {"max": 1200}, 1),
        ("total_tokens", {"max": "1199"}, 0),
        ("total_tokens", {"min": 100, "max": 2000}, 1),
        ("overhead_rate", {"max": 0.2}, 0),
        ("tool_errors", {"max": 0}, 0),
        ("n_search", {"min": 2}, 1),
        ("looped", {}, 0),
        ("errored", {}, 1),
        ("latency_ms", {"max": 1}, None),
        ("false_approval", {}, None),
        ("answer grader", {}, 1),
        ("gaia grader", {}, 1),
        ("format grader", {}, 1),
        ("exact grader", {}, 0),
        ("structure grader", {}, 0),
        ("sql grader", {}, None),
    ],
)
def test_figures_and_graders(name, arguments, value):
    made = result(name, finished(**RUN), **arguments)
    assert isinstance(made, Skipped) if value is None else made.value == pytest.approx(value)


def test_a_crash_fails_and_a_faulty_task_is_an_error():
    crashed = finished(**RUN, status="crashed")
    assert [result(name, crashed).value for name in ("success", "answer grader")] == [0, 0]
    faulty = finished(output="SELECT 1", expected="SELECT 1", grader="sql", database="gone.db")
    assert all(isinstance(result(name, faulty), Failed) for name in ("success", "sql grader"))
    assert result("gaia grader", finished(output="Porto", expected="Porto")).value == 0


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("total_tokens", {}, "needs a limit"),
        ("total_tokens", {"max": True}, "should be a number"),
        ("total_tokens", {"max": float("nan")}, "nan is not a number"),
        ("total_tokens", {"min": 2, "max": 1}, "nothing could pass"),
        ("Pattern Match", {}, "needs the argument 'pattern'"),
        ("Pattern Match", {"patern": "a"}, "Did you mean 'pattern'"),
        ("Pattern Match", {"pattern": "(?=a)b"}, "no look-around"),
        ("Exact Match", {"trim": True}, "takes none"),
        ("Json Correctness", {"expected_schema": {"type": "thing"}}, "wrong at $.type"),
        ("Json Correctness", {"expected_schema": "{"}, "not JSON"),
        ("Json Correctness", {"expected_schema": {"pattern": "("}}, "pattern is not valid"),
        ("Tool Permission", {}, "'allowed_tools' or 'denied_tools'"),
        ("Tool Correctness", {"evaluation_params": ["name"]}, "input_parameters and output"),
        ("Prompt Alignment", {"prompt_instructions": []}, "at least 1 item"),
        ("Misuse", {"domain": " "}, "cannot be empty"),
        ("G-Eval", {}, "criteria or evaluation steps"),
    ],
)
def test_wrong_arguments_are_refused_up_front(name, arguments, says):
    with pytest.raises(InputError) as refused:
        find_metric(name).check_arguments(arguments)
    assert name in str(refused.value) and says in str(refused.value)


@pytest.mark.parametrize("name", ["tool_calls", "n_search", "critic_engaged", "revisions"])
def test_a_run_that_records_no_steps_passes_no_limit_on_them(name):
    assert isinstance(result(name, finished(output="Porto"), max=2), Skipped)
