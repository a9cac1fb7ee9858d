"""The finding `regression`: what got worse within a board's time, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pentad.board.explain import Explainer, Explanation
from pentad.board.findings import Finding
from pentad.board.metric_scores import MetricScores, joined_variants
from pentad.board.series import Series, all_series, iso_time, thread_numbers
from pentad.board.wording import shown, shown_change, shown_interval
from pentad.board.worsening import Worsening, find_worsenings
from pentad.figures.figure import Unit, all_figures
from pentad.figures.runs import Runs
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.bulk import chunked_columns

MOST_RUN_IDS = 1000

LASTING = "{name} went from {before} to {after} on {since} ({change}, 95% interval {interval})."
PASSED = (
    "{name} went from {before} to {after} on {since} ({change}, 95% interval {interval}), "
    "and got better on {until}."
)
UNEXPLAINED = "No model, prompt, release, tool, tag or metadata explains it."


@dataclass(frozen=True, slots=True, kw_only=True)
class Regression(Finding):
    figure: str  # or a metric's name
    is_metric: bool
    unit: Unit
    since: str  # in ISO 8601
    until: str | None  # None while it lasts
    before: float | None
    after: float | None
    difference: float
    low: float | None
    high: float | None
    p_value: float
    n_before: int
    n_after: int
    explained_by: list[Explanation]
    also: list[str]  # figures that fell with it, in the same runs

    @property
    def words(self) -> dict[str, str]:
        """What `template` takes."""
        times = {"since": self.since, "until": self.until or ""}
        return {end: f"{time[:16].replace('T', ' ')} UTC" for end, time in times.items()} | {
            "name": self.figure,
            "before": shown(self.before, self.unit),
            "after": shown(self.after, self.unit),
            "change": shown_change(self.difference, self.unit),
            "interval": shown_interval(self.low, self.high, self.unit, change=True),
        }


def find_regressions(
    tx: Tx, selection: Selection, runs: Runs, scores: Mapping[str, MetricScores]
) -> list[Regression]:
    """The runs were loaded with `listed_at`. Headlines and metrics come first."""
    pks, figures = runs.extra["run_pk"], all_figures()

    thread_ids, is_read = np.empty(len(pks), object), np.zeros(len(pks), bool)

    def with_threads(series: Series) -> Series:
        rows = np.searchsorted(pks, series.pks)
        unread = np.unique(rows[~is_read[rows]])
        for some, (ids,) in chunked_columns(tx, pks[unread], ["thread_id"]):
            thread_ids[unread[some]] = ids
        is_read[unread] = True
        return replace(series, threads=thread_numbers(thread_ids[rows], series.pks))

    def rank(series: Series) -> int:
        return 1 if series.is_metric else 0 if figures[series.name].headline else 2

    every = all_series(runs, joined_variants(tx, selection, scores))
    every = [series for series in every if series.is_metric or not figures[series.name].echoes]
    found = find_worsenings(sorted(every, key=rank), Explainer(tx).explain, with_threads)
    return [_finding(runs, worse) for worse in found]


def _finding(runs: Runs, worse: Worsening) -> Regression:
    before, after = worse.before, worse.after
    harm = after.harm(before.sample.value)
    worst = np.argsort(-harm, kind="stable")[: min(MOST_RUN_IDS, int((harm > 0).sum()))]
    rows = np.searchsorted(runs.extra["run_pk"], after.pks[worst])
    low, high = worse.change.interval or (None, None)
    found = Regression(
        code="regression",
        message="",
        run_ids=list(dict.fromkeys(runs.ids(rows))),
        template=LASTING if worse.until is None else PASSED,
        figure=after.name,
        is_metric=after.is_metric,
        unit=after.unit,
        since=iso_time(worse.since),
        until=None if worse.until is None else iso_time(worse.until),
        before=before.sample.value,
        after=after.sample.value,
        difference=worse.change.difference,
        low=low,
        high=high,
        p_value=worse.p_value,
        n_before=len(before),
        n_after=len(after),
        explained_by=list(worse.explained_by),
        also=list(worse.also),
    )
    why = found.explained_by[0].sentence(found.unit) if found.explained_by else UNEXPLAINED
    return replace(found, message=f"{found.template.format(**found.words)} {why}")
