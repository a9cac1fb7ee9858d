import json
from pathlib import Path

import pytest

from pentad.model.cause import match_cause
from tests.support.boards import board_of, said
from tests.support.run_facts import call, evaluated, say

WRONG = "FINAL ANSWER: 5"


def evaluate(cli, *options, **fields):
    row = {"task_id": "t", "expected": "4", "events": [said("solver", WRONG)] * 3} | fields
    Path("b.jsonl").write_text(json.dumps(row))
    return cli("eval", "b.jsonl", *options)


def cause(cli, *options):
    run = json.loads(cli("show", "b/t", "--json", *options).stdout)
    return run.get("root_cause"), run.get("failure_stage"), run.get("cause_source")


def test_a_rubber_stamp_is_named_and_its_failures_get_a_verification_cause(workspace):
    events = [said("solver", WRONG), said("critic", "APPROVE")]
    board = board_of(
        workspace, [{"output": WRONG, "expected": e, "events": events} for e in "1235"]
    )
    assert [finding.code for finding in board.findings] == ["rubber_stamp_critic"]
    assert [(c.id, c.n, c.by_source["rule"]) for c in board.causes] == [("FM-3.3", 3, 3)]
    assert (board.figures["examiner_tpr"].value, board.figures["examiner_tnr"].value) == (1, 0)


def test_a_critic_is_examined_on_the_drafts_that_it_rejected_too(workspace):
    right = "FINAL ANSWER: 4"
    talk = [WRONG, "No.", f"Surely. {right}", "No.", right, "APPROVE"]
    events = [said(("solver", "critic")[n % 2], text) for n, text in enumerate(talk)]
    figures = board_of(workspace, [{"output": right, "expected": "4", "events": events}]).figures
    assert (figures["examiner_tpr"].value, figures["examiner_tnr"].value) == (0.5, 1)


@pytest.mark.parametrize(
    ("spans", "fields", "expected"),
    [
        ([call("f", "x", tool_args={"a": 1})] * 3, {}, "Step repetition"),
        ([call("f", "x", tool_args={"a": n}) for n in range(3)], {}, None),
        ([call("f", str(n), tool_args={}) for n in range(3)], {}, None),
        ([say("solver", "Thinking.")] * 3, {}, "Step repetition"),
        ([say("a", "Hm.")], {"stop_reason": "max_steps"}, "Unaware of termination conditions"),
        ([say("solver", WRONG)], {}, None),
        ([say("solver", WRONG), say("critic", "No.")], {}, None),
        ([say("solver", WRONG)], {"status": "crashed"}, None),
        ([say("solver", "Thinking.")] * 3, {"success": True}, None),
        ([], {}, None),
    ],
)
def test_rules_say_only_what_the_trace_proves(spans, fields, expected):
    blame = evaluated(*spans, output=WRONG, expected="4", **fields)[1].cause
    assert (blame and blame.root_cause) == expected


def test_a_persons_cause_outlasts_rewrites_of_the_same_answer(cli, db):
    on = ("--db", db)
    evaluate(cli, *on)
    by_rule = ("Step repetition", "reasoning", "rule")
    assert cause(cli, *on) == by_rule
    refused = cli("label", "b/t", "--stage", "planning", *on)
    assert refused.returncode == 2 and "needs a cause" in refused.stderr
    cli("label", "b/t", "--fail", "--cause", "2.3", "--stage", "Tool use", *on)
    cli("rescore", "b", *on)
    evaluate(cli, "--require-final-answer", *on)
    evaluate(cli, "--replace", *on, root_cause="1.1")
    assert cause(cli, *on) == ("Task derailment", "tool_use", "person")
    assert json.loads(cli("causes", "--json", *on).stdout)[0]["by_source"]["person"] == 1
    cli("label", "b/t", "--clear-cause", *on)
    assert cause(cli, *on) == by_rule
    assert "labels went" in evaluate(cli, "--replace", *on, output="6").stderr


def test_a_judges_cause_outranks_a_rules_and_goes_with_the_failure(cli, fake_judge):
    evaluate(cli)
    fake_judge.script({"reason": "It guessed.", "cause": "Task derailment", "stage": "planning"})
    assert cli("causes", "--ask").returncode == 0
    cli("rescore", "b")
    cli("causes", "--ask")
    assert cause(cli) == ("Task derailment", "planning", "judge") and len(fake_judge.calls) == 1
    Path("tasks.jsonl").write_text('{"task_id": "t", "expected": "5"}')
    cli("rescore", "b", "--tasks", "tasks.jsonl")
    assert cause(cli) == (None, None, None)


def test_modes_match_by_name_or_number_and_the_name_decides(shared):
    for mode in json.loads((shared / "data/mast/taxonomy.json").read_text())["modes"]:
        spellings = [mode["id"], mode["id"][3:], mode["name"].upper(), *mode.get("also_called", ())]
        assert {match_cause(spelt).id for spelt in spellings} == {mode["id"]}
    assert match_cause("3.3 Weak Verification").id == "FM-3.2"
    assert match_cause("11") is match_cause("4.1") is None
