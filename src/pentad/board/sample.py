"""The values under one figure, and the estimate that they give."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pentad.figures.figure import PERCENTILES, Figure, Method
from pentad.figures.runs import Runs
from pentad.stats import intervals
from pentad.stats.intervals import Floats, Indices, Interval, Spread

Sums = dict[str, float]  # by name; those of several sets of runs add up

TENTHS = 10


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval. None is "not measured"; one task may give no interval."""

    # A count stays whole, also when it is parsed from a server's reply.
    value: int | float | None = None
    low: int | float | None = None
    high: int | float | None = None
    n: int = 0


@dataclass(frozen=True, slots=True)
class Sample:
    """One entry for each item that counts. The pooled value is sum(values) / sum(sizes)."""

    method: Method
    values: Floats
    sizes: Floats
    tasks: Indices

    @classmethod
    def of(
        cls, method: Method, values: Floats, tasks: Indices, sizes: Floats | None = None
    ) -> "Sample":
        """Leaves out what is unknown."""
        counted = np.isfinite(values)
        if not counted.all():
            rows = np.flatnonzero(counted)
            values, tasks, sizes = values[rows], tasks[rows], None if sizes is None else sizes[rows]
        return cls(method, values, np.ones(len(values)) if sizes is None else sizes, tasks)

    @classmethod
    def empty(cls, method: Method) -> "Sample":
        return cls.of(method, np.empty(0), np.empty(0, np.intp))

    @classmethod
    def under(cls, figure: Figure, runs: Runs) -> "Sample":
        if not runs.count(figure.counted):
            return cls.empty(figure.method)
        if figure.formula.by_task and runs.threads is None:  # or else each run is its own task
            return cls.of(figure.method, runs.of_tasks(figure), np.arange(runs.n_tasks))
        values, sizes = runs.parts(figure)
        return cls.of(figure.method, values, runs.related, sizes)

    @property
    def value(self) -> float | None:
        size = float(self.sizes.sum())
        if size and self.method in PERCENTILES:
            return float(np.quantile(self.values, PERCENTILES[self.method]))
        return pooled_value(self.method, float(self.values.sum()), size)

    def by_task(self) -> tuple[Floats, Floats]:
        """The sums of values and of sizes, in order of task, for the tasks that have any."""
        if (self.tasks[1:] > self.tasks[:-1]).all():
            return self.values, self.sizes
        counts = np.bincount(self.tasks)
        sizes = counts if (self.sizes == 1).all() else np.bincount(self.tasks, self.sizes)
        present = slice(None) if counts.all() else counts > 0
        totals = np.bincount(self.tasks, self.values)
        return totals[present].astype(np.float64), sizes[present].astype(np.float64)

    def scaled(self, least: float, width: float) -> "Sample":
        return replace(self, values=(self.values - least * self.sizes) / width)

    def estimate(self) -> Estimate:
        if not self.sizes.any():
            return Estimate()
        if share := PERCENTILES.get(self.method):
            low, high = intervals.percentile_interval(self.values, self.tasks, share) or (
                None,
                None,
            )
            return Estimate(self.value, low, high, len(self.values))
        scale = scale_of(self) if self.method == "score" else (0.0, 1.0)
        return estimate_from(self.method, Spread.of(*self.by_task()), len(self.values), scale)


def pooled_value(method: Method, total: float, size: float) -> float | None:
    if size == 0:
        return None
    return round(total) if method == "count" else total if method == "total" else total / size


def estimate_from(method: Method, spread: Spread, n: int, scale: tuple[float, float]) -> Estimate:
    """Of `n` items, for any method but a percentile. `scale` is a score's: see `scale_of`."""
    value = pooled_value(method, spread.total, spread.size)
    low, high = _interval(method, spread, n, *scale) or (None, None)
    return Estimate(value, low, high, round(spread.size) if method == "rate" else n)


def _interval(
    method: Method, spread: Spread, n: int, least: float, width: float
) -> Interval | None:
    if method == "score":
        low, high = intervals.score_interval(spread.scaled(least, width))
        return (least + low * width, least + high * width)
    is_rate = method in ("rate", "count")
    found = (intervals.rate_interval if is_rate else intervals.ratio_interval)(spread)
    if found and method == "count":
        return (math.floor(found[0] * n), math.ceil(found[1] * n))
    return (found[0] * n, found[1] * n) if found and method == "total" else found


def scale_of(*samples: Sample) -> tuple[float, float]:
    """Its least value and its width: 0 to 1, unless another tool's scores go beyond."""
    each = np.concatenate([s.values[s.sizes > 0] / s.sizes[s.sizes > 0] for s in samples])
    least = float(each.min(initial=0))
    return least, float(each.max(initial=1)) - least


def tenths(values: Floats) -> Indices:
    """How many are nearest to each tenth, so that 0 and 1, the commonest scores, stand apart."""
    nearest = np.floor(values[np.isfinite(values)].clip(0, 1) * TENTHS + 0.5)
    return np.bincount(nearest.astype(np.intp), minlength=TENTHS + 1)
