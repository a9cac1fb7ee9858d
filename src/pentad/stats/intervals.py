"""95% intervals in closed form. Attempts of one task are not independent, so each is worked
out from a `Spread`, which has what is needed of the sums by task.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Interval = tuple[float, float]

Z = 1.959963984540054

_FIRST_T = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582)
# How many tasks at the widest possible spread are added to those seen, since a few similar
# scores do not show that the next one cannot be a 0.
_DOUBT = 2.0


def t_critical(degrees: int) -> float:
    """Student's t at 97.5%: a table, then the Cornish-Fisher series, good to 0.001."""
    if degrees <= len(_FIRST_T):
        return _FIRST_T[degrees - 1]
    return Z + 2.372271 / degrees + 2.822499 / degrees**2 + 2.55585 / degrees**3 + 1.59 / degrees**4


def wilson(rate: float, size: float) -> Interval:
    pull = Z * Z / size
    centre = rate + pull / 2
    reach = Z * math.sqrt(max(rate * (1 - rate), 0) / size + pull / (4 * size))
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return (0.0 if rate <= 0 else low, 1.0 if rate >= 1 else high)


class Spread(NamedTuple):
    tasks: int
    total: float
    size: float
    squares: float  # of each task's total less the pooled ratio's share of its size

    @classmethod
    def of(cls, totals: Floats, sizes: Floats) -> "Spread":
        """From `totals[i]` out of `sizes[i]` for each task."""
        total, size = float(totals.sum()), float(sizes.sum())
        off = totals - (total / size if size else 0.0) * sizes
        return cls(len(totals), total, size, float(np.square(off).sum()))

    @property
    def ratio(self) -> float:
        return self.total / self.size

    @property
    def variance(self) -> float:
        """Of the ratio, between two or more tasks."""
        return self.squares * self.tasks / (self.tasks - 1) / self.size**2

    def scaled(self, least: float, width: float) -> "Spread":
        total = (self.total - least * self.size) / width
        return self._replace(total=total, squares=self.squares / width**2)


def _effective_size(hits: Spread) -> float:
    """How many independent trials these are worth: between the number of tasks and of trials."""
    tasks, most = hits.tasks, hits.size
    if tasks == 1 or most <= tasks or not 0 < (rate := hits.ratio) < 1:
        return tasks
    variance = hits.variance
    size = rate * (1 - rate) / variance * (Z / t_critical(tasks - 1)) ** 2 if variance else most
    return min(max(size, tasks), most)


def rate_interval(hits: Spread) -> Interval:
    return wilson(hits.ratio, _effective_size(hits))


def score_interval(scores: Spread) -> Interval:
    """For a mean of values from 0 to 1. It narrows from a rate's interval as tasks agree."""
    tasks, mean = scores.tasks, scores.ratio
    if tasks == 1 or not 0 < mean < 1:
        return wilson(mean, tasks)
    share = scores.variance * tasks / (mean * (1 - mean))
    share = (share * tasks + _DOUBT) / (tasks + _DOUBT)
    return wilson(mean, max(tasks, tasks / share * (Z / t_critical(tasks - 1)) ** 2))


def ratio_interval(amounts: Spread) -> Interval | None:
    """For amounts that cannot be negative. Worked out on the log scale, as costs are skewed.

    None for a single task, which shows no spread.
    """
    if amounts.tasks == 1:
        return None
    if (ratio := amounts.ratio) <= 0:
        return (ratio, ratio)
    factor = math.exp(t_critical(amounts.tasks - 1) * math.sqrt(amounts.variance) / ratio)
    return (ratio / factor, ratio * factor)


def percentile_interval(values: Floats, tasks: Indices, share: float) -> Interval | None:
    """`tasks` numbers each value's task."""
    sizes, ordered = np.bincount(tasks).astype(np.float64), np.sort(values)
    (percentile,) = at_shares(ordered, [share])
    below = np.bincount(tasks[values <= percentile], minlength=len(sizes)).astype(np.float64)
    return woodruff_interval(ordered, Spread.of(below[sizes > 0], sizes[sizes > 0]), share)


def woodruff_interval(ordered: Floats, below: Spread, share: float) -> Interval | None:
    """Bound the share of values that are `below` the percentile, and read those shares back as
    values.
    """
    if below.tasks == 1:
        return None
    (percentile,) = at_shares(ordered, [share])
    low, high = wilson(share, _effective_size(below))
    last = len(ordered) - 1
    bottom = ordered[max(math.floor(low * len(ordered)) - 1, 0)]
    top = ordered[min(math.ceil(high * len(ordered)), last)]
    unseen = 1 / (below.tasks + 1)  # the share of tasks expected above the largest value
    if 1 - high < unseen:
        # Too few tasks to bound the percentile by a value seen: extend the upper half's tail.
        (median,) = at_shares(ordered, [0.5])
        upper = ordered[ordered >= median]
        excess = (upper.mean() - median) * (t_critical(max(len(upper) - 1, 1)) / Z) ** 2
        top = max(top, ordered[last] + excess * math.log(unseen / (1 - high)))
    return (min(float(bottom), percentile), max(float(top), percentile))


def at_shares(ordered: Floats, shares: Sequence[float]) -> list[float]:
    places = [share * (len(ordered) - 1) for share in shares]
    return [float(np.interp(at % 1, (0, 1), ordered[[int(at), math.ceil(at)]])) for at in places]
