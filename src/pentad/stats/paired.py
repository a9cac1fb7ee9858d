"""Did B differ from A on the same tasks? Each array has one entry per task, in the same order."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pentad.stats.intervals import Floats, Indices, Interval, Z, percentile_interval

ALPHA = 0.05
FEWEST_TASKS = 6  # with five, even a change on every task has p = 2 / 2**5

_DRAWS = 8192
_EXACT_UP_TO = 13  # tasks; every way to flip their signs fits in _DRAWS
_DRAWN_UP_TO = 400  # tasks; beyond, the sum of flipped differences is as good as normal
_RESAMPLES = 2000
_FEWEST_BEYOND = 1.5  # tasks expected beyond a percentile
_RESAMPLED_UP_TO = 4000  # values


@dataclass(frozen=True, slots=True)
class Change:
    difference: float  # B less A
    interval: Interval | None  # None where the tasks are too few to bound it
    p_value: float  # two-sided
    least_p: float  # the smallest p-value that this many changed tasks could have given


@lru_cache(maxsize=4)
def _subsets(tasks: int) -> Floats:
    """A row of 0s and 1s for each subset of tasks: all of them, or a seeded sample."""
    if tasks <= _EXACT_UP_TO:
        chosen = (np.arange(1, 2**tasks)[:, None] >> np.arange(tasks)) & 1
    else:
        chosen = np.random.default_rng(0).integers(2, size=(_DRAWS - 1, tasks), dtype=np.int8)
    return chosen.astype(np.float64)


def sign_flip_p(differences: Floats) -> float:
    """The chance of a sum this far from 0 if each difference were as likely to be its opposite."""
    changed = differences[differences != 0]
    if not len(changed):
        return 1.0
    changed = changed / np.abs(changed).max()
    total = float(changed.sum())
    if len(changed) > _DRAWN_UP_TO:
        return normal_p(total / math.sqrt(np.square(changed).sum()))
    flipped = total - 2 * (_subsets(len(changed)) @ changed)
    # Flipping nothing is the one subset that is not drawn.
    return float(1 + np.count_nonzero(np.abs(flipped) >= abs(total) - 1e-9)) / (1 + len(flipped))


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def ratio_change(a: Floats, a_sizes: Floats, b: Floats, b_sizes: Floats) -> Change:
    """The change in sum(values) / sum(sizes).

    Each task gets its part of that change. With equal sizes this is its own difference of means,
    and the parts of a ratio, such as tokens per success, are tested in the same way.
    """
    a_size, b_size = float(a_sizes.sum()), float(b_sizes.sum())
    difference = float(b.sum()) / b_size - float(a.sum()) / a_size
    pooled = float(a.sum() + b.sum()) / (a_size + b_size)
    parts = (b - pooled * b_sizes) / b_size - (a - pooled * a_sizes) / a_size
    parts[np.abs(parts) <= 1e-12 * (np.abs(b) / b_size + np.abs(a) / a_size + abs(pooled))] = 0
    if not parts.any():
        difference = 0.0
    weights = (b_sizes * a_size / b_size + a_sizes * b_size / a_size) / (a_size + b_size)
    least_p = min(1.0, 2.0 ** (1 - int(np.count_nonzero(parts))))
    return Change(difference, _unrejected(parts, weights), sign_flip_p(parts), least_p)


def _unrejected(parts: Floats, weights: Floats) -> Interval | None:
    """The changes that the sign-flip test would not reject: by Hartigan's argument, the middle
    95% of the estimates from every subset of the tasks.
    """
    if len(parts) < FEWEST_TASKS:
        return None
    if len(parts) > _DRAWN_UP_TO:
        centre = float(parts.sum())
        reach = Z * math.sqrt(np.square(parts - centre * weights).sum())
        return (centre - reach, centre + reach)
    subsets = _subsets(len(parts))
    sums, sizes = subsets @ parts, subsets @ weights
    estimates = np.sort(sums[sizes > 0] / sizes[sizes > 0])
    outside = math.floor((len(subsets) + 1) * ALPHA / 2) - 1 - int((sizes == 0).sum())
    if outside < 0:
        return None
    return (float(estimates[outside]), float(estimates[-1 - outside]))


def bounded_change(a: Floats, a_sizes: Floats, b: Floats, b_sizes: Floats) -> Change:
    """For a rate or a score. Tasks that did not change are no proof that none would, so the
    interval is never narrower than a rate's at 0 of that many.
    """
    change = ratio_change(a, a_sizes, b, b_sizes)
    low, high = change.interval or (-1.0, 1.0)
    if change.p_value > ALPHA:
        unseen = Z * Z / (len(a) + Z * Z)
        low, high = min(low, change.difference - unseen), max(high, change.difference + unseen)
    return Change(change.difference, (max(low, -1), min(high, 1)), change.p_value, change.least_p)


def percentile_change(
    a: Floats, a_tasks: Indices, b: Floats, b_tasks: Indices, share: float
) -> Change:
    """Here there is one entry per run, with its task's number.

    A percentile is no sum over tasks, and flipping signs could see only the few tasks beyond it.
    So this is a seeded bootstrap that resamples the tasks of both batches together.
    """
    difference = float(np.quantile(b, share) - np.quantile(a, share))
    tasks = int(a_tasks.max()) + 1
    least_p = min(1.0, 2.0 ** (1 - tasks))
    if len(a) == len(b) and (np.sort(a) == np.sort(b)).all():
        return Change(0.0, (0.0, 0.0) if tasks >= FEWEST_TASKS else None, 1.0, 1.0)
    if max(len(a), len(b)) > _RESAMPLED_UP_TO and tasks > _DRAWN_UP_TO:
        error = math.hypot(_standard_error(a, a_tasks, share), _standard_error(b, b_tasks, share))
        p_value = normal_p(difference / error) if error else float(difference == 0)
        return Change(
            difference, (difference - Z * error, difference + Z * error), p_value, least_p
        )
    draws = np.random.default_rng(0).multinomial(tasks, [1 / tasks] * tasks, size=_RESAMPLES)
    changes = _resampled(b, b_tasks, draws, share) - _resampled(a, a_tasks, draws, share)
    rarer = min(np.count_nonzero(changes <= 0), np.count_nonzero(changes >= 0))
    p_value = min(1.0, max(least_p, 2 * float(rarer + 1) / (_RESAMPLES + 1)))
    low, high = np.quantile(changes, [ALPHA / 2, 1 - ALPHA / 2])
    interval = (min(float(low), difference), max(float(high), difference))
    if tasks * (1 - share) < _FEWEST_BEYOND:
        # The percentile is little more than the largest value, which resampling takes too much
        # at its word. So the tasks' means must have moved too.
        a_means, b_means = (
            np.bincount(t, v) / np.bincount(t) for v, t in ((a, a_tasks), (b, b_tasks))
        )
        p_value = max(p_value, sign_flip_p(b_means - a_means))
        if p_value > ALPHA:
            interval = (min(interval[0], 0.0), max(interval[1], 0.0))
    return Change(difference, interval if tasks >= FEWEST_TASKS else None, p_value, least_p)


def _standard_error(values: Floats, tasks: Indices, share: float) -> float:
    low, high = percentile_interval(values, tasks, share) or (0.0, 0.0)
    return (high - low) / (2 * Z)


def _resampled(values: Floats, tasks: Indices, draws: Indices, share: float) -> Floats:
    """The percentile for each row of `draws`, which says how often each task was drawn."""
    order = np.argsort(values)
    ordered, found = values[order], []
    for some in np.array_split(draws, min(len(draws), 1 + len(values) // 500)):
        counts = np.cumsum(some[:, tasks[order]], axis=1)
        place = share * (counts[:, -1:] - 1)
        below, above = (
            ordered[(counts <= rank).sum(axis=1)] for rank in (np.floor(place), np.ceil(place))
        )
        found.append(below + (above - below) * (place[:, 0] % 1))
    return np.concatenate(found)


def beyond_chance(p_values: list[float], least_ps: list[float]) -> list[bool]:
    """Which of many tests still count when all are read together: Holm's steps, with Tarone's
    rule that a test which could not have reached the level does not use any of it up.
    """
    counts = [False] * len(p_values)
    left = sorted(range(len(p_values)), key=p_values.__getitem__)
    while left:
        shares = next(
            k for k in range(1, len(left) + 1) if sum(least_ps[i] <= ALPHA / k for i in left) <= k
        )
        if p_values[left[0]] > ALPHA / shares:
            break
        counts[left.pop(0)] = True
    return counts
