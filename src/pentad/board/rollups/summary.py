"""The figures and metrics of some days, from their tallies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pentad.board.metric_scores import MetricSummary, summarized
from pentad.board.rollups.tally import Column, Tally
from pentad.board.sample import Estimate, Sums, estimate_from, pooled_value
from pentad.board.series import Measure, of_figure, of_metric
from pentad.figures.figure import GRADE_FACTS, GRADED_ANSWER, PERCENTILES, Figure, all_figures
from pentad.figures.terms import Predicate
from pentad.model.selection import Selection
from pentad.stats.histogram import joined_bins, restored
from pentad.stats.intervals import Floats, Indices, Spread, at_shares, woodruff_interval
from pentad.store.scoring.measurements import Measurement, named_ways
from pentad.text.compression import decompressed


@dataclass(frozen=True)
class _Crossing:
    """The kept threads that are in more than one tally. A thread's days stand together, from the
    one that was surest to be kept. Since a thread draws the same lot on each day, two of its days
    were both kept with the lesser of their chances, and so their pair stands for 1 / that many.
    """

    starts: Indices  # of each tally, among all the kept threads
    places: Indices  # among those
    firsts: Indices  # for each of `places`, where its thread begins in them
    weights: Floats  # of all the kept threads

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "_Crossing":
        starts = np.cumsum([0, *(len(tally.chances) for tally in tallies)])
        ids = np.concatenate([np.empty(0, np.int64), *(each.kept_threads for each in tallies)])
        chances = np.concatenate([np.empty(0), *(each.chances for each in tallies)])
        order = np.argsort(ids) if len(tallies) > 1 else np.empty(0, np.intp)
        again = np.flatnonzero(ids[order[1:]] == ids[order[:-1]])
        places = np.union1d(order[again], order[again + 1])
        places = places[np.lexsort((-chances[places], ids[places]))]
        _, firsts, numbers = np.unique(ids[places], return_index=True, return_inverse=True)
        return cls(starts, places, firsts[numbers], 1 / chances)

    def added(self, columns: Iterable[tuple[int, Column]]) -> tuple[Floats, float]:
        """What the products gain when a thread's days are one, and what share of the threads
        that the days count are repeats.
        """
        if not len(self.places):
            return np.zeros(3), 0.0
        kept = np.zeros((3, self.starts[-1]), np.float32)
        for at, column in columns:
            if column.kept:
                sums = np.frombuffer(decompressed(column.kept), "<f4").reshape(3, -1)
                kept[:, self.starts[at] : self.starts[at + 1]] += sums
        counts, totals, sizes = kept[:, self.places].astype(np.float64)

        def earlier(each: Floats) -> Floats:
            before: Floats = each.cumsum() - each
            return before - before[self.firsts]

        t, s, weights = earlier(totals), earlier(sizes), self.weights[self.places]
        pairs = (2 * totals * t, totals * s + sizes * t, 2 * sizes * s)
        repeats = ((counts > 0) * (earlier(counts) > 0) * weights).sum()
        share = float(repeats and repeats / self.weights[kept[0] > 0].sum())
        return np.array([(each * weights).sum() for each in pairs]), share


@dataclass(frozen=True, kw_only=True)
class Pooled(Measure):
    summary: "Summary"
    columns: list[tuple[int, Column]]  # each with the place of its tally

    def __len__(self) -> int:
        return sum(column.n for _, column in self.columns)

    @cached_property
    def _sums(self) -> list[float]:
        found: list[float] = sum(
            (c.cells.sum(axis=1) for _, c in self.columns), np.zeros(3)
        ).tolist()
        return found[1:]

    def squares(self, products: Floats) -> float:
        """Of each total less the pooled ratio's share of its size."""
        (total, size), (tt, ts, ss) = self._sums, products.tolist()
        ratio = total / size if size else 0.0
        left: float = tt - 2 * ratio * ts + ratio * ratio * ss
        return left if left > 1e-12 * tt else 0.0  # or else rounding is all that is left

    @cached_property
    def _spread(self) -> Spread:
        products, repeats = self.summary.crossing.added(self.columns)
        products += sum(column.products for _, column in self.columns)
        threads = [0, *(column.threads for _, column in self.columns)]
        tasks = max(round(sum(threads) * (1 - repeats)), *threads)
        tasks += sum(column.alone for _, column in self.columns)
        total, size = self._sums
        return Spread(tasks, total, size, self.squares(products))

    @cached_property
    def _ordered(self) -> Floats:
        bins = joined_bins([column.bins for _, column in self.columns if column.bins])
        return restored(bins).clip(*self._range)

    @property
    def _range(self) -> tuple[float, float]:
        return min(c.least for _, c in self.columns), max(c.most for _, c in self.columns)

    @property
    def varies(self) -> bool:
        least, most = self._range
        return least < most

    @property
    def n_threads(self) -> int:
        return self._spread.tasks

    @property
    def value(self) -> float | None:
        if self.columns and (share := PERCENTILES.get(self.method)):
            return at_shares(self._ordered, [share])[0]
        return pooled_value(self.method, *self._sums)

    def estimate(self) -> Estimate:
        if self.value is None:
            return Estimate()
        if share := PERCENTILES.get(self.method):
            low, high = woodruff_interval(self._ordered, self._spread, share) or (None, None)
            return Estimate(self.value, low, high, len(self))
        least = min(self._range[0], 0)
        scale = (least, max(self._range[1], 1) - least)
        return estimate_from(self.method, self._spread, len(self), scale)


@dataclass(frozen=True)
class Summary:
    tallies: Sequence[Tally]
    selection: Selection
    whole: "Summary | None" = None  # of which this is a part, and which names the metrics

    def part(self, tallies: Sequence[Tally]) -> "Summary":
        return Summary(tallies, self.selection, self)

    @property
    def n_runs(self) -> int:
        return sum(tally.n_runs for tally in self.tallies)

    @cached_property
    def crossing(self) -> _Crossing:
        return _Crossing.of(self.tallies)

    @cached_property
    def is_graded(self) -> bool:
        """See `GRADE_FACTS`."""
        return self.whole.is_graded if self.whole else self._counted(GRADED_ANSWER) > 0

    def count(self, condition: Predicate) -> int:
        return self._counted(condition) if self._knows(condition.facts) else 0

    def _counted(self, condition: Predicate) -> int:
        name = condition.name
        return sum(tally.counts[name] for tally in self.tallies if tally.n_runs)

    def _knows(self, facts: set[str]) -> bool:
        return not facts & GRADE_FACTS or self.is_graded

    @cached_property
    def ways(self) -> dict[str, Measurement]:
        if self.whole:
            return self.whole.ways
        has_value = {way: False for tally in self.tallies for way in tally.results}
        for tally in self.tallies:
            has_value |= {way: True for way in tally.results if f"values {way}" in tally.columns}
        return named_ways(has_value, self.selection)

    def ways_by(self, field: str) -> dict[str, list[str]]:
        """By their "name", or by their "metric", which joins its variants."""
        found = defaultdict(list)
        for way, measurement in self.ways.items():
            found[getattr(measurement, field)].append(way)
        return dict(sorted(found.items()))

    def figure(self, figure: Figure) -> Pooled:
        applies = self._knows(figure.formula.facts) and figure.formula.applies(self.count)
        return self._pooled(of_figure(figure), [figure.name] * applies)

    def metric(self, name: str, ways: Sequence[str], of: str = "values") -> Pooled:
        about = of_metric(name, self.ways[ways[-1]].axis)
        about |= {"method": "score" if of == "values" else "rate"}
        return self._pooled(about, [f"{of} {way}" for way in ways])

    def _pooled(self, about: dict[str, Any], names: Sequence[str]) -> Pooled:
        placed = enumerate(self.tallies)
        columns = [(at, t.columns[name]) for at, t in placed for name in names if name in t.columns]
        return Pooled(**about, summary=self, columns=columns)

    def measures(self, metrics_by: str) -> list[Pooled]:
        """As `all_series`."""
        metrics = (self.metric(*named) for named in self.ways_by(metrics_by).items())
        return [*map(self.figure, all_figures().values()), *metrics]

    def figures(self) -> dict[str, Estimate]:
        return {name: self.figure(each).estimate() for name, each in all_figures().items()}

    def results(self) -> dict[str, Sums]:
        return {
            name: added(t.results[way] for t in self.tallies for way in ways if way in t.results)
            for name, ways in self.ways_by("name").items()
        }

    def metrics(self) -> dict[str, MetricSummary]:
        found, results = {}, self.results()
        for name, ways in self.ways_by("name").items():
            mean, rate = (self.metric(name, ways, of) for of in ("values", "passes"))
            found[name] = summarized(mean.axis, mean.estimate(), rate.estimate(), results[name])
        return found


def added(several: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for each in several:
        found |= {key: found.get(key, 0) + value for key, value in each.items()}
    return found
