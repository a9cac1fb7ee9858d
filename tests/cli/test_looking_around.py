"""What the commands tell someone who is finding their way round a batch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def judged(label, **fields):
    verdict = {"claim_text": "It opens at nine.", "label": label}
    events = [{"message_type": "evaluator_score", "eval_meta": verdict}]
    return {"output": "It opens at nine.", "events": events, **fields}


@pytest.fixture
def evaluate(cli):
    def run(*runs, batch="shop"):
        Path("runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs))
        return cli("eval", "runs.jsonl", "--batch", batch, "--verifier", "none")

    return run


def test_runs_with_no_checked_claim_are_counted_and_named(cli, evaluate):
    refusal = {"task_id": "refused", "output": "I don't know."}
    board = evaluate(judged("supported"), judged("misattributed"), refusal).stdout
    assert "50.0%" in board
    assert "n=2, in 2 of 3 runs" in board
    assert "`pentad claims`" in board
    assert "Nothing was checked in 1 run (refused/1)" in cli("claims").stderr


def test_a_pass_rate_made_of_crashes_alone_says_so(evaluate):
    crash = {"status": "crashed"}
    assert "no answer was graded" in evaluate(crash, {"output": "a"}).stdout
    graded = evaluate(crash, {"output": "a", "expected": "a"}, batch="graded")
    assert "no answer was graded" not in graded.stdout


def test_overhead_above_the_total_is_refused(evaluate):
    result = evaluate({"output": "a", "total_tokens": 10, "overhead_tokens": 50})
    assert result.returncode == 2
    assert "line 1, 'overhead_tokens'" in result.stderr


def test_a_run_is_found_in_a_batch_named_after_a_branch(cli, evaluate):
    evaluate({"task_id": "faq/7", "output": "a"}, batch="fix/login")
    assert cli("show", "fix/login/faq/7").returncode == 0
    assert cli("show", "fix/login/faq/7/1").returncode == 0
    for wrong in ("fix/login", "fix/login/8"):
        assert "such as 'fix/login/faq/7/1'" in cli("show", wrong).stderr


def test_sql_keeps_cells_whole_in_a_pipe_and_in_a_narrow_terminal(cli, monkeypatch):
    query = f"SELECT '{'x' * 70}' AS task_id, 0.1 + 0.2 AS tokens_per_success, NULL AS loop_rate"
    assert cli("sql", query).stdout.splitlines()[1].split() == ["x" * 70, "0.3", "null"]
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "80")
    assert cli("sql", query).stdout.splitlines()[1].split() == ["tokens_per_success", "0.3"]


@pytest.mark.parametrize("query", ["SELECT * FROM run", "SELECT passed FROM runs"])
def test_an_unknown_name_in_sql_lists_the_views(cli, db, query):
    result = cli("sql", query, "--db", db)
    assert result.returncode == 2
    assert "mv_batch_summary" in result.stderr


@pytest.mark.parametrize(
    "command", ["gate shop --min pass_at_1=1", "export shop", "board --json", "sql VALUES(1)"]
)
def test_a_closed_pipe_is_not_a_failed_gate(evaluate, command):
    evaluate({"output": "a", "expected": "a"})
    reader, writer = os.pipe()
    os.close(reader)
    program = [sys.executable, "-c", "from pentad.cli import main; main()", *command.split()]
    result = subprocess.run(program, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    said = [line for line in result.stderr.splitlines() if not line.startswith(b"Working on")]
    assert (result.returncode, said) == (141, [])


def test_the_list_of_commands_loads_none_of_them():
    script = "import atexit, sys, pentad.cli; atexit.register(lambda: print(*sys.modules))"
    program = [sys.executable, "-c", f"{script}; pentad.cli.main()", "--help"]
    words = subprocess.check_output(program, text=True).split()
    assert {"eval", "keys"} <= set(words)
    assert not {"pentad.cli.evaluate", "sqlalchemy", "pydantic", "numpy"} & set(words)


def test_the_version_is_printed(cli):
    assert cli("--version").stdout.startswith("pentad 0.")


def test_a_judge_that_gave_no_verdict_never_passes_a_gate(cli, evaluate):
    right = {"task_id": "a", "output": "a", "expected": "a"}
    evaluate(right, batch="before")
    board = evaluate(right, {"task_id": "b", "output": "b", "grader": "judge"}).stdout
    assert "The judge grader gave no verdict on 1 run: " in board
    assert cli("gate", "shop", "--min", "pass_at_1=0.5").returncode == 1
    assert cli("gate", "shop", "--baseline", "before").returncode == 1
    assert cli("gate", "shop", "--max", "error_rate=0").returncode == 0


def test_a_faulty_task_is_explained_and_fails_a_gate(cli, evaluate):
    broken = {"output": "SELECT 1", "expected": "SELECT 1", "grader": "sql", "database": "gone.db"}
    assert "gone.db" in evaluate({"output": "a", "expected": "a"}, broken).stdout
    gated = cli("gate", "shop", "--min", "pass_at_1=1")
    assert gated.returncode == 1 and "gone.db" in gated.stdout


def test_a_comparison_says_what_it_could_not_compare(cli, evaluate):
    right = [{"task_id": task, "output": "a", "expected": "a"} for task in "abc"]
    evaluate(*(run | {"cost_usd": 1} for run in right), batch="before")
    evaluate(right[0], *({"task_id": task, "output": "b"} for task in "bc"))
    found = json.loads(cli("compare", "before", "shop", "--json").stdout)
    assert "3 tasks that both ran. The pass rate covers only the 1 graded" in found["summary"]
    assert "only before has them: cost_per_success and avg_cost" in found["notes"][-1]


def test_a_file_named_twice_is_read_once_and_a_folder_is_named_as_the_fault(cli):
    Path("one.jsonl").write_text('{"output": "a"}')
    board = cli("eval", "one.jsonl", Path("one.jsonl").absolute(), "--json")
    assert json.loads(board.stdout)["n_runs"] == 1
    assert "folder" in cli("eval", ".").stderr
