"""What the board's template is given, on a page and in a file alike."""

import re
from typing import Any

from pentad.board.build import Board
from pentad.board.deployments import deployments
from pentad.board.findings import Finding
from pentad.board.groups import PERIOD_SECONDS
from pentad.board.regression import Regression
from pentad.figures.figure import AXES, all_figures
from pentad.figures.terms import fact
from pentad.model.run import UNDERCOUNTED
from pentad.server.web.views.board_charts import charts_of
from pentad.server.web.views.charts import from_zero, reach
from pentad.server.web.views.trends import moments, over_time
from pentad.server.web.words import _, later
from pentad.store.engine.store import Store
from pentad.text.wording import worded

# By code: what was found, and what to do about it.
FINDINGS = {
    "regression": (
        later("Something got worse"),
        later("Read the runs behind the first explanation before you roll anything back."),
    ),
    "rubber_stamp_critic": (
        later("The critic approves wrong answers"),
        later("Its approval says little. Give it the sources, or something to test."),
    ),
    "illusory_citations": (
        later("Citations look better than they are"),
        later("Trust the figure by entailment over the one by overlap."),
    ),
    "misattributed_claims": (
        later("Claims cite sources that do not say so"),
        later("Open a run to read each claim beside its source."),
    ),
    "hollow_search": (
        later("Searches came back with nothing real"),
        later("Those answers rest on the model's memory. Check the search tool."),
    ),
    "brittle_grader": (
        later("The grader fails answers on spacing"),
        later("Loosen the grader before you blame the model."),
    ),
    "flaky_tasks": (
        later("Tasks pass only some of the time"),
        later("One attempt overstates how far you can rely on them."),
    ),
    "unverified_citations": (
        later("No citation has been checked"),
        later("Until a verifier reads the sources, citing proves nothing."),
    ),
}
SAID_BY = {
    "person": later("{n} by people"),
    "reported": later("{n} came with the runs"),
    "judge": later("{n} by a judge"),
    "rule": later("{n} shown by the trace"),
}
GROUPINGS = {
    "team": later("Team"),
    "level": later("Level"),
    "hops": later("Hops"),
    "model_name": later("Model"),
    "environment": later("Environment"),
    "escalated": later("Escalated"),
    "hour": later("Hour"),
    "day": later("Day"),
    "week": later("Week"),
    "tags": later("Tags"),
    "prompt_version": later("Prompt version"),
    "release": later("Release"),
    "failure": later("Kind of failure"),
}


def told(finding: Finding) -> str:
    if isinstance(finding, Regression):
        name = finding.figure if finding.is_metric else _(all_figures()[finding.figure].label)
        low, _to, high = finding.words["interval"].partition(" to ")
        interval = _("{low} to {high}", low=low, high=high)
        return _(finding.template, **finding.words | {"name": name, "interval": interval})
    figures = all_figures()

    def labelled(name: re.Match[str]) -> str:
        return f"“{_(figures[name[0]].label)}”" if name[0] in figures else name[0]

    template = re.sub(r"(?<![{\w])[a-z0-9]+(?:_[a-z0-9]+)+", labelled, _(finding.template))
    return worded(template, finding.parameters)


def board_values(store: Store, board: Board, scope: dict[str, object] | None) -> dict[str, Any]:
    """`scope` is the query that selects the board's runs. With None, nothing is a link."""
    first = {axis: board.leading_figures(axis) for axis in AXES}
    leading = [figure for figures in first.values() for figure in figures]
    measured = [f for f in all_figures().values() if board.figures[f.name].value is not None]
    placed = leading + board.cascade_figures
    rest = {axis: [f for f in measured if f.axis == axis and f not in placed] for axis in AXES}
    grouped = bool(board.groups) and board.by not in PERIOD_SECONDS
    n_undercounted, count = board.totals.marked(*UNDERCOUNTED), board.totals.count
    with store.read() as tx:
        has_trends = board.selection.production and board.by in PERIOD_SECONDS
        marked = moments(deployments(tx, board.runs), board.by) if has_trends else []
    return {
        "board": board,
        "unknown_collections": [],
        "n_undercounted": n_undercounted,
        "partly_counted": n_undercounted or count(fact.total_tokens.known) < board.n_runs,
        "partly_priced": n_undercounted or count(fact.cost_usd.known) < board.n_runs,
        "scope": scope,
        "first": first,
        "rest": rest,
        "grouped": [figure for figure in leading if figure in measured] if grouped else None,
        "charts": charts_of(board),
        "series": list(over_time(board, scope, [time for time, _some in marked])),
        "marked": marked,
        "SAID_BY": SAID_BY,
        "AXES": AXES,
        "FINDINGS": FINDINGS,
        "GROUPINGS": GROUPINGS,
        "scale_for": lambda estimates, unit: from_zero(reach(estimates), unit),
        "told": told,
        "all_figures": all_figures(),
    }
