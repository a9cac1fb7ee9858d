"""When would an alert on a figure have fired and cleared? It needs no store.

A check replays the traffic that is stored. So it comes to the same answer whether the alert is
old or new, and whenever the scores arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pentad.board.series import Series, change_between
from pentad.board.worsening import LEAST_POINTS, is_worse, matters
from pentad.figures.figure import PERCENTILES
from pentad.stats.intervals import Floats, Indices
from pentad.stats.sequential import Excess, Usual, latest_stretches, rise_at, skew_allowance
from pentad.stats.shift import DAY, HOUR
from pentad.stats.unpaired import FEWEST_THREADS

LOOK_SECONDS = 60
# In standard errors. They allow for a look every minute, at stretches of every length.
_WORSE, _BEYOND_BOUND, _RECOVERED = 4.1, 3.2, 4.0
_SPOTLESS = 200  # runs, which clear a bound that nothing can be better than
_BEFORE = 1000  # the fewest earlier runs to compare with, where there are so many


@dataclass(frozen=True, kw_only=True)
class Episode:
    """In seconds since 1970. It keeps what was usual, so the bad level never becomes that."""

    since: int
    fired: int
    cleared: int | None = None
    recovered: int | None = None  # the start of the stretch that cleared it
    usual: Sequence[float]  # harm, for each hour of the day
    gap: float  # the harm beyond that, when it fired
    bar: float  # what a percentile's runs are held against
    first_day: int | None = None  # when traffic began, if that was under a day before


@dataclass(frozen=True)
class Watch:
    """A series in order of time, whose `better` is the side of the bound to be on."""

    series: Series
    bound: float | None = None
    window: int | None = None  # in seconds

    @classmethod
    def of(
        cls, series: Series, below: float | None, above: float | None, window: int | None
    ) -> "Watch":
        if below is not None or above is not None:
            series = replace(series, better="lower" if below is None else "higher")
        ordered = series.take(np.lexsort((series.pks, series.times)))
        return cls(ordered, above if below is None else below, window)

    def without(self, spans: Sequence[Sequence[int]]) -> "Watch":
        """Less past episodes, which would spoil what is usual. A short one in the first two days
        stays: it may be the daily rhythm, which would otherwise never be learnt.
        """
        times, kept = self.series.times, np.ones(len(self.series), bool)
        for since, until in spans:
            if until - since > DAY or (times[:1] < since - 2 * DAY).any():
                kept &= (times < since) | (times > until)
        return replace(self, series=self.series.take(kept))

    def replay(self, now: int, calm_from: int = 0, going: Episode | None = None) -> list[Episode]:
        """Those after `calm_from`, the one that is `going` first. Only the last can be open."""
        watch, found = self, []
        while episode := going or watch._next_episode(now, calm_from):
            found.append(episode := watch._in_hindsight(watch._followed(episode, now), now))
            if episode.cleared is None:
                break
            going, calm_from = None, episode.cleared
            watch = watch.without([(episode.since, episode.cleared)])
        return found

    def latest(self, now: int) -> Series:
        """The window, or else the last hour, lengthened to hold a hundred runs."""
        times = self.series.times
        start = int(np.searchsorted(times, now - (self.window or HOUR), side="right"))
        start = start if self.window else min(start, max(len(times) - 100, 0))
        return self.series.take(np.arange(start, len(times)))

    def sides(self, episode: Episode, calm_from: int = 0) -> tuple[Series, Series] | None:
        """Before the change and since, dated with all that is known. None unless it is bad."""
        times = self.series.times
        end = int(np.searchsorted(times, episode.cleared or np.inf, side="right"))
        start = int(np.searchsorted(times, episode.since))
        fired = int(np.searchsorted(times, episode.fired, side="right"))
        earliest = max(int(np.searchsorted(times, calm_from, side="right")), FEWEST_THREADS)
        if earliest <= fired - FEWEST_THREADS:
            harm, sizes = self._harm(episode.bar)[:end], self.series.sizes[:end]
            dated = self._split(rise_at(harm, sizes, earliest, fired - FEWEST_THREADS), end)
            # A bound can have been crossed all along, and then there is no change to date.
            if dated and (self.bound is None or _differ(*dated)):
                return dated
        return self._split(start, end)

    def _split(self, start: int, end: int) -> tuple[Series, Series] | None:
        series, times = self.series, self.series.times
        after = series.take(np.arange(start, end))
        if after.n_threads < FEWEST_THREADS or (value := after.value) is None:
            return None
        reach = times[start] - max(DAY, 2 * (times[end - 1] - times[start]))
        first = min(int(np.searchsorted(times, reach)), max(start - _BEFORE, 0))
        before = series.take(np.arange(first, start))
        if self.bound is not None:
            is_bad = value < self.bound if series.better == "higher" else value > self.bound
        else:
            change = change_between(before, after)
            is_bad = bool(change and is_worse(series, change) and matters(before, change))
        return (before, after) if is_bad else None

    def _harm(self, bar: float) -> Floats:
        series = self.series
        if series.method in PERCENTILES:
            beyond = series.values < bar if series.better == "higher" else series.values > bar
            return beyond.astype(np.float64)
        return series.harm()

    def _allowed(self, bound: float) -> float:
        """The bound, as harm."""
        if share := PERCENTILES.get(self.series.method):
            return share if self.series.better == "higher" else 1 - share
        return 1 - bound if self.series.better == "higher" else bound

    def _excess(self, harm: Floats, expected: Floats) -> Excess:
        """A stretch of like values has no spread of its own, so it is given the usual one."""
        series, sizes = self.series, self.series.sizes
        tame = harm.clip(*np.quantile(harm, [0.01, 0.99])) if series.method == "mean" else harm
        variance = np.square(tame - tame.sum() / sizes.sum() * sizes).sum() / sizes.sum()
        if self.bound is not None and series.method in ("rate", *PERCENTILES):
            variance = self._allowed(self.bound) * (1 - self._allowed(self.bound))
        return Excess(harm - expected * sizes, sizes, series.threads, float(variance))

    def _looks(self, since: int, now: int) -> tuple[Indices, Indices]:
        """The times of the looks that saw something new, and how many entries each saw."""
        times = self.series.times
        looks = np.unique(np.minimum(-(-times[times >= since] // LOOK_SECONDS) * LOOK_SECONDS, now))
        return looks, np.searchsorted(times, looks, side="right")

    def _next_episode(self, now: int, calm_from: int) -> Episode | None:
        series, times = self.series, self.series.times
        looks, ends = self._looks(calm_from + 1, now)
        if len(series) < FEWEST_THREADS or not len(looks) or not series.sizes.any():
            return None
        earliest = int(np.searchsorted(times, calm_from, side="right"))
        opened = np.searchsorted(times, looks - (self.window or now), side="right").clip(earliest)
        bar = float(self.bound or 0)
        if self.bound is None and series.method in PERCENTILES:
            bar = series.take(np.arange(len(series) // 2)).value or 0.0
        harm, usual = self._harm(bar), None
        if self.bound is None:
            usual = Usual.of(times, harm, series.sizes)
            excess = self._excess(harm, usual.expected)
            starts = latest_stretches(ends, max(earliest, FEWEST_THREADS))
            z = excess.z(starts, ends[:, None]) / np.sqrt(1 + usual.doubt(ends - 1))[:, None]
            z += skew_allowance(harm - usual.expected * series.sizes, ends[:, None] - starts)
            if series.method != "mean":  # to spare `_split` what it would turn down
                least = np.minimum(LEAST_POINTS, usual.levels[ends - 1])[:, None]
                z[excess.mean(starts, ends[:, None]) < least] = 0
        else:
            excess = self._excess(harm, np.full(len(series), self._allowed(self.bound)))
            starts = opened[:, None] if self.window else latest_stretches(ends, earliest)
            z = excess.z(starts, ends[:, None])
        is_clear = z.max(axis=1) >= (_WORSE if usual else _BEYOND_BOUND)
        for at in _thinned(np.flatnonzero(is_clear & (ends - opened >= FEWEST_THREADS))):
            start, end = starts[at, z[at].argmax()], ends[at]
            if self._split(start, end):
                by_hour = usual.by_hour(start).tolist() if usual else [self._allowed(bar)] * 24
                since, gap = int(times[start]), float(excess.mean(start, end))
                found = Episode(since=since, fired=int(looks[at]), usual=by_hour, gap=gap, bar=bar)
                if usual and since - times[0] < DAY:
                    return replace(found, first_day=int(times[0]))
                return found
        return None

    def _followed(self, episode: Episode, now: int) -> Episode:
        """It clears once the latest runs are surely on the right side of the bound. With none, they
        are surely over half of the way back, and about as good as before.
        """
        times = self.series.times
        looks, ends = self._looks(episode.fired - LOOK_SECONDS + 1, now)
        if not len(looks) or not self.series.sizes.any():
            return episode
        first, harm = np.searchsorted(times, [episode.since]), self._harm(episode.bar)
        excess = self._excess(harm, np.array(episode.usual)[times // HOUR % 24])
        starts, last = latest_stretches(ends, int(first[0])), ends[:, None]
        if self.bound is None:
            # The gap that fired it was picked for being large, so later runs may correct it.
            gap = excess.mean(first, starts).clip(episode.gap / 2, episode.gap)
            if self.series.unit in ("share", "score"):  # what is not worth a look is no gap
                gap = gap.clip(2 * min(LEAST_POINTS, float(np.mean(episode.usual))))
            z = -excess.z(starts, last, gap / 2)
            z[(excess.mean(starts, last) > gap / 4) | (excess.z(starts, last) > 1)] = 0
        else:
            z = -excess.z(starts, last)
            if not any(episode.usual):
                z[(last - starts >= _SPOTLESS) & (excess.mean(starts, last) == 0)] = _RECOVERED
        for at in _thinned(np.flatnonzero(z.max(axis=1) >= _RECOVERED)):
            start, end = starts[at, z[at].argmax()], ends[at]
            if self.series.take(np.arange(start, end)).n_threads >= FEWEST_THREADS:
                return replace(episode, cleared=int(looks[at]), recovered=int(times[start]))
        return episode

    def _in_hindsight(self, episode: Episode, now: int) -> Episode:
        """A fall on the first day was the daily rhythm, unless the hours before it fell too."""
        series, times, end = self.series, self.series.times, episode.cleared or now
        if end <= episode.since + DAY or episode.first_day not in times[:1]:
            return episode
        before = series.take(times < episode.since)
        at_those_hours = (times - times[0]) % DAY < episode.since - times[0]
        like = series.take(at_those_hours & (times > episode.since) & (times <= end))
        if like.n_threads < before.n_threads / 2 or _differ(before, like):
            return episode
        cleared = max(episode.since + DAY, episode.fired)
        return replace(episode, cleared=cleared, recovered=int(like.times[0]))


def _differ(before: Series, after: Series) -> bool:
    change = change_between(before, after)
    return bool(change and is_worse(after, change) and change.p_value < 0.001)


def _thinned(looks: Indices) -> list[int]:
    """Of very many, an even choice with the last: each costs a pass over the runs."""
    return sorted({*looks[:50].tolist(), *looks[:: -(len(looks) // 100 + 1)].tolist()})
