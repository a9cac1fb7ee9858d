"""The grader of a task that names none: by rule where it can be, and else by the real model."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy as sa

import pentad
from pentad.ingest.record import prepare, record
from pentad.jobs.work import run_job
from pentad.metrics.graders import grade_text
from pentad.metrics.graders.default import AWAITING_MODEL
from pentad.model.run import Run
from pentad.model.settings import Settings
from pentad.store.runs.records import find_run
from pentad.store.schema.jobs import jobs
from tests.support.verifier import real_verifier

QUESTION = "How long does a refund take?"
RIGHT, WRONG = (f"Your money will be back with you in {days} days." for days in (14, 30))


def grade(output, expected, **fields):
    return grade_text(output, Run(expected=expected, **fields), Settings())


@pytest.mark.parametrize(
    ("output", "expected", "right"),
    [
        ("NYC", ["New York", "NYC"], True),
        ("Cusco", ["Lima", "Lima, Peru"], False),
        ("3, 4", [3, 4], True),
        ("<think>Perhaps 41.</think>\n42", "42", True),
        ("Perhaps 41.\n</think>\n42", "42", True),
        ("<think>FINAL ANSWER: 48\nbut let me check whether that is so", "48", False),
        (r"So we get $\boxed{\frac{1}{2}}$ in the end, as shown.", "0.5", True),
        (r"It is not \boxed{3} but, after all, \boxed{1{,}200}.", 1200, True),
        (r"All of that leads in the end to \boxed{\text{Lyon}}.", "Paris", False),
        ("The answer is Paris.", "Paris", True),
        ("A deerstalker.", "the deerstalker", True),
        ("West Virginia", "Virginia", False),
        ("It was not Paris.", "Paris", False),
        ("I don't know.", "Paris", False),
        ("Copernicus was Polish.", "Polish", None),
        ("Capital of Peru: Lima", "Lima", None),
        ("수도는 서울입니다.", "서울", None),
        ("75분 걸려요.", "1시간 15분", None),
        ("부산입니다.", "서울", False),
        ("FINAL ANSWER: 광주입니다.", "광주", True),
        ("정답: 광주 (출처: d2)", "광주", True),
        ("광주예요【4:1†a.pdf】", "광주", True),
        ("1970년이다", "1970", True),
        ("총 3명입니다.", 3, True),
        ("총 4명입니다.", 3, False),
        ("In 1969.", 1969, True),
        ("Before 1969.", 1969, False),
        ("광주입니다! 😊", "광주", True),
        ("Paris ❌", "Paris", False),
        ("3", "3명", True),
        ("3개", "3명", False),
        ("3만 원", "3", False),
        ("광주가 아닙니다", "광주", False),
        ("  ", "A refund takes about fourteen days in all.", False),
    ],
)
def test_what_needs_no_model(output, expected, right):
    assert grade(output, expected).success is right


def test_prose_waits_for_the_model_and_a_named_grader_does_not():
    assert (grade(RIGHT, "14 days").success, grade(RIGHT, "14 days").error) == (
        None,
        AWAITING_MODEL,
    )
    assert grade("14 days", RIGHT).error == AWAITING_MODEL
    assert [grade(RIGHT, "14 days", grader=name).success for name in ("answer", "exact")] == [
        False
    ] * 2
    assert grade("NYC", ["New York", "NYC"], grader="answer").success is False


@pytest.mark.parametrize("verifier", ["none", "local"])
def test_with_no_model_prose_is_ungraded_and_never_failed(verifier, monkeypatch, tmp_path):
    monkeypatch.setattr("pentad.judges.entailment.models.ENGLISH", str(tmp_path))
    cases = [{"output": output, "expected": "14 days"} for output in (RIGHT, WRONG, "14 days")]
    report = pentad.evaluate(cases, verifier=verifier)
    assert (report.figures["pass_at_1"].n, report.board["n_ungraded"]) == (1, 2)


@pytest.mark.parametrize(
    ("question", "output", "expected", "right"),
    [
        (QUESTION, RIGHT, "14 days", True),
        (QUESTION, "You should have your money back in two weeks.", "14 days", True),
        (QUESTION, WRONG, "14 days", False),
        (QUESTION, "A refund certainly does not take 14 days.", "14 days", False),
        (QUESTION, "It could be 7 days, 14 days, 21 days or 30 days.", "14 days", False),
        (QUESTION, "I am sorry, but I do not know that.", "14 days", False),
        ("얼마나 걸리나요?", "75분 걸려요.", "1시간 15분", True),
        ("얼마나 걸리나요?", "1시간 50분 걸려요.", "1시간 15분", False),
        ("Who wrote it?", "It may be Ana, or Jo, or Lena, or perhaps Mira.", "Lena", False),
        (
            "환불은 얼마나 걸리나요?",
            "환불은 접수하신 날부터 보통 14일 정도 걸립니다.",
            "14일",
            True,
        ),
        (
            "환불은 얼마나 걸리나요?",
            "환불은 접수하신 날부터 보통 30일 정도 걸립니다.",
            "14일",
            False,
        ),
    ],
)
def test_the_model_decides_whether_prose_gives_the_reference(question, output, expected, right):
    real_verifier("en", "ko")
    case = {"input": question, "output": output, "expected": expected}
    assert pentad.evaluate([case], verifier="local").figures["pass_at_1"].value == right


def test_the_grade_is_stored_named_and_used_by_every_figure(cli):
    real_verifier()

    def team(*said):
        names = ["writer", "critic"] * 2
        events = [
            {"message_type": "agent_message", "agent_name": name, "content": content}
            for name, content in zip(names, said, strict=False)
        ]
        return json.dumps({"input": QUESTION, "expected": "14 days", "events": events}) + "\n"

    Path("runs.jsonl").write_text(
        team(WRONG, "APPROVE") + team(WRONG, "That is wrong. Try again.", RIGHT, "APPROVE")
    )
    for command in (("eval", "runs.jsonl", "--verifier", "local"), ("rescore", "runs")):
        board = json.loads(cli(*command, "--json").stdout)  # the second has no model
        names = ("pass_at_1", "false_approval", "useful_rejection")
        assert [board["figures"][name]["value"] for name in names] == [0.5] * 3
        assert "graded 2 prose answers (en); it agrees with the labels on 9" in board["notes"][0]
    assert "wrong (model)" in cli("show", board["findings"][0]["run_ids"][0]).stdout


def test_a_run_that_reaches_the_server_is_graded_by_a_job(workspace):
    real_verifier()
    workspace = replace(workspace, settings=replace(workspace.settings, verifier="local"))
    run = Run(run_id="r", input=QUESTION, output=RIGHT, expected="14 days")
    with workspace.store.write() as tx:
        record(tx, workspace, [prepare(run, workspace.settings)])
        ((kind, payload),) = tx.execute(sa.select(jobs.c.kind, jobs.c.payload))
    asyncio.run(run_job(workspace, workspace.project_id, kind, payload))
    with workspace.store.read() as tx:
        assert find_run(tx, workspace.project_id, "r").success is True
