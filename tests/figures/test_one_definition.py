"""The board, a collection's metric and the SQL views agree, on seeded runs."""

import asyncio
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pentad.board.build import build_board
from pentad.board.sample import Sample
from pentad.figures.figure import all_figures, defined_figures
from pentad.figures.terms import ALWAYS, fact
from pentad.metrics.library.figures import kind_of
from pentad.metrics.registry import find_metric, run_metric
from pentad.model.case import case_from_run
from pentad.model.facts import Derived, RunFacts
from pentad.model.run import Run
from pentad.model.score import Scored
from pentad.model.selection import Selection
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import Prepared, load_runs, save_runs
from pentad.store.sandbox.user_sql import run_query
from pentad.store.schema.figure_sql import aggregate, sql_of
from pentad.store.schema.views import VIEWS
from tests.support.boards import any_facts, board_of, called, said, store_batch, verdict

METRICS = [figure for figure in defined_figures() if figure.metric]
TASKS = [
    {},
    {"success": True},
    {"expected": "1", "grader": "gaia"},
    {"expected": "a + b", "grader": "exact", "output": "a+b"},
    {"expected": {"a": 1, "b": 2}, "grader": "fields", "output": '{"a": 1, "b": 3}'},
    {"expected": "max", "grader": "objective", "output": "maximize 3x"},
    {"grader": "structure"},
    {"expected": "SELECT 1", "grader": "sql", "database": "tasks.db", "output": "SELECT 1"},
    {"expected": "SELECT 1", "grader": "sql", "database": "tasks.db", "output": "SELEC 1"},
]


def rows_of(workspace, query):
    return run_query(workspace.store, query, workspace.settings.limits).records()


def values(figures):
    return {name: found.value for name, found in figures.items()}


def any_run(draw):
    """A row of a run file, with some of everything."""

    def some(**choices):
        return {name: draw.choice(each) for name, each in choices.items() if draw.random() < 0.7}

    checked = verdict("Daegu is inland.", draw.random() < 0.5)
    checked["eval_meta"] |= some(cost_usd=[0.01, 0.02], verify_latency_ms=[5, 9])
    steps = [
        called("search", draw.choice(["Daegu is inland.", "[]", "Error: down"])),
        called("calculator", "4"),
        [said("solver", "FINAL ANSWER: 2"), said("critic", draw.choice(["APPROVE", "Wrong."]))],
        [checked],
    ]
    has_steps = draw.random() < 0.7
    return {
        "task_id": f"t{draw.randrange(12)}",
        "output": f"In 2025 Daegu was inland [d{draw.randrange(3)}].\nFINAL ANSWER: 1",
        "status": draw.choice(["completed"] * 6 + ["crashed"]),
        "events": [e for step in steps if has_steps and draw.random() < 0.6 for e in step],
        **({} if has_steps else some(tools_called=[[], [{"name": "calculator"}]])),
        **some(input_tokens=[0, 90, 700], output_tokens=[0, 40], overhead_tokens=[0]),
        **some(cost_usd=[0, 0.5], latency_ms=range(900), escalated=[True, False]),
        **some(needs_search=[True, False], started_at=["2025-06-01", "2031-01-01"]),
        **some(gold_source_ids=[["d1", "d2"]], facts=[["Daegu", "Busan"]]),
        **some(terminated_by=["finished", "max_messages"]),
        **draw.choice(TASKS),
    }


async def metric_value(figure, run, settings):
    """An amount's value is in its reason."""
    kind, found = kind_of(figure), find_metric(figure.metric)
    limits = {"min": 0} if kind == "amount" else {}
    result = await run_metric(found, case_from_run(run), settings=settings, arguments=limits)
    if not isinstance(result, Scored):
        return None
    if kind == "amount":
        return float(result.reason.split()[2].replace(",", ""))
    return 1 - result.value if kind == "fault" else result.value


@pytest.mark.parametrize("seed", range(2))
def test_each_run_has_one_value_in_a_metric_on_a_board_and_in_sql(any_workspace, seed):
    with closing(sqlite3.connect("tasks.db")) as tasks:
        tasks.execute("CREATE TABLE t (a)")
    draw = random.Random(seed)
    rows = [any_run(draw) for _ in range(60)]
    rows = [row | {"database": str(Path("tasks.db").resolve())} for row in rows]
    board = board_of(any_workspace, rows)
    (in_view,) = rows_of(any_workspace, "SELECT * FROM v_figures")
    assert {name: in_view[name] for name in board.figures} == pytest.approx(values(board.figures))
    with any_workspace.store.read() as tx:
        runs = load_runs(tx, board.selection)

    async def scores(figure):
        return [await metric_value(figure, run, any_workspace.settings) for run in runs]

    alone = [board.runs.take(np.array([row])) for row in range(len(runs))]
    for figure in METRICS:
        scored = asyncio.run(scores(figure))
        assert any(value is not None for value in scored), figure.metric
        formula, known = figure.formula, [value for value in scored if value is not None]
        if figure.on_board and formula.out_of is None and formula.if_any is ALWAYS:
            pooled = sum(known) / (1 if figure.method == "total" else len(known))
            assert pooled == pytest.approx(board.figures[figure.name].value), figure.metric
        if figure.presumed:
            figure = replace(figure, formula=replace(formula, if_any=ALWAYS))
        on_board = [Sample.under(figure, run).value for run in alone]
        assert scored == pytest.approx(on_board), figure.metric
        query = f"SELECT {aggregate(figure)} AS v FROM run_facts GROUP BY run_pk ORDER BY run_pk"
        assert scored == pytest.approx([row["v"] for row in rows_of(any_workspace, query)])


@pytest.mark.parametrize("seed", range(3))
def test_every_view_has_the_boards_figures_whatever_is_unknown(any_workspace, seed):
    draw, prepared = random.Random(seed), []
    kinds = [(known, size) for known in (0.1, 0.5, 0.9) for size in (1, 3, 40)]
    draw.shuffle(kinds)
    for batch, (known, size) in zip((None, *"abcdefgh"), kinds, strict=True):
        for number in range(size):
            place = {"task_id": f"t{draw.randrange(6)}", "attempt": number + 1}
            run = Run(run_id=f"{batch}{number}", batch_id=batch, hops=draw.choice([1, 2]), **place)
            prepared.append(Prepared(run, Derived(any_facts(draw, known))))
    with any_workspace.store.write() as tx:
        save_runs(tx, 1, prepared)

    compared = set()
    for view in VIEWS:
        if view == "v_figures" or (view.endswith("_summary") and "tool" not in view):
            for row in rows_of(any_workspace, f"SELECT * FROM {view}"):
                chosen = Selection(batch=row["batch_id"], production=row["batch_id"] is None)
                board = build_board(any_workspace.store, chosen, any_workspace.settings, by="hops")
                groups = {group.key: group for group in board.groups}
                figures = groups[row["hops"]].figures if "hops" in row else board.figures
                names = row.keys() & figures.keys()
                expected = {name: figures[name].value for name in names}
                assert {name: row[name] for name in names} == pytest.approx(expected), view
                compared |= {name for name in names if row[name] is not None}
    assert compared == all_figures().keys()


def test_a_term_chooses_the_same_runs_in_numpy_and_in_sql(any_workspace):
    draw = random.Random(0)
    facts = [any_facts(draw, 0.6) for _ in range(80)]
    with any_workspace.store.write() as tx:
        runs = [Prepared(Run(run_id=str(n)), Derived(each)) for n, each in enumerate(facts)]
        save_runs(tx, 1, runs)
        loaded = load_facts(tx, Selection())
    slow, spare = fact.latency_ms >= 0.5, fact.n_search - fact.n_search_ok.otherwise(0)
    for condition in (slow, ~slow, slow | (spare < 1), ~(spare <= 0) & fact.success.is_false):
        query = f"SELECT run_id FROM run_facts WHERE {sql_of(condition)} ORDER BY run_pk"
        chosen = [row["run_id"] for row in rows_of(any_workspace, query)]
        assert chosen == loaded.ids(loaded.each(condition)) and 0 < len(chosen) < len(facts)


def test_a_task_that_needs_no_search_is_no_hallucination_risk(any_workspace):
    current = {"output": "As of 2025, it is open.", "started_at": "2025-06-01"}
    for batch, needs_search, risk in (("a", False, None), ("b", True, 1)):
        board = board_of(any_workspace, [current | {"needs_search": needs_search}], batch)
        query = f"SELECT hallucination_risk AS risk FROM v_figures WHERE batch_id = '{batch}'"
        assert board.figures["hallucination_risk"].value == risk
        assert rows_of(any_workspace, query) == [{"risk": risk}]


def test_crashes_in_ungraded_traffic_make_no_pass_rate_in_sql(any_workspace):
    crashed = Derived(RunFacts(success=False, errored=True))
    with any_workspace.store.write() as tx:
        save_runs(tx, 1, [Prepared(Run(run_id="a", status="crashed"), crashed)])
    store_batch(any_workspace, [{"status": "crashed"}])
    found = rows_of(any_workspace, "SELECT batch_id, pass_at_1 FROM mv_batch_summary")
    assert {row["batch_id"]: row["pass_at_1"] for row in found} == {None: None, "b": 0}


def test_a_mistake_in_a_formula_is_refused():
    with pytest.raises(AttributeError, match="Did you mean 'latency_ms'"):
        _ = fact.latency
    with pytest.raises(TypeError, match="with &"):
        _ = fact.success.known and fact.errored.known
