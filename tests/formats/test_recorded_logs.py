"""Real logs, through `pentad eval` on both databases, against figures worked out apart from it."""

import json

import pytest
from pytest import approx

from tests.support.files import write

TAU = "tau-bench-gpt-4o-airline.json.gz"
TAU2 = ["tau2-telecom-gpt-4.1.json.gz", "tau2-telecom-gpt-4.1-finetuned.json.gz"]


@pytest.fixture
def ask(cli, db):
    def run(*arguments):
        result = cli(*arguments, "--json", "--db", db)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def expected_in(shared, folder):
    return json.loads((shared / "data" / folder / "expected.json").read_text("utf-8"))


def figures(board):
    return {name: figure["value"] for name, figure in board["figures"].items()}


def tools(board, *keys):
    return {tool["tool_name"]: tuple(tool[key] for key in keys) for tool in board["tools"]}


def check_outcome(board, expected):
    assert board["n_runs"] == expected["runs"]
    assert board["n_tasks"] == expected.get("tasks", expected.get("samples"))
    assert figures(board)["pass_at_1"] == approx(expected["successes"] / expected["runs"])
    for name in ("pass_hat_k", "pass_at_k"):
        assert {str(row["k"]): row[name] for row in board["pass_k"]} == approx(expected[name])


def check_export(ask, cli, db, board):
    assert cli("export", board["batch"], "-o", "export.jsonl", "--db", db).returncode == 0
    again = ask("eval", "export.jsonl", "--batch", "again")
    for part in ("n_runs", "n_tasks", "figures", "pass_k", "tools", "agents"):
        assert again[part] == board[part]
    assert [f["message"] for f in again["findings"]] == [f["message"] for f in board["findings"]]


def test_tau_bench(shared, ask, cli, db):
    expected = expected_in(shared, "tau")["files"][TAU]
    board = ask("eval", shared / "data" / "tau" / TAU)
    check_outcome(board, expected)
    assert tools(board, "calls", "failed", "empty") == {
        name: (tool["calls"], tool["errors"], tool["empty"])
        for name, tool in expected["tools"].items()
    }
    got, by_successes = figures(board), expected["tasks_by_success_count"]
    assert got["avg_turns"] == approx(expected["assistant_turns_per_run"])
    assert got["loop_rate"] == approx(expected["runs_with_null_reward_info"] / expected["runs"])
    assert got["pass_all"] == approx(by_successes["4"] / expected["tasks"])
    assert got["pass_any"] == approx(1 - by_successes["0"] / expected["tasks"])
    assert got["avg_tokens"] is got["tokens_per_success"] is got["cost_per_success"] is None
    assert "flaky_tasks" in [finding["code"] for finding in board["findings"]]
    check_export(ask, cli, db, board)


@pytest.mark.parametrize("name", TAU2)
def test_tau2_bench(shared, ask, name):
    expected = expected_in(shared, "tau")["files"][name]
    board = ask("eval", shared / "data" / "tau" / name)
    check_outcome(board, expected)
    assert tools(board, "calls", "failed") == {
        name: (tool["calls"], tool["errors"]) for name, tool in expected["agent_tools"].items()
    }
    got, runs, tokens = figures(board), expected["runs"], expected["agent_tokens"]
    assert got["avg_tokens"] == approx((tokens["prompt"] + tokens["completion"]) / runs)
    assert got["tokens_per_success"] == approx(expected["agent_tokens_per_success"])
    assert got["avg_turns"] == approx(expected["messages_by_role"]["assistant"] / runs)
    assert got["loop_rate"] == approx(expected["termination_reasons"].get("max_steps", 0) / runs)
    cost = expected["agent_cost_usd_mean"] * runs / expected["successes"]
    assert got["cost_per_success"] == (approx(cost) if cost else None)
    (stored,) = ask("sql", "SELECT avg(latency_ms) AS ms, min(model_name) AS model FROM runs")
    assert stored["ms"] / 1000 == approx(expected["duration_s_mean"], abs=1e-3)
    assert stored["model"] == expected["agent_llm"]


@pytest.mark.parametrize("name", ["division.json", "division.eval"])
def test_inspect(shared, ask, name):
    expected = expected_in(shared, "inspect")
    board = ask("eval", shared / "data" / "inspect" / name)
    check_outcome(board, expected)
    assert tools(board, "calls", "failed") == {
        "divide": (expected["tool_calls"], expected["tool_errors"])
    }
    got, tokens = figures(board), expected["input_tokens"] + expected["output_tokens"]
    assert got["avg_tokens"] == approx(tokens / expected["runs"])
    assert got["avg_turns"] == approx(expected["model_calls"] / expected["runs"])
    grades = {}
    for run in ask("sql", "SELECT task_id, success FROM runs ORDER BY attempt"):
        grades.setdefault(run["task_id"], []).append("C" if run["success"] else "I")
    assert grades == expected["scores"]


AUTOGEN_ENDINGS = {
    "rr_negated_approve": "other",
    "rr_approve_in_task": "other",
    "rr_token_limit": "other",
    "rr_max_messages_loop": "max_messages",
    "rr_max_turns": "max_messages",
    "rr_two_conditions": "approve",
    "rr_approve": "approve",
    "structured_memory_user": "approve",
    "swarm_handoffs": "finished",
    "magentic_one": "finished",
    "model_crash": "error",
}


def test_autogen(shared, ask, cli, db):
    everything = expected_in(shared, "autogen")
    golds = {name[:-6]: about["script"].get("gold") for name, about in everything.items()}
    tasks = write([{"task_id": task, "expected": gold} for task, gold in golds.items()], "tasks")
    paths = [shared / "data" / "autogen" / name for name in everything]
    for path in paths:
        expected = everything[path.name]
        board = ask("eval", path, "--tasks", tasks)
        (run,) = ask("export", path.stem)
        check_autogen(board, run, expected)
        assert run["terminated_by"] == AUTOGEN_ENDINGS.get(path.stem, run["terminated_by"])
    check_export(ask, cli, db, ask("eval", *paths, "--tasks", tasks, "--batch", "all"))


def check_autogen(board, run, expected):
    got, script, name = figures(board), expected["script"], board["batch"]
    assert run.get("stop_reason") == expected["stop_reason"], name
    assert run["status"] == ("crashed" if expected["raised"] else "completed"), name
    assert (got["avg_tokens"] or 0) == sum(expected["tokens_in_stream"].values()), name
    assert {a["agent_name"]: a["total_tokens"] for a in board["agents"] if a["total_tokens"]} == {
        agent: sum(tokens.values())
        for agent, tokens in expected["tokens_in_stream_by_source"].items()
    }, name
    assert {t["tool_name"]: t["calls"] for t in board["tools"]} == expected["tool_calls"], name
    assert sum(tool["empty"] for tool in board["tools"]) == expected["tool_results_empty"], name
    returned = sum(span.get("tool_result", "").startswith("Error") for span in run["spans"])
    failed = sum(tool["failed"] for tool in board["tools"])
    assert failed - returned == expected["tool_results_is_error"], name
    if "gold" in script:
        assert got["pass_at_1"] == (script["gold"] == script["final_answer"]), name
    if "critic_verdicts" in script:
        assert got["critic_msgs"] == len(script["critic_verdicts"]), name
    if "false_approval" in script:
        assert got["false_approval"] == script["false_approval"], name
    # A selector that emits no events leaves nothing in the stream to know it by.
    short = expected["tokens_in_stream"] != expected["tokens_really_spent"]
    marked = "tokens_lower_bound" in run.get("marks", [])
    assert marked == (short and name != "selector_no_events"), name
