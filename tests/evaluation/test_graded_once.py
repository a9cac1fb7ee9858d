"""A run's output and drafts are graded once, and every figure and metric reads those grades."""

import json
from pathlib import Path

import pentad
from pentad.metrics import graders
from pentad.model.settings import Settings
from pentad.review.causes import set_cause
from tests.support.run_facts import evaluated, say


def team(*said, **task):
    events = [
        {"message_type": "agent_message", "agent_name": name, "content": content}
        for name, content in zip(["writer", "critic"] * 2, said, strict=False)
    ]
    return {"input": "How many?", "events": events, **task}


def test_the_sql_of_an_answer_and_of_its_draft_runs_once(monkeypatch, cli, workspace):
    Path("shop.sql").write_text("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2);")
    graded, by_sql = [], graders._GRADERS["sql"]

    def counted(text, task):
        graded.append(text)
        return by_sql(text, task)

    monkeypatch.setitem(graders._GRADERS, "sql", counted)
    draft, answer = (f"FINAL ANSWER: SELECT {what}(n) FROM t" for what in ("sum", "min"))
    task = {"grader": "sql", "database": "shop.sql", "expected": "SELECT count(*) FROM t"}
    case = team(draft, "That is wrong.", answer, "APPROVE", **task)
    metrics = ["sql_valid", "exec_correct", "false_approval", "useful_rejection", "sql grader"]
    report = pentad.evaluate([case], metrics=metrics, batch="b")
    assert [report.metrics[name].mean for name in metrics] == [1, 0, 0, 1, 0]

    Path("shop.sql").unlink()  # and its facts outlast the database
    set_cause(workspace, report.scores[0].run_id, "1.1")
    figures = json.loads(cli("board", "b", "--json").stdout)["figures"]
    assert figures["useful_rejection"]["value"] == 1
    assert sorted(graded) == [answer, draft]


def test_a_draft_that_holds_a_secret_is_graded_as_it_is_stored():
    draft, answer = f"With sk-{'a1B2' * 8}. FINAL ANSWER: 5", "FINAL ANSWER: 4"
    said = [say("writer", draft), say("critic", "That is wrong."), say("writer", answer)]
    run, _ = evaluated(*said, expected="4")
    assert run.spans[0].content != draft
    assert run.grades == graders.grades_to_keep([answer, run.spans[0].content], run, Settings())


def test_the_judges_grades_of_drafts_reach_the_critics_figures(fake_judge):
    fake_judge.respond = lambda call: {
        "verdict": "correct" if "Four" in call.data["answer"] else "incorrect"
    }
    task = {"grader": "judge", "expected": "4"}
    cases = [
        team("Five.", "That is wrong.", "Four.", "APPROVE", task_id="mended", **task),
        team("Four!", "That is wrong.", "Six.", "APPROVE", task_id="spoilt", **task),
    ]
    for _ in range(2):
        figures = pentad.evaluate(cases, batch="b").figures
        names = ("pass_at_1", "false_approval", "useful_rejection")
        assert [figures[name].value for name in names] == [0.5] * 3
        assert len(fake_judge.calls) == 4
