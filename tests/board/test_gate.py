import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pentad.board.gating.gate import gate
from tests.support.boards import attempts, store_batch, store_scores


@pytest.fixture
def stored(workspace):
    store_batch(workspace, attempts(*"1111111110"), "good")
    store_batch(workspace, attempts(*"1000000000"), "bad")
    store_scores(workspace, "good", "Answer Relevancy", [1.0] * 9 + [0.0])
    store_scores(workspace, "bad", "Answer Relevancy", [1.0] * 9 + ["error"])


def failed(result):
    assert result.returncode == 1
    return {c["name"]: c["message"] for c in json.loads(result.stdout)["checks"] if not c["passed"]}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("good --min pass_at_1=0.9 --max pass_at_1=90%", 0),
        ("good --min pass_at_1=0.5 --max pass_at_1=0.89", 1),
        ("good --min answer_relevancy=0.9 --min answer_relevancy.pass_rate=0.9", 0),
        ("good --baseline good", 0),
        ("good --baseline bad", 0),
        ("bad --baseline good --watch pass_at_1", 1),
        ("bad --baseline good --watch error_rate", 0),
        ("good --baseline bad --watch cite_f1", 1),
    ],
)
def test_the_exit_status_says_whether_every_condition_holds(stored, cli, arguments, status):
    assert cli("gate", *arguments.split()).returncode == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good", "needs a condition"),
        ("good --min pass_at_1", "FIGURE=NUMBER"),
        ("good --min pass_at_1=nan", "FIGURE=NUMBER"),
        ("good --max loop_rate=5", "from 0 to 1"),
        ("good --min pas_at_1=0.5", "Did you mean 'pass_at_1'"),
        ("god --min pass_at_1=0.5", "Did you mean 'good'"),
        ("good --watch pass_at_1", "--baseline"),
        ("good --baseline bad --watch revisions", "no direction"),
        ("good --min pass_at_1=0.5 --junit .", "cannot be written"),
    ],
)
def test_a_gate_that_cannot_be_meant_is_a_usage_error(stored, cli, arguments, message):
    result = cli("gate", *arguments.split())
    assert result.returncode == 2 and message in result.stderr


def test_what_is_not_measured_fails(stored, cli):
    result = cli("gate", "good", "--max", "tokens_per_success=1e9", "--json")
    assert failed(result)["tokens_per_success"].startswith("not measured: needs token counts")


@pytest.mark.parametrize("condition", [("--min", "Answer Relevancy=0"), ("--baseline", "bad")])
def test_a_metric_with_an_error_never_passes(stored, cli, condition):
    assert "1 error" in failed(cli("gate", "bad", *condition, "--json"))["Answer Relevancy"]


def test_a_baseline_fails_a_batch_that_lost_its_grades_or_shares_no_task(stored, workspace, cli):
    store_batch(workspace, [{"task_id": f"t{number}"} for number in range(10)], "ungraded")
    assert "pass_at_1" in failed(cli("gate", "ungraded", "--baseline", "good", "--json"))
    store_batch(workspace, [{"task_id": "other", "success": True}], "other")
    assert "tasks" in failed(cli("gate", "other", "--baseline", "good", "--json"))


def test_many_unchanged_metrics_seldom_fail_a_baseline(workspace):
    random = np.random.default_rng(4)
    selections = [store_batch(workspace, [{}] * 12, f"b{number}") for number in range(8)]
    for selection in selections:
        for metric in range(20):
            store_scores(workspace, selection.batch, f"m{metric}", random.random(12).tolist())
    results = [
        gate(workspace.store, new, workspace.settings, baseline=old, allow_chance=True)
        for old in selections
        for new in selections
        if old != new
    ]
    any_worse = [any(d.verdict == "worse" for d in r.comparison.metrics.values()) for r in results]
    assert np.mean(any_worse) > 0.2
    assert np.mean([not result.passed for result in results]) < 0.1
    excused = next(r for r, worse in zip(results, any_worse, strict=True) if worse and r.passed)
    old = workspace.batch_selection(excused.comparison.a)
    assert not gate(
        workspace.store, excused.board.selection, workspace.settings, baseline=old
    ).passed


def test_reports_keep_users_text_as_text(workspace, cli):
    batch, metric = "<b>한글</b> @team", "a|b [x](http://y) & `z`\x1b"
    store_batch(workspace, attempts("1"), batch)
    store_scores(workspace, batch, metric, [0.2])
    reports = ("--junit", "out/gate.xml", "--markdown", "gate.md")
    result = cli("gate", batch, "--min", f"{metric}=0.5", "--min", "pass_at_1=1", *reports)
    assert result.returncode == 1 and "\x1b" not in result.stdout
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert [suite.get(key) for key in ("name", "tests", "failures")] == [
        f"pentad.{batch}",
        "2",
        "1",
    ]
    assert [case.find("failure") is not None for case in suite] == [True, False]
    text = Path("gate.md").read_text()
    assert r"| **FAIL** | a\|b \[x\](http\://y) \& \`z\`" in text
    assert "<b>" not in text and "@team" not in text and "| pass | pass_at_1 |" in text
