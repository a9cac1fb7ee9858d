"""When did a series get worse? It needs no store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pentad.board.series import Series, change_between
from pentad.stats.paired import ALPHA, Change
from pentad.stats.shift import Buckets, Shift, best_split, find_shift
from pentad.stats.unpaired import FEWEST_THREADS

# Enough traffic shows any difference beyond chance, so one must also be worth a look.
_LEAST_POINTS = 0.01  # of a share or a score, unless what goes wrong has doubled
_LEAST_GROWTH = 0.1  # of an amount
_LEAST_MS = 100


@dataclass(frozen=True)
class Worsening:
    before: Series
    after: Series
    since: int  # in seconds since 1970
    until: int | None  # None while it lasts
    change: Change
    p_value: float  # allowing for every time and every series that was tried


def can_worsen(series: Series) -> bool:
    is_enough = len(series) >= 2 * FEWEST_THREADS and series.sizes.any()
    return bool(series.better and not series.is_sum and is_enough)


def find_worsenings(
    every: Sequence[Series], with_threads: Callable[[Series], Series] = lambda series: series
) -> list[Worsening]:
    """Sums by bucket pick a stretch for each series, and a test by threads must then agree.
    `with_threads` is asked only for that, so that steady traffic never loads them.
    """
    varying = [(s, s.harm()) for s in every if can_worsen(s) and np.ptp(s.values) > 0]
    allowed, found = ALPHA / max(len(varying), 1), []
    shared: list[Buckets] = []
    for series, harm in varying:
        buckets = next((b for b in shared if np.array_equal(b.times, series.times)), None)
        if buckets is None:
            shared.append(buckets := Buckets(series.times))
        shift = find_shift(buckets.sums(harm, series.sizes))
        if shift is None or shift.chance(shift.z) > allowed:
            continue
        worse = _confirmed(with_threads(series), buckets, shift)
        if worse and worse.p_value <= allowed:
            found.append(replace(worse, p_value=worse.p_value * len(varying)))
    return found


def _confirmed(series: Series, buckets: Buckets, shift: Shift) -> Worsening | None:
    times, harm, starts = series.times, series.harm(), buckets.starts.tolist()

    def around(bucket: int) -> tuple[int, int]:
        return starts[bucket - 1], starts[min(bucket + 1, len(starts) - 1)]

    kept = buckets.numbers < shift.end
    since = best_split(times[kept], harm[kept], series.sizes[kept], *around(shift.first))
    until = None
    if shift.end < len(starts):
        rest = times >= since
        until = best_split(times[rest], -harm[rest], series.sizes[rest], *around(shift.end))
        back = change_between(series.take(rest & (times < until)), series.take(times >= until))
        if back is None or back.p_value > ALPHA or _is_worse(series, back):
            until = None  # nothing shows that it is over
    before = series.take(times < since)
    after = series.take((times >= since) & (times < (until or np.inf)))
    change = change_between(before, after)
    if change is None or not _is_worse(series, change) or not _matters(before, change):
        return None
    p_value = max(shift.chance(shift.z), shift.tries * change.p_value / 2)
    return Worsening(before, after, since, until, change, p_value)


def _is_worse(series: Series, change: Change) -> bool:
    return change.difference < 0 if series.better == "higher" else change.difference > 0


def _matters(before: Series, change: Change) -> bool:
    size, was = abs(change.difference), before.sample.value or 0.0
    if before.unit in ("share", "score"):
        return size >= min(_LEAST_POINTS, 1 - was if before.better == "higher" else was)
    return size >= max(_LEAST_GROWTH * was, _LEAST_MS if before.unit == "ms" else 0)
