"""The charts of a board."""

from collections.abc import Iterator

import numpy as np

from pentad.board.build import Board
from pentad.board.groups import PERIOD_SECONDS, Key
from pentad.board.sample import TENTHS, Estimate, tenths
from pentad.board.totals import ENTAILMENT
from pentad.board.wording import shown
from pentad.figures.figure import Unit, all_figures
from pentad.server.web.views.charts import Chart, Point, Scale, Series, from_zero, reach
from pentad.server.web.words import _, later
from pentad.stats.intervals import Floats, Indices

MOST_METRICS = 12
MOST_POINTS = 12
BUDGET_STEPS = 24
# What a run may have spent, the most telling first: its fact, its mean's figure, and its name.
_SPENDING = (
    ("cost_usd", "avg_cost", later("Budget per run, in dollars")),
    ("total_tokens", "avg_tokens", later("Budget per run, in tokens")),
    ("total_turns", "avg_turns", later("Budget per run, in turns")),
)


def charts_of(board: Board) -> list[Chart]:
    return [*_pass_k(board), *_against_cost(board), *_distributions(board)]


def _pass_k(board: Board) -> Iterator[Chart]:
    rows = board.pass_k
    if len(rows) < 2:
        return
    every = [Point(at, row.pass_hat_k, f"k = {row.k}") for at, row in enumerate(rows)]
    some = [Point(at, row.pass_at_k, f"k = {row.k}") for at, row in enumerate(rows)]
    ticks = [(at, str(row.k)) for at, row in enumerate(rows)][:: 1 + len(rows) // 12]
    yield Chart(
        kind="lines",
        title=_("Reliability over attempts"),
        about=_("The wider the gap, the more a pass owes to luck."),
        x=Scale(-0.4, len(rows) - 0.6, ticks, _("Attempts, k")),
        y=from_zero(1, "share"),
        unit="share",
        series=[Series(_("pass^k: all pass"), every), Series(_("pass@k: any passes"), some)],
    )


def _against_cost(board: Board) -> Iterator[Chart]:
    runs = board.runs
    for fact, mean, budget in _SPENDING:
        known = runs.known(fact) & runs.known("success")
        if not known.any():
            continue
        figure = all_figures()[mean]
        points = [
            Point(cost.value, passing, _named(group.key), cost)
            for group in board.groups[:MOST_POINTS]
            if (cost := group.figures[mean]).value is not None
            and (passing := group.figures["pass_at_1"]).value is not None
        ]
        if len(points) > 1 and board.by not in PERIOD_SECONDS:
            most = reach([point.across for point in points if point.across])
            x = from_zero(most, figure.unit, _(figure.label))
            about = _("Higher and further left is better.")
            kind = "points"
        else:
            spent, solved = runs[fact][known], runs["success"][known] == 1
            x = from_zero(float(spent.max()), figure.unit, _(budget))
            points = _within_budgets(spent[solved], len(spent), x.high, figure.unit)
            about = _("The share of runs that passed without spending more.")
            if board.from_rollups:
                about += " " + _("From a sample of {n}.", n=shown(len(spent), "number"))
            kind = "curve"
        yield Chart(
            kind=kind,
            title=_("Accuracy against cost"),
            about=about,
            x=x,
            y=from_zero(1, "share"),
            unit="share",
            series=[Series(_("Pass rate"), points)],
        )
        return


def _named(key: Key) -> str:
    if isinstance(key, bool):
        return _("escalated") if key else _("let it stand")
    return _("(none)") if key is None else str(key)


def _within_budgets(spent: Floats, n_runs: int, most: float, unit: Unit) -> list[Point]:
    budgets = np.linspace(0, most, BUDGET_STEPS + 1).tolist()
    return [
        Point(budget, Estimate(int((spent <= budget).sum()) / n_runs), shown(budget, unit))
        for budget in budgets
    ]


def _distributions(board: Board) -> Iterator[Chart]:
    totals = board.totals
    for name, counts in list(totals.tenths.items())[:MOST_METRICS]:
        yield from _histogram(name, counts, _("Results"))
    yield from _histogram(_(all_figures()[ENTAILMENT].label), totals.entailment_tenths, _("Runs"))
    if len(board.pass_k) > 1:
        yield from _histogram(
            _("Pass rate of each task"), tenths(board.runs.pass_rates), _("Tasks")
        )


def _histogram(title: str, counts: Indices, counted: str) -> Iterator[Chart]:
    if not counts.any():
        return
    bars = [Point(at, Estimate(n), f"{at / TENTHS:.1f}") for at, n in enumerate(counts.tolist())]
    yield Chart(
        kind="bars",
        title=title,
        about=_("How the scores spread, to the nearest tenth."),
        x=Scale(-0.5, TENTHS + 0.5, [(0, "0"), (TENTHS / 2, "0.5"), (TENTHS, "1")], _("Score")),
        y=from_zero(max(2, int(counts.max())), "number"),
        unit="number",
        series=[Series(counted, bars)],
    )
