"""The finding `regression`: what got worse within a board's time, and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from pentad.board.causes import MOST_RUN_IDS
from pentad.board.explain import Explainer, Explanation
from pentad.board.findings import Finding
from pentad.board.metric_scores import MetricScores, joined_variants
from pentad.board.series import Measure, all_series, change_between, iso_time
from pentad.board.wording import shown, shown_change, shown_interval
from pentad.board.worsening import Worsening, find_worsenings
from pentad.figures.figure import Unit, all_figures
from pentad.figures.runs import Runs
from pentad.store.engine.database import Tx
from pentad.store.runs.bulk import values_by_pk

M = TypeVar("M", bound=Measure)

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


def find_regressions(tx: Tx, runs: Runs, scores: Mapping[str, MetricScores]) -> list[Regression]:
    """The runs were loaded as `TRAFFIC`."""
    every = watched(all_series(runs, joined_variants(scores)))
    found = find_worsenings(every, Explainer(tx).explain)
    return [regression_of(tx, worse, worse.before, worse.after) for worse in found]


def watched(measures: Iterable[M]) -> list[M]:
    """Headlines and metrics come first, and what only echoes the pass rate is left out."""
    figures = all_figures()

    def rank(measure: M) -> int:
        return 1 if measure.is_metric else 0 if figures[measure.name].headline else 2

    return sorted((m for m in measures if m.is_metric or not figures[m.name].echoes), key=rank)


def regression_of(tx: Tx, worse: Worsening, before: Measure, after: Measure) -> Regression:
    """Told by the figures of `before` and `after`, of which `worse` may hold only a sample."""
    harm, change = worse.after.harm(before.value), change_between(before, after) or worse.change
    worst = np.argsort(-harm, kind="stable")[: min(MOST_RUN_IDS, int((harm > 0).sum()))]
    low, high = change.interval or (None, None)
    found = Regression(
        code="regression",
        message="",
        run_ids=list(dict.fromkeys(values_by_pk(tx, worse.after.pks[worst], "run_id").tolist())),
        template=LASTING if worse.until is None else PASSED,
        figure=after.name,
        is_metric=after.is_metric,
        unit=after.unit,
        since=iso_time(worse.since),
        until=None if worse.until is None else iso_time(worse.until),
        before=before.value,
        after=after.value,
        difference=change.difference,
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
