import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson
import pytest
import sqlalchemy as sa

from pentad.board.build import build_board
from pentad.board.findings import CHECKS
from pentad.figures.figure import all_figures
from pentad.ingest.record import prepare, record
from pentad.model.filter import equal
from pentad.model.run import Run
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.store.sandbox.user_sql import run_query
from pentad.store.schema.runs import spans
from pentad.store.schema.views import VIEWS
from pentad.store.scoring.scores import save_scores
from tests.support.boards import attempts, board_of, store_batch, store_scores, varied

DOC = Path(__file__).parents[2] / "docs" / "scoreboard.md"
NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def values(board, *names):
    return [board.figures[name].value for name in names]


def test_the_manual_has_every_figure_finding_and_view():
    text = DOC.read_text()
    rows = [
        f"| `{f.name}`{' ★' * f.headline} | {f.axis} | {f.better or 'neither'} | {f.meaning} |"
        for f in all_figures().values()
    ]
    assert re.findall(r"^.* \| (?:higher|lower|neither) \| .*$", text, re.MULTILINE) == rows
    for name in (*(check.__name__ for check in CHECKS), *VIEWS):
        assert f"`{name}`" in text


def test_there_are_eight_headlines():
    assert [name for name, figure in all_figures().items() if figure.headline] == [
        *("pass_at_1", "tokens_per_success", "loop_rate", "p95_latency"),
        *("grounded_pct", "cite_f1", "claim_verified_rate", "false_approval"),
    ]


def test_no_runs_measure_nothing(any_workspace):
    board = build_board(
        any_workspace.store, Selection(production=True), any_workspace.settings, by="day"
    )
    figures = board.to_json()["figures"]
    assert list(figures) == list(all_figures())
    assert {(f["value"], f["low"], f["high"], f["n"]) for f in figures.values()} == {
        (None, None, None, 0)
    }
    assert board.findings == board.groups == board.pass_k == []


def test_crashes_fail_while_ungraded_and_running_runs_are_left_out(workspace):
    rows = [{"success": True}, {"status": "crashed"}, {}, {"status": "running"}]
    board = board_of(workspace, rows)
    assert (board.figures["pass_at_1"].value, board.figures["pass_at_1"].n) == (0.5, 2)
    assert (board.n_runs, board.n_errored, board.n_ungraded, board.n_running) == (3, 1, 1, 1)
    assert len(board.notes) == 3


def test_failures_tokens_count_towards_the_cost_of_a_success(workspace):
    spent = [(True, 100), (False, 300), (None, 5000), (True, None)]
    board = board_of(workspace, [{"success": ok, "total_tokens": n} for ok, n in spent])
    assert values(board, "tokens_per_success", "avg_tokens") == [400, 1800]
    failed = board_of(workspace, [{"success": False, "total_tokens": 9}], "failed")
    assert values(failed, "tokens_per_success", "pass_at_1") == [None, 0]


def test_repeats_give_pass_k_and_say_so_at_temperature_zero(workspace):
    board = board_of(workspace, [row | {"temperature": 0} for row in attempts("1110")])
    rows = board.to_json()["pass_k"]
    assert [row["pass_hat_k"] for row in rows] == [0.75, 0.5, 0.25, 0]
    assert [row["pass_at_k"] for row in rows] == [0.75, 1, 1, 1]
    assert values(board, "pass_any", "pass_all") == [1, 0]
    assert "temperature 0" in board.notes[0]
    assert all(f.low is None or f.low < f.high for f in board.figures.values())


def test_only_scored_results_enter_a_metrics_mean(any_workspace):
    board_of(any_workspace, [{}] * 4)
    store_scores(any_workspace, "b", "Tone", [0.8, "error", 1.0, "skipped"])
    summary = board_of(any_workspace, [{}] * 4).metrics["Tone"]
    assert (summary.mean, summary.pass_rate) == (0.9, 1)
    assert summary.counts == "2 scored, 1 skipped, 1 error"
    assert summary.low < 0.9 < summary.high


def test_groups_are_in_natural_order_with_the_unknown_last(any_workspace):
    levels = [("10", True), (None, True), ("2", False), ("2", True)]
    rows = [{"level": level, "success": ok} for level, ok in levels]
    board_of(any_workspace, rows)
    store_scores(any_workspace, "b", "Tone", [0.1, "skipped", 0.5, 1.0])
    groups = board_of(any_workspace, rows, by="level").groups
    found = [(g.key, g.figures["pass_at_1"].value, g.metrics["Tone"].mean) for g in groups]
    assert found == [("2", 0.5, 0.75), ("10", 1, 0.1), (None, 1, None)]


def test_production_is_a_series_in_which_each_trace_is_a_task(any_workspace):
    board_of(any_workspace, attempts("1"))
    traces = [
        Run(
            run_id=f"r{minutes}",
            output="x",
            thread_id="chat",
            environment="staging" if minutes == 30 else "live",
            started_at=NOON + timedelta(minutes=minutes, microseconds=-1),
            latency_ms=minutes,
        )
        for minutes in (0, 20, 30, 60, 70, 200)
    ]
    of_thread = Score(target="thread", thread_id="chat", metric="Role", status="scored", value=0.5)
    with any_workspace.store.write() as tx:
        record(tx, any_workspace, [prepare(run, any_workspace.settings) for run in traces])
        save_scores(tx, 1, [of_thread])
    chosen = Selection(production=True, since=NOON, until=NOON + timedelta(hours=2)).where(
        equal({"Environment": "live"})
    )
    board = build_board(any_workspace.store, chosen, any_workspace.settings, by="hour")
    assert (board.n_runs, board.n_tasks, board.metrics) == (3, 3, {})  # the thread began before
    whole = build_board(any_workspace.store, Selection(production=True), any_workspace.settings)
    assert whole.metrics["Role"].scored == 1
    assert [(g.key, g.figures["p50_latency"].value) for g in board.groups] == [
        ("2025-03-01T12:00:00+00:00", 40),
        ("2025-03-01T13:00:00+00:00", 70),
    ]


def test_crashes_in_ungraded_traffic_make_no_pass_rate(workspace):
    traces = [Run(run_id="a", output="x"), Run(run_id="b", status="crashed")]
    with workspace.store.write() as tx:
        record(tx, workspace, [prepare(run, workspace.settings) for run in traces])
    board = build_board(workspace.store, Selection(production=True), workspace.settings)
    assert values(board, "pass_at_1", "error_rate") == [None, 0.5]


def test_the_sql_views_agree_with_the_board(any_workspace):
    board = board_of(any_workspace, [varied(number) for number in range(30)])

    def view(name):
        found = run_query(
            any_workspace.store, f"SELECT * FROM {name}", any_workspace.settings.limits
        )
        return [dict(zip(found.columns, row, strict=True)) for row in found.rows]

    compared = []
    for name in (name for name in VIEWS if name.endswith("_summary") and "tool" not in name):
        (row,) = view(name)
        for figure in row.keys() & all_figures().keys():
            assert row[figure] == pytest.approx(board.figures[figure].value), figure
            compared += [figure] * (row[figure] is not None)
    assert len(compared) >= 18
    tasks = view("mv_passk")
    shares = [sum(task[name] for task in tasks) / len(tasks) for name in ("pass_any", "pass_all")]
    assert shares == pytest.approx(values(board, "pass_any", "pass_all"))
    (tool,), (in_view,) = board.to_json()["tools"], view("mv_tool_summary")
    assert tool == {name: in_view[name] for name in tool}
    assert (tool["calls"], tool["failed"], tool["empty"]) == (30, 10, 10)
    assert b"NaN" not in orjson.dumps(board.to_json())


def test_a_search_whose_result_was_not_recorded_is_no_hallucination_risk(workspace):
    search = {"kind": "tool", "tool_name": "search", "span_id": "s1"}
    dated = {"output": "As of 2025, it is open.", "started_at": "2025-06-01"}
    results = [{}, {"tool_result": "[]"}, {"tool_result": "It opened in 2025."}]
    board = board_of(workspace, [dated | {"spans": [search | result]} for result in results])
    risk = board.figures["hallucination_risk"]
    assert (risk.value, risk.n) == (0.5, 2)


def test_a_call_with_an_error_failed_on_the_board_and_in_sql(workspace):
    failed = {"kind": "tool", "tool_name": "search", "tool_result": "", "error": "down"}
    assert board_of(workspace, [{"spans": [failed]}]).tools[0].failed == 1
    with workspace.store.read() as tx:
        assert tx.scalar(sa.select(spans.c.call_failed)) is True


@pytest.mark.parametrize(("costs", "total"), [((0.25, 0.5), 0.75), ((0.25, None), None)])
def test_the_cost_of_judging_is_unknown_where_a_part_of_it_is(workspace, costs, total):
    selection = store_batch(workspace, [{}, {}])
    with workspace.store.write() as tx:
        scores = [
            Score(run_id=run.run_id, metric="m", status="scored", value=1, cost_usd=cost)
            for run, cost in zip(load_runs(tx, selection), costs, strict=True)
        ]
        save_scores(tx, workspace.project_id, scores)
    board = build_board(workspace.store, selection, workspace.settings)
    assert board.metrics["m"].cost_usd == total
