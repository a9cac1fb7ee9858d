import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.metrics.facts.completion import clear_grade, complete
from pentad.metrics.graders import AWAITING_JUDGE, GRADER_NAMES, gaia
from pentad.metrics.graders.marker import final_answer
from pentad.model.errors import InputError
from pentad.model.settings import Settings
from tests.support.run_facts import evaluated, facts_of, graded


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("So 381. FINAL ANSWER: 391", "391"),
        ("FINAL ANSWER: 1\nNo, wait.\nFINAL ANSWER: 2\r\nSOURCES: d1", "2"),
        ("**FINAL ANSWER:** 42", "42"),
        ("**FINAL ANSWER**: 42", "42"),
        ("**FINAL ANSWER: 42**", "42"),
        ("**FINAL ANSWER: 2**8**", "2**8"),
        ("FINAL ANSWER: __init__", "__init__"),
        ("FINAL ANSWER:\n\n서울", "서울"),
        ("FINAL ANSWER: 7\nThat is my FINAL ANSWER.", "7"),
        ("FINAL ANSWER: 1\nFINAL ANSWER:  ", None),
        ("It is 42", None),
        (None, None),
    ],
)
def test_the_final_answer_follows_the_last_marker(text, answer):
    assert final_answer(text) == answer


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Reasons.\nFINAL ANSWER: douro.", "Douro"),
        ("Final answer: Douro", "Douro"),
        ("풀이입니다.\n최종 답변: 서울", "서울"),
        ('**"New   York"**', "new york"),
        (unicodedata.normalize("NFD", "서울 café"), "서울 café"),
        ("ＡＢＣ１２", "abc12"),
        ("STRASSE", "Straße"),
        ("O’Neil", "O'Neil"),
        ("1,200", 1200),
        ("1200.00", "1,200"),
        ("$1,200", "1200"),
        ("1,200.50 km", "1200.5 km"),
        ("1,200원", "1200원"),
        (".5", "1/2"),
        ("1.2e3", "1200"),
        ("−4", "-4"),
        ("0", 0),
        ("false", False),
        ("- Paris", "Paris"),
        ("red, blue", ["red", "blue"]),
        ("FINAL ANSWER: Douro [d1][d2].", "Douro"),
        ("FINAL ANSWER: 한강[1]", "한강"),
        ("Douro\nSOURCES: d1, d2", "Douro"),
        ("391", "FINAL ANSWER: 391"),
    ],
)
def test_answer_ignores_how_it_is_dressed(output, expected):
    assert graded(output, expected).success is True


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a - b", "a + b"),
        ("4", "-4"),
        ("x", "-x"),
        ("5", ".5"),
        ("15", "1,5"),
        ("15 kg", "1.5 kg"),
        ("C", "C++"),
        ("C", "C#"),
        ("102", "10²"),
        ("11/2", "1½"),
        ("€30", "$30"),
        ("1.2.1", "1.2.10"),
        ("a[1]", "a"),
        ("!", "?"),
        ("", "?"),
        ("cafe", "café"),
        ("9007199254740993", "9007199254740992"),
        ("Not Douro", "Douro"),
        (None, "None"),
    ],
)
def test_answer_keeps_what_changes_the_meaning(output, expected):
    grade = graded(output, expected)
    assert (grade.success, grade.only_spacing) == (False, False)


def test_exact_only_trims():
    passes = [graded(text, "Ab c", "exact").success for text in (" Ab c\n", "ab c", "Ab c.")]
    assert passes == [True, False, False]
    assert graded("So:\nFINAL ANSWER: Ab c", "Ab c", "exact").success
    assert graded("Ab  c", "Ab c", "exact").only_spacing


def test_one_answer_in_four_differs_only_in_spaces():
    pairs = [("Oslo", "Oslo"), ("7", "7"), ("서울", "서울"), ("a+b", "a + b")]
    facts = [facts_of(output=output, expected=expected) for output, expected in pairs]
    assert sum(each.success for each in facts) / 4 == 0.75
    assert sum(each.success_ws_robust for each in facts) / 4 == 1.0


def test_a_reported_verdict_is_kept_and_regraded_only_for_spaces():
    run, derived = evaluated(output="a+b", expected="a + b", success=False)
    assert (run.success, run.graded_by) == (False, "reported")
    assert derived.facts.success_ws_robust is True
    assert facts_of(output="x", expected="x", success=False).success_ws_robust is False
    assert facts_of(output="x", success=True).success_ws_robust is None


def test_gaia_agrees_with_the_reference_on_every_case(shared):
    lines = (shared / "data/oracles/gaia_match.jsonl").read_text().splitlines()
    assert len(lines) == 62
    for case in map(json.loads, lines):
        assert gaia.matches(case["prediction"], case["gold"]) == case["expected"], case
        output = f"FINAL ANSWER: {case['prediction']}"
        facts = facts_of(output=output, expected=case["gold"], grader="gaia")
        assert facts.success == (case["expected"] and bool(case["prediction"])), case


@pytest.mark.parametrize(
    ("fields", "success", "format_valid"),
    [
        ({"output": "17", "expected": "17"}, True, None),
        ({"output": "17", "expected": "17", "grader": "gaia"}, False, False),
        ({"output": "17", "expected": "17", "require_final_answer": True}, False, False),
        ({"output": "FINAL ANSWER: 17", "expected": 17, "grader": " GAIA"}, True, True),
        ({"output": "FINAL ANSWER: x", "grader": "format"}, True, True),
        ({"output": "FINAL ANSWER:", "grader": "format"}, False, False),
        ({"output": "17", "require_final_answer": True}, None, False),
        ({"output": "17", "success": True, "require_final_answer": True}, True, False),
        ({"output": "17", "grader": "judge", "require_final_answer": True}, False, False),
    ],
)
def test_the_marker_is_required_only_where_asked(fields, success, format_valid):
    facts = facts_of(**fields)
    assert (facts.success, facts.format_valid) == (success, format_valid)


@pytest.mark.parametrize("status", ["crashed", "timeout"])
def test_dying_is_a_failure_even_with_the_right_answer(status):
    facts = facts_of(output='{"a": 1}', expected={"a": 1}, status=status)
    assert (facts.success, facts.errored, facts.field_accuracy) == (False, True, 0)
    assert facts_of(status=status, success=True).success is False


def test_nothing_to_grade_against_is_no_verdict():
    run, derived = evaluated(output="x")
    assert (run.success, run.grade_error, derived.facts.success) == (None, None, None)
    assert "no expected answer" in evaluated(output="", expected=" ")[0].grade_error
    assert evaluated(output="x", grader="judge")[0].grade_error == AWAITING_JUDGE


def test_an_unknown_grader_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'exact'"):
        evaluated(output="x", expected="x", grader="exakt")


def test_regrading_forgets_a_graders_verdict_and_keeps_a_reported_one():
    run, _ = evaluated(output="17", expected="17", grader="gaia")
    clear_grade(run)
    run.grader = "answer"
    complete(run, Settings())
    assert (run.success, run.format_valid, run.graded_by) == (True, None, "answer")

    run, _ = evaluated(output="17", expected="17", require_final_answer=True)
    clear_grade(run)
    complete(run, Settings())
    assert run.success is False

    run, _ = evaluated(output="17", expected="18", success=True)
    clear_grade(run)
    complete(run, Settings())
    assert run.success is True


PIECES = [
    "FINAL ANSWER:",
    "max",
    "1,000",
    "1e999",
    "{",
    '"a":',
    "}",
    "\n",
    "[",
    "\ud800",
    "\0",
    "٣",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)
values = st.recursive(
    texts | st.integers() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(GRADER_NAMES), texts | st.none(), values)
def test_any_task_ends_with_a_verdict_or_a_reason(grader, output, expected):
    run, _ = evaluated(output=output, expected=expected, grader=grader, facts=[str(expected)])
    assert (run.success is None) != (run.grade_error is None)
