import json
from pathlib import Path

import pytest

import pentad
from tests.support.boards import board_of
from tests.support.cascades import run_cascade
from tests.support.verifier import real_verifier

EXPECTED = {
    "escalation_rate": 4 / 6,
    "needless_escalation": 1 / 6,
    "missed_escalation": 1 / 6,
    "cheap_pass_rate": 2 / 6,
    "strong_pass_rate": 3 / 4,
    "cheap_cost": 0.01,
    "gate_cost": 0,
    "strong_cost": 0.5,
}


def values(board):
    return {name: board["figures"][name]["value"] for name in EXPECTED}


def test_each_tier_and_each_threshold_that_the_runs_cover(db, cli):
    board = run_cascade(db=db).board
    assert values(board) == pytest.approx(EXPECTED)
    rows = [
        (row["threshold"], row["escalation_rate"], row["pass_rate"]["value"], row["not_run"])
        for row in board["gate_thresholds"]
    ]
    assert rows == [
        (0.1, 1 / 6, 3 / 6, 0),
        (0.2, 2 / 6, 3 / 6, 0),
        (0.4, 3 / 6, 4 / 6, 0),
        (0.5, 4 / 6, 4 / 6, 0),
        (0.6, 4 / 6, 4 / 6, 0),
        (0.9, 5 / 6, None, 1),
    ]
    costs = [row["cost_usd"]["value"] for row in board["gate_thresholds"]]
    assert costs == pytest.approx([(0.05 + 0.5 * n) / 6 for n in (1, 2, 3, 4, 4)] + [None])
    split = json.loads(cli("board", "--by", "escalated", "--json", "--db", db).stdout)["groups"]
    assert [(repr(group["key"]), group["n_runs"]) for group in split] == [("False", 2), ("True", 4)]


def test_a_run_shows_both_answers_and_an_export_keeps_the_figures(cli):
    run_cascade()
    shown = " ".join(cli("show", "cascade/t2/1").stdout.split())
    assert "cheap answer FINAL ANSWER: yes right, $0.0100 gate sure escalated" in shown
    assert "(0.40) failed. strong answer FINAL ANSWER: Yes right, $0.5000" in shown
    assert "not run" in cli("board").stdout
    Path("out.jsonl").write_text(cli("export", "cascade").stdout)
    again = cli("eval", "out.jsonl", "--db", "other.db", "--json")
    assert values(json.loads(again.stdout)) == pytest.approx(EXPECTED)


def test_a_judge_grades_the_replaced_answer_too(fake_judge):
    task = {"input": "q", "expected": "yes", "grader": "judge"}
    report = pentad.run([task], lambda question: "a guess", escalate_to=lambda question: "sure")
    assert any("a guess" in str(prompt) for prompt in fake_judge.prompts)
    assert report.figures["needless_escalation"].n == 1


def test_prose_that_was_replaced_is_graded_by_the_model_or_leaves_the_figures_unknown():
    def cheap(question):
        prose = "I believe that the capital city of Korea is surely Seoul, on the Han river."
        return "FINAL ANSWER: Seoul" if question == "Capital?" else prose

    def needless(**options):
        tasks = [{"input": q, "expected": "Seoul"} for q in ("Capital?", "Korea's capital city?")]
        report = pentad.run(tasks, cheap, escalate_to=lambda question: "Seoul", **options)
        return report.figures["needless_escalation"].value

    assert needless(verifier="none", batch="ungraded") is None
    real_verifier()
    assert needless(verifier="local", batch="graded") == 0.5


def test_runs_as_the_first_release_stored_them_give_only_what_they_recorded(workspace, cli):
    def run(escalated, success):
        verdict = {"ok": not escalated, "verifier": "gate:format"}
        spans = [
            {"kind": "llm", "content": "first", "cost_usd": 0.1},
            {"kind": "verdict", "agent_name": "pentad", "content": "Why.", "eval_meta": verdict},
        ]
        graded = {"output": "yes" if success else "no", "expected": "yes"}
        return graded | {"escalated": escalated, "spans": spans, "task_id": f"{escalated}{success}"}

    board = board_of(workspace, [run(e, s) for e in (True, False) for s in (True, False)]).to_json()
    known = {"escalation_rate": 0.5, "missed_escalation": 0.25, "strong_pass_rate": 0.5}
    assert values(board) == dict.fromkeys(EXPECTED) | known
    assert board["gate_thresholds"] == []
    assert "format escalated" in cli("show", "b/TrueTrue/1").stdout
