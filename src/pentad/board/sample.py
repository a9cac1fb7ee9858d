"""The values under one figure, and the estimate that they give."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pentad.figures.figure import PERCENTILES, Figure, Method
from pentad.figures.runs import Runs
from pentad.stats import intervals
from pentad.stats.intervals import Floats, Indices, Interval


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
    def under(cls, figure: Figure, runs: Runs) -> "Sample":
        if figure.formula.by_task:
            return cls.of(figure.method, runs.of_tasks(figure), np.arange(runs.n_tasks))
        values, sizes = runs.parts(figure)
        return cls.of(figure.method, values, runs.related, sizes)

    @property
    def value(self) -> float | None:
        size = float(self.sizes.sum())
        if size == 0:
            return None
        if self.method in PERCENTILES:
            return float(np.quantile(self.values, PERCENTILES[self.method]))
        total = float(self.values.sum())
        if self.method == "count":
            return round(total)
        return total if self.method == "total" else total / size

    def by_task(self) -> tuple[Floats, Floats]:
        """The sums of values and of sizes, in order of task, for the tasks that have any."""
        if (self.tasks[1:] > self.tasks[:-1]).all():
            return self.values, self.sizes
        present = np.bincount(self.tasks) > 0
        totals, sizes = np.bincount(self.tasks, self.values), np.bincount(self.tasks, self.sizes)
        return totals[present].astype(np.float64), sizes[present].astype(np.float64)

    def scaled(self, least: float, width: float) -> "Sample":
        return replace(self, values=(self.values - least * self.sizes) / width)

    def estimate(self) -> Estimate:
        value = self.value
        if value is None:
            return Estimate()
        low, high = self._interval() or (None, None)
        n = round(self.sizes.sum()) if self.method == "rate" else len(self.values)
        return Estimate(value, low, high, n)

    def _interval(self) -> Interval | None:
        if self.method in PERCENTILES:
            return intervals.percentile_interval(self.values, self.tasks, PERCENTILES[self.method])
        if self.method == "score":
            least, width = scale_of(self)
            low, high = intervals.score_interval(*self.scaled(least, width).by_task())
            return (least + low * width, least + high * width)
        is_rate = self.method in ("rate", "count")
        found = (intervals.rate_interval if is_rate else intervals.ratio_interval)(*self.by_task())
        if found and self.method == "count":
            return (math.floor(found[0] * len(self.values)), math.ceil(found[1] * len(self.values)))
        if found and self.method == "total":
            return (found[0] * len(self.values), found[1] * len(self.values))
        return found


def scale_of(*samples: Sample) -> tuple[float, float]:
    """Its least value and its width: 0 to 1, unless another tool's scores go beyond."""
    each = np.concatenate([s.values[s.sizes > 0] / s.sizes[s.sizes > 0] for s in samples])
    least = float(each.min(initial=0))
    return least, float(each.max(initial=1)) - least
