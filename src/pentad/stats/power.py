"""How much more would show a difference of a given size, about four times in five?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pentad.stats.intervals import Floats, Interval, Z

POWER = 0.8
MOST_ATTEMPTS = 50  # of a task; where more would be needed, it is tasks that are lacking

_DRAWS = 1000
_FEWEST_DEGREES = 4.0
_TRUSTED = 0.85  # of the lean so far, since the truth may lie the other way
_UNSEEN = 0.5  # of a task that differs as much as any has, as in Jeffreys' prior


@dataclass(frozen=True, slots=True, kw_only=True)
class Spread:
    """What the tasks so far say of one task's difference."""

    tasks: int
    mean: float
    variance: float
    degrees: float  # of freedom: how well the variance is known
    step: float = 0.0  # the least by which a task can differ, for a rate

    @classmethod
    def of(cls, differences: Floats, *, bounded: bool, step: float = 0.0) -> "Spread":
        """A few tasks that differ much tell less of the variance than many that differ a little."""
        tasks, mean = len(differences), float(differences.mean())
        squares, unseen = np.square(differences - mean), _UNSEEN * bounded
        largest = max(float(squares.max()), step)
        total = float(squares.sum()) + unseen * largest
        fourths = float(np.square(squares).sum()) + unseen * largest**2
        unsure = fourths - total**2 / (tasks + 1)
        degrees = min(2 * total**2 / unsure, 2.0 * tasks) if unsure > 0 else tasks
        variance = total / max(tasks - 1 + 2 * unseen, 1)
        return cls(tasks=tasks, mean=mean, variance=variance, degrees=degrees, step=step)

    @classmethod
    def behind(cls, difference: float, interval: Interval, tasks: int) -> "Spread":
        """From a 95% interval, for what is no sum over paired tasks: a percentile, or traffic."""
        variance = tasks * ((interval[1] - interval[0]) / (2 * Z)) ** 2
        return cls(tasks=tasks, mean=difference, variance=variance, degrees=tasks - 1)

    def drawn(self) -> tuple[Floats, Floats]:
        """Variances that could have given the one seen, and the luck of the runs to come."""
        draw, degrees = np.random.default_rng(0), max(self.degrees, _FEWEST_DEGREES)
        variances = self.variance * draw.chisquare(degrees, _DRAWS) ** -1 * (degrees - 2 / 3)
        luck = draw.standard_normal(_DRAWS // 2)
        return variances, np.concatenate([luck, -luck])


def more_tasks(spread: Spread, size: float, critical: float = Z) -> int:
    """Enough as a fresh experiment, and enough on top of how the tasks so far fell."""
    variances, luck = spread.drawn()
    variances = np.maximum(variances, size * (spread.step - size))  # the least, with that mean
    seen = _TRUSTED * spread.tasks * abs(spread.mean)
    seen_squares = spread.tasks * (spread.variance + spread.mean**2)

    def suffices(more: int) -> bool:
        total = seen + more * size + luck * np.sqrt(more * variances) - spread.step
        on_top = total > critical * np.sqrt(seen_squares + more * (variances + size**2))
        afresh = _power(spread.tasks + more, variances, luck, size, critical, spread.step)
        return min(float(on_top.mean()), afresh) >= POWER

    return _least(suffices)


def attempts_needed(
    spread: Spread, within: float, attempts: float, size: float, critical: float = Z
) -> int | None:
    """How many attempts in all each of the same tasks needs. `within` is the part of the variance
    that lies between attempts, now that a task has `attempts`; more of them shrink only that.
    """
    variances, luck = spread.drawn()
    between, tasks = np.maximum(variances - within, 0), spread.tasks
    # These very tasks stay, and with them whatever part of their luck is not the attempts'.
    lasting = between / (between + within)
    theirs = size + lasting * min(abs(spread.mean) - size, 0)
    for wanted in range(math.floor(attempts) + 1, MOST_ATTEMPTS + 1):
        share = attempts / wanted
        left = between + within * share
        mean = share * min(abs(spread.mean), size) + (1 - share) * theirs
        unsure = (1 - share) * ((1 - share) * lasting + share) * within
        total = tasks * mean + luck * np.sqrt(tasks * unsure) - spread.step * share
        on_top = float((total > critical * np.sqrt(tasks * (left + size**2))).mean())
        if min(on_top, _power(tasks, left, luck, size, critical, spread.step * share)) >= POWER:
            return wanted
    return None


def _power(
    tasks: int, variances: Floats, luck: Floats, size: float, critical: float, step: float
) -> float:
    total = tasks * size + luck * np.sqrt(tasks * variances) - step
    return float((total > critical * np.sqrt(tasks * (variances + size**2))).mean())


def _least(suffices: Callable[[int], bool]) -> int:
    """Rounded up to two digits, which is more than is known."""
    low, high = 0, 1
    while not suffices(high) and high < 10**15:
        low, high = high, high * 2
    while high - low > max(1, high // 200):
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    unit: int = 10 ** max(len(str(high)) - 2, 0)
    return -(-high // unit) * unit
