"""The runs behind a number of the board."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pentad.board.build import load
from pentad.board.causes import count_causes
from pentad.board.figures import find_figure
from pentad.board.findings import Evidence, find_all
from pentad.board.groups import column_for, grouped
from pentad.board.verifiers import false_rejections, verifiers_of
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.server.web.board_view import FINDINGS
from pentad.server.web.words import _, retold
from pentad.store.browsing import runs_with_tool_errors
from pentad.store.database import Tx


@dataclass(frozen=True, slots=True)
class Behind:
    title: str
    about: str
    run_ids: list[str]


def runs_behind(
    tx: Tx, selection: Selection, settings: Settings, asked: Mapping[str, str]
) -> Behind:
    """`asked` names a finding, tool, cause, metric or figure; `by` and `key` name a group."""
    if tool := asked.get("tool"):
        about = _("Runs in which this tool failed or returned nothing.")
        return Behind(tool, about, runs_with_tool_errors(tx, selection, tool))
    by = asked.get("by")
    runs, scores = load(tx, selection, [column_for(by)] if by else [])
    if code := asked.get("finding"):
        allowed = false_rejections(verifiers_of(tx, selection))
        title = _(FINDINGS[code][0]) if code in FINDINGS else code
        for finding in find_all(Evidence(runs, settings.findings, allowed)):
            if finding.code == code:
                return Behind(title, retold(finding.message), finding.run_ids)
        return Behind(title, _("This finding does not hold for these runs now."), [])
    if cause := asked.get("cause"):
        counts = (count for count in count_causes(runs) if count.root_cause == cause)
        return Behind(cause, "", [run_id for count in counts for run_id in count.run_ids])
    rows = np.arange(len(runs))
    if by:
        numbers, keys = grouped(runs, by)
        names = ["" if key is None else str(key) for key in keys]
        rows = rows[np.isin(numbers, np.flatnonzero([n == asked.get("key", "") for n in names]))]
    if metric := asked.get("metric"):
        ids = []
        if found := scores.get(metric):
            rank = np.where(found.errors > 0, -1, np.nan_to_num(found.values, nan=2))
            ranked = found.rows[np.argsort(rank, kind="stable")]
            ids = list(dict.fromkeys(runs.ids(ranked[np.isin(ranked, rows)])))
        return Behind(metric, _("Errors first, then the lowest scores."), ids)
    if name := asked.get("figure"):
        figure = find_figure(name)
        order = _("These runs keep it from its best, the worst first.")
        if figure.better is None:
            order = _("These runs add to it, the largest first.")
        ids = figure.runs_behind(runs.take(rows) if by else runs)
        return Behind(_(figure.label), f"{_(figure.meaning)} {order}", ids)
    return Behind(_("Runs"), "", runs.ids(rows))
