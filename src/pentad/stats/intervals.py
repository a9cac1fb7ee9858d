"""95% intervals in closed form. Attempts of one task are not independent, so each function takes
sums by task: `totals[i]` out of `sizes[i]`.
"""

import math
from collections.abc import Sequence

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


def _ratio_and_variance(totals: Floats, sizes: Floats) -> tuple[float, float]:
    """The pooled ratio, and its variance between two or more tasks."""
    size, tasks = float(sizes.sum()), len(totals)
    ratio = float(totals.sum()) / size
    squares = float(np.square(totals - ratio * sizes).sum())
    return ratio, squares * tasks / (tasks - 1) / size**2


def effective_size(hits: Floats, trials: Floats) -> float:
    """How many independent trials these are worth: between the number of tasks and of trials."""
    tasks, most = len(hits), float(trials.sum())
    if tasks == 1 or most <= tasks:
        return tasks
    rate, variance = _ratio_and_variance(hits, trials)
    if not 0 < rate < 1:
        return tasks
    size = rate * (1 - rate) / variance * (Z / t_critical(tasks - 1)) ** 2 if variance else most
    return min(max(size, tasks), most)


def rate_interval(hits: Floats, trials: Floats) -> Interval:
    return wilson(float(hits.sum() / trials.sum()), effective_size(hits, trials))


def score_interval(totals: Floats, sizes: Floats) -> Interval:
    """For a mean of values from 0 to 1. It narrows from a rate's interval as tasks agree."""
    tasks = len(totals)
    mean = float(totals.sum() / sizes.sum())
    if tasks == 1 or not 0 < mean < 1:
        return wilson(mean, tasks)
    spread = _ratio_and_variance(totals, sizes)[1] * tasks / (mean * (1 - mean))
    spread = (spread * tasks + _DOUBT) / (tasks + _DOUBT)
    return wilson(mean, max(tasks, tasks / spread * (Z / t_critical(tasks - 1)) ** 2))


def ratio_interval(totals: Floats, sizes: Floats) -> Interval | None:
    """For amounts that cannot be negative. Worked out on the log scale, as costs are skewed.

    None for a single task, which shows no spread.
    """
    if len(totals) == 1:
        return None
    ratio, variance = _ratio_and_variance(totals, sizes)
    if ratio <= 0:
        return (ratio, ratio)
    factor = math.exp(t_critical(len(totals) - 1) * math.sqrt(variance) / ratio)
    return (ratio / factor, ratio * factor)


def percentile_interval(values: Floats, tasks: Indices, share: float) -> Interval | None:
    """Woodruff's method: bound the share of values below the percentile, and read those shares
    back as values. `tasks` numbers each value's task.
    """
    sizes = np.bincount(tasks).astype(np.float64)
    present = sizes > 0
    if present.sum() == 1:
        return None
    ordered = np.sort(values)
    (percentile,) = _at_shares(ordered, [share])
    below = np.bincount(tasks[values <= percentile], minlength=len(sizes)).astype(np.float64)
    low, high = wilson(share, effective_size(below[present], sizes[present]))
    last = len(ordered) - 1
    bottom = ordered[max(math.floor(low * len(ordered)) - 1, 0)]
    top = ordered[min(math.ceil(high * len(ordered)), last)]
    unseen = 1 / (present.sum() + 1)  # the share of tasks expected above the largest value
    if 1 - high < unseen:
        # Too few tasks to bound the percentile by a value seen: extend the upper half's tail.
        (median,) = _at_shares(ordered, [0.5])
        upper = ordered[ordered >= median]
        excess = (upper.mean() - median) * (t_critical(max(len(upper) - 1, 1)) / Z) ** 2
        top = max(top, ordered[last] + excess * math.log(unseen / (1 - high)))
    return (min(float(bottom), percentile), max(float(top), percentile))


def _at_shares(ordered: Floats, shares: Sequence[float]) -> list[float]:
    places = np.multiply(shares, len(ordered) - 1)
    return [float(value) for value in np.interp(places, np.arange(len(ordered)), ordered)]
