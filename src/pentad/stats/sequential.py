"""Tests that are looked at again and again as traffic arrives, from running sums."""

from dataclasses import dataclass

import numpy as np

from pentad.stats.intervals import Floats, Indices
from pentad.stats.shift import DAY, HOUR, over
from pentad.stats.unpaired import FEWEST_THREADS

_MOST_ALLOWED = 0.6  # standard errors; beyond that, one term of the series is not enough
_HALF_TRUSTED = 50  # earlier runs at an hour of the day, with which half its offset is believed


class Excess:
    """What entries, in order of time, have beyond what was expected of them."""

    def __init__(
        self, beyond: Floats, sizes: Floats, threads: Indices, least_variance: float
    ) -> None:
        self._least_variance = least_variance
        self.totals, self.sizes = _running(beyond), _running(sizes)
        # What each entry adds to the products of its thread's sums, so that threads are the units.
        order = np.argsort(threads, kind="stable")
        first = np.maximum.accumulate(
            np.where(np.diff(threads[order], prepend=-1) != 0, np.arange(len(order)), 0)
        )
        x, s = np.empty(len(order)), np.empty(len(order))
        for earlier, each in ((x, beyond), (s, sizes)):
            sums = _running(each[order])
            earlier[order] = sums[:-1] - sums[first]
        self._xx = _running(beyond * (2 * x + beyond))
        self._xs = _running(beyond * s + sizes * (x + beyond))
        self._ss = _running(sizes * (2 * s + sizes))

    def mean(self, starts: Indices, ends: Indices) -> Floats:
        return over(self.totals[ends] - self.totals[starts], self.sizes[ends] - self.sizes[starts])

    def z(self, starts: Indices, ends: Indices, line: Floats | None = None) -> Floats:
        """How far each stretch stands above the line, by its own spread about that. So neither one
        huge value nor one long thread can make it high.
        """
        total, size, squares = (c[ends] - c[starts] for c in (self.totals, self.sizes, self._xx))
        if line is not None:
            xs, ss = (c[ends] - c[starts] for c in (self._xs, self._ss))
            total, squares = total - line * size, squares - 2 * line * xs + line * line * ss
        return over(total, np.sqrt(np.maximum(squares, self._least_variance * size).clip(min=0)))


def skew_allowance(beyond: Floats, lengths: Indices) -> Floats:
    """By how much `Excess.z` of about 3.5 understates stretches of these lengths. Where harm is
    rare, a bad stretch has a wide spread of its own. This is the first term of Edgeworth's series.
    """
    spread = float(np.mean(beyond**2)) ** 1.5
    skew = float(np.mean(beyond**3)) / spread if spread else 0.0
    found: Floats = (4 * skew / np.sqrt(lengths.clip(1))).clip(0, _MOST_ALLOWED)
    return found


def latest_stretches(ends: Indices, earliest: int) -> Indices:
    """A row of starts for each end, further and further back. An empty stretch stands for one that
    would be too short.
    """
    longest = max(int(ends.max(initial=0)) - earliest, FEWEST_THREADS)
    steps = np.arange(2 * np.log2(longest / FEWEST_THREADS) + 1)
    starts = (ends[:, None] - (FEWEST_THREADS * 2 ** (steps / 2)).astype(np.intp)).clip(earliest)
    return np.where(ends[:, None] - starts >= FEWEST_THREADS, starts, ends[:, None])


@dataclass(frozen=True)
class Usual:
    """What each entry could be expected to be, from those before it alone."""

    levels: Floats  # the ratio so far
    offsets: Floats  # by day and hour of the day, from the days before
    doubts: Floats  # likewise: by how much the error of an offset widens the variance
    days: Indices
    hours: Indices

    @classmethod
    def of(cls, times: Indices, values: Floats, sizes: Floats) -> "Usual":
        days, hours = times // DAY - times[0] // DAY, times // HOUR % 24

        def on_earlier_days(each: Floats | None) -> Floats:
            cells = np.bincount(days * 24 + hours, each, 24 * (days[-1] + 1)).reshape(-1, 24)
            return np.asarray(cells.cumsum(axis=0) - cells, np.float64)

        count, total, size = map(on_earlier_days, (None, values, sizes))
        trust = count / (count + _HALF_TRUSTED)
        overall = over(total.sum(axis=1), size.sum(axis=1))[:, None]
        seen = np.diff(count, axis=0, prepend=0).astype(bool).cumsum(axis=0).astype(np.float64)
        offsets = trust * (over(total, size) - overall)
        # Over whole days the offsets cancel, but today's so far would tilt the level.
        tilt = _running(offsets[days, hours] * sizes)[:-1]
        tilt -= tilt[np.searchsorted(days, days)]
        levels = over(_running(values)[:-1] - tilt, _running(sizes)[:-1])
        return cls(levels, offsets, over(trust**2, seen), days, hours)

    @property
    def expected(self) -> Floats:
        return self.levels + self.offsets[self.days, self.hours]

    def by_hour(self, entry: int) -> Floats:
        """For each hour of the day, as it stood at that entry."""
        found: Floats = self.levels[entry] + self.offsets[self.days[entry]]
        return found

    def doubt(self, entries: Indices) -> Floats:
        return self.doubts[self.days[entries], self.hours[entries]]


def rise_at(values: Floats, sizes: Floats, earliest: int, latest: int) -> int:
    """The entry between these two from which the values stand highest above the earlier ones."""
    total, size = _running(values), _running(sizes)
    z = over(total[-1] / size[-1] * size - total, np.sqrt(np.abs(size * (size[-1] - size))))
    return earliest + int(np.argmax(z[earliest : max(latest, earliest) + 1]))


def _running(values: Floats) -> Floats:
    return np.concatenate([[0.0], values.cumsum()])
