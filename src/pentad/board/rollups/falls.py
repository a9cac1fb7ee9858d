"""What got worse in much traffic. Sums by the quarter of an hour pick the suspects, the usual tests
then run on a sample of their runs, and what those find is told by the figures of all the runs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pentad.board.explain import Explainer
from pentad.board.metric_scores import by_metric, joined_variants
from pentad.board.regression import Regression, regression_of, watched
from pentad.board.rollups.days import Rollups, Wanted
from pentad.board.rollups.summary import Pooled, Summary
from pentad.board.rollups.tally import CELL_SECONDS, unguarded_figures
from pentad.board.series import ENTRIES, Measure, Series, all_series
from pentad.board.worsening import can_worsen, dated, find_worsenings, may_matter, suspect_shifts
from pentad.figures.figure import all_figures
from pentad.figures.runs import Runs
from pentad.model.facts import FACT_TYPES
from pentad.stats.histogram import share_above
from pentad.stats.intervals import Floats, Indices
from pentad.stats.sampling import lots
from pentad.stats.shift import DAY, Buckets

MOST_OF_A_SIDE = 60_000  # entries before a stretch, in it and after it
_NEAR = 8000  # entries on either side of its ends, which are all read, to date it
_FEWEST_CELLS = 48  # with fewer, sums are too coarse to clear a measure


@dataclass(frozen=True)
class _Suspect:
    measure: Pooled
    times: Indices  # of the quarters of an hour
    shares: Floats  # of each one's entries, to be read

    def thinned(self, series: Series) -> Series:
        shares = self.shares[np.searchsorted(self.times, series.times, side="right") - 1]
        return series.take(lots(series.pks) < shares)


def regressions_in(rollups: Rollups) -> list[Regression]:
    summary = rollups.summary
    tried = [
        each for each in watched(summary.measures("metric")) if can_worsen(each) and each.varies
    ]
    suspects = [suspect for measure in tried if (suspect := _screened(measure))]
    if not suspects:
        return []
    every, found = _series_of(rollups, suspects), []
    for worse in find_worsenings(every, Explainer(rollups.tx).explain, len(tried) - len(suspects)):
        is_wanted, stretches = (
            _needed(summary, [worse.after]),
            ((None, worse.since), (worse.since, worse.until)),
        )
        sides = (rollups.between(since, until, is_wanted) for since, until in stretches)
        found.append(regression_of(rollups.tx, worse, *(_in(s, worse.after) for s in sides)))
    return found


def _in(side: Summary, measure: Measure) -> Pooled:
    if measure.is_metric:
        return side.metric(measure.name, side.ways_by("metric")[measure.name])
    return side.figure(unguarded_figures()[measure.name])


def _screened(measure: Pooled) -> _Suspect | None:
    times, counts, harm, sizes, squares = _cells(measure)
    if len(times) < _FEWEST_CELLS:
        return _Suspect(measure, times, np.full(len(times), 3 * MOST_OF_A_SIDE / len(measure)))
    buckets = Buckets(times, counts)
    sums = buckets.sums(harm, sizes, squares)
    shifts = [s for s in suspect_shifts(sums, len(measure)) if may_matter(measure, sums, s)]
    shares, places = np.zeros(len(times)), counts.cumsum() - counts
    for shift in shifts:
        ends = [time for time in dated(buckets, harm, sizes, shift) if time is not None]
        side = np.searchsorted(ends, times, side="right")
        shares = np.maximum(shares, MOST_OF_A_SIDE / np.bincount(side, counts)[side])
        for place in places[np.searchsorted(times, ends)]:
            is_near = (places < place + _NEAR) & (places + counts > place - _NEAR)
            shares[is_near] = np.maximum(shares, 2 * _NEAR / counts)[is_near]
    return _Suspect(measure, times, shares) if shifts else None


def _cells(measure: Pooled) -> tuple[Indices, Floats, Floats, Floats, float]:
    """The times that have any entry, with their counts, harm and sizes; and the squares of all."""
    by_day: dict[int, Floats] = {}
    for at, column in measure.columns:
        counts, totals, sizes = column.cells
        harm = sizes - totals if measure.better == "higher" or column.bins else totals
        if column.bins:  # from the day's own percentile to that of all days
            shape = harm if harm.any() else sizes
            harm = shape / shape.sum() * column.n * share_above(column.bins, measure.value or 0)
        day = measure.summary.tallies[at].day
        by_day[day] = by_day.get(day, 0) + np.array([counts, harm, sizes])
    days = sorted(by_day)
    times = (np.array(days)[:, None] * DAY + np.arange(0, DAY, CELL_SECONDS)).ravel()
    cells = np.concatenate([by_day[day] for day in days], axis=1)
    counts, harm, sizes = cells[:, cells[0] > 0]
    squares = measure.squares(sum((c.run_products for _, c in measure.columns), np.zeros(3)))
    if measure.columns[0][1].bins:
        squares = float(harm.sum() * (1 - harm.sum() / sizes.sum()))
    return times[cells[0] > 0], counts, harm, sizes, squares


def _needed(summary: Summary, measures: Sequence[Measure]) -> Wanted:
    """The facts and the ways of scoring that they are made from."""
    names: set[str] = set()
    for each in measures:
        if each.is_metric:
            names.update(summary.ways_by("metric")[each.name])
        else:
            names.update(all_figures()[each.name].formula.facts)
    return names.__contains__


def _series_of(rollups: Rollups, suspects: Sequence[_Suspect]) -> list[Series]:
    by_name = {(each.measure.is_metric, each.measure.name): each for each in suspects}
    pieces: dict[tuple[bool, str], list[Series]] = {name: [] for name in by_name}
    for series in _daily_series(rollups, [each.measure for each in suspects]):
        if (name := (series.is_metric, series.name)) in pieces:
            pieces[name].append(by_name[name].thinned(series))
    found = []
    for some in pieces.values():
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(s, name) for s in some]) for name in ENTRIES
        }
        columns["threads"] = np.unique(columns["threads"], return_inverse=True)[1]
        found.append(replace(some[0], **columns).take(np.argsort(columns["pks"], kind="stable")))
    return found


def _daily_series(rollups: Rollups, measures: Sequence[Measure]) -> Iterator[Series]:
    """Their `threads` are digests, and not yet numbered."""
    is_wanted = _needed(rollups.summary, measures)
    figures = [unguarded_figures()[each.name] for each in measures if not each.is_metric]
    for day in rollups.days:
        block = rollups.with_thread_scores(rollups.block(day, is_wanted))
        pks, ids = block.runs["run_pk"], block.runs["thread"]
        facts = {name: column for name, column in block.runs.items() if name in FACT_TYPES}
        runs = Runs(facts, pks, pks, pks, block.runs, np.where(ids == 0, pks, ids))
        yield from all_series(
            runs, joined_variants(by_metric(block.parts, rollups.selection)), figures
        )
