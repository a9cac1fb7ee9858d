import json
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pentad.formats.read import read_rows, read_tasks
from pentad.formats.runs.column_names import FIELDS, parse_map
from pentad.formats.runs.run_file import run_from_mapping, run_to_mapping
from pentad.model.errors import InputError
from pentad.model.run import REPORTED, Claim, Run, Source, Span, ToolCall, Turn, Verdict
from pentad.model.settings import Settings
from tests.support.files import read, runs_in, write

ROWS = [{"task_id": "a", "output": "서울"}, {"task_id": 7, "output": 42}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def one(**row):
    return run_from_mapping(row, "here")


@pytest.mark.parametrize("name", ["misnamed.csv", "runs.gz"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        {"name": "suite", "testCases": ROWS},
    ],
)
def test_json_is_told_by_its_content(content, name):
    assert read(content, name) == [Run(task_id="a", output="서울"), Run(task_id="7", output="42")]


def test_every_field_of_a_run_can_be_read():
    # A file lists verdicts as events, and grades are made anew.
    stated = {field.name for field in fields(Run)} - {"verdicts", "grades"}
    assert stated <= {name for name, _ in FIELDS.values()}


def test_deepevals_names_are_read_in_either_case():
    call = {"name": "search", "inputParameters": {"q": "x"}, "output": [1]}
    camel = one(
        actualOutput="a",
        expectedOutput="b",
        retrievalContext=["p", "q"],
        context=["c"],
        toolsCalled=[call],
        expectedTools=["search"],
        completionTime=1.5,
        tokenCost=0.25,
        additionalMetadata={"k": 1},
    )
    assert camel == Run(
        output="a",
        expected="b",
        sources=[Source("1", "p"), Source("2", "q")],
        context=["c"],
        tools_called=[ToolCall("search", {"q": "x"}, [1])],
        expected_tools=[ToolCall("search")],
        latency_ms=1500,
        cost_usd=0.25,
        metadata={"k": 1},
    )
    assert one(actual_output="a", expected_output="b") == Run(output="a", expected="b")


def test_answer_is_the_output_unless_another_column_is():
    assert one(question="q", answer="a") == Run(input="q", output="a")
    assert one(answer="a", prediction="p") == Run(output="p", expected="a")
    (task,) = read_tasks(write([{"question": "q", "answer": "a"}]), Settings())
    assert task.run == Run(input="q", expected="a")


def test_context_beside_question_is_the_passages():
    assert one(question="q", answer="a", context="p").sources == [Source("1", "p")]
    assert one(input="q", actual_output="a", context=["p"]).sources is None


def test_gaias_columns_make_tasks_for_its_grader():
    row = {"task_id": "t", "Question": "q", "Level": 2, "Final answer": "17", "file_name": "a.png"}
    (task,) = read_tasks(write([row]), Settings())
    assert (task.run.input, task.run.level, task.run.expected) == ("q", "2", "17")
    assert (task.run.grader, task.run.metadata) == ("gaia", {"file_name": "a.png"})
    with pytest.raises(InputError, match="--tasks"):
        read([row])


def test_a_given_verdict_is_kept_and_unknown_columns_become_metadata():
    run = one(output="a", success=False, colour="red", metadata={"size": 1})
    assert (run.success, run.graded_by) == (False, REPORTED)
    assert run.metadata == {"colour": "red", "size": 1}


def test_a_run_id_in_a_file_cannot_replace_a_stored_run():
    (run,) = read([{"output": "a", "run_id": "r1"}])
    assert (run.run_id, run.metadata) == (None, {"run_id": "r1"})


def test_map_reads_other_columns_and_nested_values():
    columns = parse_map(
        ["output=result.choices.0.text", "expected=Output", "sources=a", "sources=b"]
    )
    row = {"result": {"choices": [{"text": "hi"}]}, "output": "gold", "a": "p", "b": "q"}
    (run,) = read([row], columns=columns)
    assert (run.output, run.expected) == ("hi", "gold")
    assert run.sources == [Source("1", "p"), Source("2", "q")]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["output"], "write FIELD=COLUMN"),
        (["outptu=a"], "Did you mean 'output'"),
        (["output=a", "output=b"], "twice"),
        (["output=replly"], "no column 'replly'.*Did you mean 'reply'"),
        (["output=reply", "expected=nothing"], "no column 'nothing'"),
    ],
)
def test_a_wrong_map_is_refused(pairs, message):
    with pytest.raises(InputError, match=message):
        read("question,reply\nq,a\n", columns=parse_map(pairs))


def test_a_database_is_relative_to_the_file_and_never_named_by_a_request(tmp_path):
    Path("in").mkdir()
    path = write([{"output": "SELECT 1", "database": "shop.sql"}], "in/runs.jsonl")
    assert runs_in(path)[0].database == str(tmp_path / "in" / "shop.sql")
    with pytest.raises(InputError, match="upload, line 1, 'database'"):
        runs_in(path, trusted=False, shown_as=["upload"])


def event(message_type, **more):
    return {"message_type": message_type, **more}


def test_a_result_goes_to_the_latest_unanswered_call_with_its_id():
    events = [
        event("tool_call", call_id="x", tool_name="first", tool_args='{"a": 1}'),
        event("tool_call", call_id="y", tool_name="other"),
        event("tool_call", call_id="x", tool_name="second"),
        event("tool_result", call_id="x", tool_result="for second", latency_ms=5),
        event("tool_error", call_id="y", content="boom"),
        event("tool_result", call_id="z", tool_name="lone", content="no call"),
    ]
    spans = one(events=events).spans
    assert [(s.tool_name, s.tool_result, s.tool_error, s.seq, s.result_seq) for s in spans] == [
        ("first", None, None, 1, None),
        ("other", None, "boom", 2, 5),
        ("second", "for second", None, 3, 4),
        ("lone", "no call", None, 6, 7),
    ]
    assert (spans[0].tool_args, spans[2].latency_ms) == ({"a": 1}, 5)


def test_calls_with_no_id_pair_by_name():
    calls = [event("tool_call", tool_name=name) for name in "ab"]
    results = [event("tool_result", tool_name="a", content="1"), event("tool_result", content="2")]
    assert [span.tool_result for span in one(events=calls + results).spans] == ["1", "2"]


def test_events_are_ordered_by_seq_and_know_the_user_and_the_overhead():
    said, chose, judged = one(
        events=[
            event("evaluator_score", seq=9, eval_meta={"ok": "yes", "confidence": 0.9}),
            event("agent_message", seq=0, agent_name="user", content="hi", mood="calm"),
            event("selector_decision", seq=3, input_tokens=4, output_tokens=1),
        ]
    ).spans
    assert (said.is_turn, said.attributes) == (False, {"mood": "calm"})
    assert (chose.overhead, chose.tokens) == (True, 5)
    assert judged.eval_meta == Verdict(ok=True, confidence=0.9)


def filled(record, **given):
    """With something in every field, so that a field added later is tested too."""
    samples = {
        "list[str]": ["a"],
        "list[Source]": [Source("d1", "text", "title", "https://example.com")],
        "list[ToolCall]": [ToolCall("t", {"a": 1}, "out", "about", "why")],
        "dict": {"k": [1]},
        "datetime": datetime(2026, 3, 1, 1, 2, 3, 4, UTC),
        "bool": True,
        "int": 3,
        "float": 0.5,
        "str": "x",
        "Any": {"k": "v"},
    }
    for field in fields(record):
        if field.name not in given:
            spelt = str(field.type).replace("pentad.model.run.", "")
            given[field.name] = next(value for name, value in samples.items() if name in spelt)
    return record(**given)


def test_a_run_with_every_field_reads_back_equal():
    verdict = filled(Verdict, unsupported=[[2, 5]])
    run = filled(
        Run,
        spans=[filled(Span, kind="retriever", result_seq=4, eval_meta=verdict)],
        verdicts=None,
        claims=[Claim("c", "claim", ["d1"])],
        turns=[filled(Turn, role="user")],
        status="timeout",
        terminated_by="other",
        failure_stage="routing",
        cause_source="person",
        cause_note="The critic was never asked.",
        database="/data/shop.db",
    )
    assert run_from_mapping(json.loads(json.dumps(run_to_mapping(run))), "here") == run


@pytest.mark.parametrize(
    ("field", "spelt", "value"),
    [
        *(("success", word, True) for word in ("TRUE", "Yes", 1, "O", "성공")),
        *(("success", word, False) for word in ("false", "N", 0.0, "X", "실패")),
        *(
            ("total_tokens", spelt, 1234)
            for spelt in ("1,234", "1 234", "1234.0", 1234.0, "１２３４")
        ),
        *(("total_tokens", spelt, None) for spelt in ("n/a", "-", float("nan"))),
        *(("cost_usd", spelt, 1234.5) for spelt in ("$1,234.50", "1.234,5", "1234,5")),
        *(("latency_ms", spelt, 1500) for spelt in ("1500 ms", "1.5s")),
        ("status", "Timed Out", "timeout"),
        *(
            ("started_at", spelt, datetime(2026, 3, 14, 5, 30, tzinfo=UTC))
            for spelt in (
                *("2026-03-14T14:30:00+09:00", "2026-03-14 05:30", "14/03/2026 05:30"),
                *(
                    "2026. 3. 14. 오전 5:30",
                    "2026년 3월 14일 오후 2:30 KST",
                    "Mar 14, 2026 5:30 AM",
                ),
                *("2026/3/14 14:30 GMT+9", 1773466200, 1773466200000, 46095.2291667),
            )
        ),
    ],
)
def test_values_are_read_as_people_spell_them(field, spelt, value):
    assert getattr(one(output="a", **{field: spelt}), field) == value


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('["a, b", "c"]', [("1", "a, b"), ("2", "c")]),
        ("['a', \"b's\"]", [("1", "a"), ("2", "b's")]),
        ("a\nb", [("1", "a"), ("2", "b")]),
        ("a\nstill a\n\nb", [("1", "a\nstill a"), ("2", "b")]),
        ("[d1] a\nmore\n[d7] b", [("d1", "a\nmore"), ("d7", "b")]),
        ("a|b", [("1", "a"), ("2", "b")]),
        ("x | y, one passage", [("1", "x | y, one passage")]),
        ({"d1": "a"}, [("d1", "a")]),
        ([{"page_content": "a"}], [("1", "a")]),
    ],
)
def test_passages_are_read_from_one_cell(cell, expected):
    assert [(s.id, s.text) for s in one(output="a", sources=cell).sources] == expected


def test_plain_rows_keep_their_columns_and_places():
    path = write("Claims to check\n\nclaim;supported\n물은 끓는다;\n", "c.csv")
    assert list(read_rows(path, Settings(), known=["claim", "supported"])) == [
        ("c.csv, row 4", {"claim": "물은 끓는다", "supported": None})
    ]
