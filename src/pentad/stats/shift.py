"""Find the stretch of time in which a ratio rose, from sums by bucket of time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pentad.stats.intervals import Floats, Indices, Spread
from pentad.stats.paired import normal_p
from pentad.stats.unpaired import FEWEST_THREADS

_BUCKETS = 48
HOUR, DAY = 3600, 86400
_RHYTHM_FROM = 2 * DAY  # over a shorter time, an hour has too few others like it
_CLEAR_WOBBLE = 3  # times the variance of independent runs
_POOLED = (1, 4)  # buckets; a wobble that lasts for several shows only once they are pooled


@dataclass(frozen=True)
class Sums:
    """A row for each bucket, in order of time, and a column for each hour of the day. Rows add
    up, so they can come from runs or from stored totals.
    """

    counts: Floats
    totals: Floats
    sizes: Floats
    squares: float  # of each run's total less the overall ratio's share of its size


@dataclass(frozen=True, slots=True)
class Shift:
    first: int  # bucket
    end: int  # the bucket after its last
    z: float
    tries: int

    def chance(self, z: float) -> float:
        """Bonferroni's bound on the chance of so high a z somewhere, which can pass 1."""
        return self.tries * normal_p(max(z, 0)) / 2


@dataclass(frozen=True)
class Buckets:
    """Of equal traffic, so that a wrong clock spoils none; the last is split to see what is new."""

    times: Indices  # in seconds
    counts: Floats | None = None  # where each time, in order, stands for so many runs

    @cached_property
    def starts(self) -> Indices:
        n = len(self.times) if self.counts is None else int(self.counts.sum())
        last = n - (n // _BUCKETS >> np.arange(1, 9))
        places = np.concatenate([np.arange(_BUCKETS) * n // _BUCKETS, last[last <= n - 20]])
        if self.counts is not None:
            places = np.searchsorted(self.counts.cumsum(), places, side="right")
        return np.unique(np.sort(self.times)[places])

    @cached_property
    def numbers(self) -> Indices:
        return np.searchsorted(self.starts, self.times, side="right") - 1

    @cached_property
    def _hours(self) -> int:
        return 24 if self.starts[-1] - self.starts[:2][-1] >= _RHYTHM_FROM else 1

    @cached_property
    def _cells(self) -> Indices:
        return self.numbers * self._hours + self.times // HOUR % self._hours

    def sums(self, values: Floats, sizes: Floats, squares: float | None = None) -> Sums:
        """`squares` is needed where there are `counts`."""
        shape = (len(self.starts), self._hours)
        counts, totals, sizes_ = (
            np.bincount(self._cells, each, shape[0] * shape[1]).reshape(shape).astype(np.float64)
            for each in (self.counts, values, sizes)
        )
        squares = Spread.of(values, sizes).squares if squares is None else squares
        return Sums(counts, totals, sizes_, squares)


def find_shift(sums: Sums, *, lasting: bool = False) -> Shift | None:
    """The stretch that stands highest above all that came before it, hour for like hour."""
    n = len(sums.counts)
    variance = sums.squares / float(sums.sizes.sum())
    if n < 2 or variance <= 0:
        return None
    counts, totals, sizes = (
        np.concatenate([np.zeros_like(each[:1]), each.cumsum(axis=0)])
        for each in (sums.counts.sum(axis=1), sums.totals, sums.sizes)
    )
    first, end = np.triu_indices(n + 1, 1)
    enough = (counts[first] >= FEWEST_THREADS) & (counts[end] - counts[first] >= FEWEST_THREADS)
    enough &= (end == n) | (not lasting)
    first, end = first[enough], end[enough]
    expected = over(totals[end], sizes[end]) * sizes[first]
    weight = over(sizes[first] * (sizes[end] - sizes[first]), sizes[end]).sum(axis=1)
    z = over((expected - totals[first]).sum(axis=1), np.sqrt(weight * variance))
    # A rise that lasts and one that has passed each get half of the allowance for chance.
    lasts = end == n
    tries = 2 * np.where(lasts, lasts.sum(), (~lasts).sum())
    if not (z > 0).any():
        return None
    best = int(np.argmax(np.where(z > 0, z * z / 2 - np.log(tries), -np.inf)))
    start, stop = int(first[best]), int(end[best])
    allowed = [_beside(float(z[best]), v / variance, df) for v, df in _wobbles(sums, start, stop)]
    return Shift(start, stop, min([float(z[best]), *allowed]), int(tries[best]))


def _beside(z: float, wobble: float, degrees: int) -> float:
    """A wobble counts once it is beyond chance. A clear one makes z Student's t, turned normal."""
    t = z / math.sqrt(wobble if wobble > 1 + 3 * math.sqrt(3 / degrees) else 1)
    return math.sqrt(degrees * math.log1p(t * t / degrees)) if wobble > _CLEAR_WOBBLE else t


def _wobbles(sums: Sums, first: int, end: int) -> Iterator[tuple[float, int]]:
    """The variance that buckets show beside the shift and the daily rhythm, with its degrees of
    freedom. It is taken between neighbours, so that a slow decline does not count as noise.
    """
    sizes, left = sums.sizes[:end], sums.totals[:end].copy()
    for _ in range(3):
        for part in (slice(first), slice(first, end)):
            left[part] -= sizes[part] * left[part].sum() / sizes[part].sum()
        left -= sizes * over(left.sum(axis=0), sizes.sum(axis=0))
    for pooled in _POOLED:
        starts = np.concatenate([np.arange(0, first, pooled), np.arange(first, end, pooled)])
        if len(starts) >= 6:
            off, size = (np.add.reduceat(each.sum(axis=1), starts) for each in (left, sizes))
            weights = over(size[1:] * size[:-1], size[1:] + size[:-1])
            steps = np.diff(over(off, size)) ** 2 * weights
            if weights.any():
                yield float(np.average(steps, weights=weights)), len(starts) - 2


def best_split(times: Indices, values: Floats, sizes: Floats, earliest: int, latest: int) -> int:
    """The time between these two from which the values stand highest above the earlier ones."""
    near = np.flatnonzero((times >= earliest) & (times <= latest))
    moments, at = np.unique(times[near], return_inverse=True)
    total, size = (
        each[times < earliest].sum() + np.concatenate([[0], np.bincount(at, each[near]).cumsum()])
        for each in (values, sizes)
    )
    whole = sizes.sum()
    z = over(values.sum() / whole * size - total, np.sqrt(np.abs(size * (whole - size))))
    return int(moments[np.argmax(z[:-1])])


def over(above: Floats, below: Floats) -> Floats:
    found: Floats = np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
    return found
