"""The runs behind a number of the board."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np

from pentad.board.build import board_in
from pentad.board.groups import PERIOD_SECONDS, columns_for, grouped
from pentad.board.loading import load
from pentad.board.metric_scores import MetricScores, joined_variants
from pentad.board.pairing import pairing
from pentad.board.sample import Sample
from pentad.board.wording import shown
from pentad.figures.figure import Unit, find_figure
from pentad.figures.runs import Runs, only
from pentad.model.selection import Selection
from pentad.production.window import parse_time
from pentad.review.failures import SHARED, group_failures
from pentad.server.web.views.board_view import FINDINGS, told
from pentad.server.web.words import _
from pentad.store.engine.database import Tx
from pentad.store.rollups.kept import hours_of_much_traffic
from pentad.store.runs.lookups import latest_time, runs_with_tool_errors
from pentad.store.schema.columns import now
from pentad.workspace import Workspace

MOST_TRACES = 100_000  # of much traffic, the latest that are listed behind a number


@dataclass(frozen=True, slots=True)
class CountedRuns:
    title: str
    about: str
    run_ids: list[str]
    values: Mapping[str, float] = field(default_factory=dict)  # each run's own, by its id
    unit: Unit = "score"


def runs_behind(
    tx: Tx, workspace: Workspace, selection: Selection, asked: Mapping[str, str]
) -> CountedRuns:
    """`asked` names a finding, tool, cause, metric, figure or `group` of failures; `by` and `key`
    name a group of the board. `counted` asks for all of a figure's runs, the good ones too.

    `paired` names another batch, and leaves out the tasks for which that one has no such number.
    """
    store = workspace.store
    if id_ := asked.get("group"):
        group = group_failures(tx, selection).group(id_)
        return CountedRuns(
            _(SHARED[group.kind], name=group.subject), group.text or "", group.run_ids
        )
    if tool := asked.get("tool"):
        empty, about = asked.get("calls") == "empty", _("Runs in which this tool failed.")
        if empty:
            about = _("Runs in which this tool returned nothing.")
        return CountedRuns(tool, about, runs_with_tool_errors(tx, selection, tool, empty=empty))
    if code := asked.get("finding"):
        title = _(FINDINGS[code][0]) if code in FINDINGS else code
        for finding in board_in(tx, store, selection, workspace.settings).findings:
            if finding.code == code:
                return CountedRuns(title, told(finding), finding.run_ids)
        return CountedRuns(title, _("This finding does not hold for these runs now."), [])
    if cause := asked.get("cause"):
        counts = board_in(tx, store, selection, workspace.settings).causes
        ids = [run_id for count in counts if count.root_cause == cause for run_id in count.run_ids]
        return CountedRuns(cause, "", ids)
    if not hours_of_much_traffic(tx, selection):
        return _behind_number(tx, selection, asked)
    if length := PERIOD_SECONDS.get(asked.get("by", "")):
        start = parse_time("key", asked.get("key", "")) or now()
        until = min(filter(None, (selection.until, start + timedelta(seconds=length))))
        selection = replace(selection, since=max(selection.since or start, start), until=until)
    if (since := latest_time(tx, selection, MOST_TRACES)) is None:
        return _behind_number(tx, selection, asked)
    found = _behind_number(tx, replace(selection, since=since), asked)
    among = _("Among the latest {n} traces.", n=shown(MOST_TRACES, "number"))
    return replace(found, about=f"{found.about} {among}".strip())


def _behind_number(tx: Tx, selection: Selection, asked: Mapping[str, str]) -> CountedRuns:
    by = asked.get("by") or None
    runs, scores = load(tx, selection, columns_for(by))
    rows, every = np.arange(len(runs)), bool(asked.get("counted"))
    if by:
        groups = {"" if key is None else str(key): its for key, its in grouped(tx, runs, by) or ()}
        rows = groups.get(asked.get("key", ""), rows[:0])
    if other := asked.get("paired"):
        beside = replace(selection, batch=other)
        mine = pairing(tx, beside, selection).applied(runs)
        both = _tasks_counted(*load(tx, beside), asked) & _tasks_counted(mine, scores, asked)
        rows = rows[np.array([task in both for task in mine.task_ids[mine.tasks[rows]]], bool)]
    if metric := asked.get("metric"):
        ids, lowest = [], dict[str, float]()
        if found := scores.get(metric) or _of_any_variant(scores, metric):
            rank = np.where(found.errors > 0, -1, np.nan_to_num(found.values, nan=2))
            ranked = found.take(np.argsort(rank, kind="stable"))
            wanted = np.isin(ranked.rows, rows)
            scored = ranked.take(np.flatnonzero(wanted & np.isfinite(ranked.values)))
            lowest = dict(
                zip(runs.ids(scored.rows[::-1]), scored.values[::-1].tolist(), strict=True)
            )
            ids = list(dict.fromkeys(runs.ids(scored.rows if every else ranked.rows[wanted])))
        order = _("Errors first, then the lowest scores.")
        return CountedRuns(
            metric, _("Every run that counts, the worst first.") if every else order, ids, lowest
        )
    if name := asked.get("figure"):
        figure = find_figure(name)
        order = _("These runs keep it from its best, the worst first.")
        if figure.better is None:
            order = _("These runs add to it, the largest first.")
        runs = runs.take(rows) if by or other else runs
        ids, (values, sizes) = runs.behind(figure), runs.parts(figure)
        own = values if sizes is None else values / only(sizes, sizes > 0)
        known = np.isfinite(own)
        by_id = dict(zip(runs.ids(known), own[known].tolist(), strict=True))
        if every:
            order = _("Every run that counts, the worst first.")
            ids = list(dict.fromkeys([*ids, *by_id]))
        return CountedRuns(_(figure.label), f"{_(figure.meaning)} {order}", ids, by_id, figure.unit)
    return CountedRuns(_("Runs"), "", runs.ids(rows))


def _of_any_variant(scores: Mapping[str, MetricScores], name: str) -> MetricScores | None:
    """A part of the time may have only one, which then has no name of its own."""
    return joined_variants(scores).get(name) or scores.get(name.rpartition(" (")[0])


def _tasks_counted(
    runs: Runs, scores: Mapping[str, MetricScores], asked: Mapping[str, str]
) -> set[str]:
    if name := asked.get("metric"):
        return set(runs.task_ids[scores[name].sample(runs).tasks]) if name in scores else set()
    return set(runs.task_ids[Sample.under(find_figure(asked.get("figure", "")), runs).tasks])
