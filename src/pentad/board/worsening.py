"""When did a series get worse? It needs no store."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from pentad.board.explain import Explanation
from pentad.board.series import Measure, Series, change_between
from pentad.stats.intervals import Floats
from pentad.stats.paired import ALPHA, Change
from pentad.stats.shift import Buckets, Shift, Sums, best_split, find_shift
from pentad.stats.unpaired import FEWEST_THREADS

# Enough traffic shows any difference beyond chance, so one must also be worth a look.
LEAST_POINTS = 0.01  # of a share or a score, unless what goes wrong has doubled
_LEAST_GROWTH = 0.1  # of an amount
_LEAST_MS = 100
_MOVE_TOGETHER = 0.7  # the correlation, run by run, from which two figures tell one story
_SAME = 0.99  # and from which a metric only restates a figure
# The bounds on chance under which a slice may yet settle the matter. To look costs time, and much
# traffic shows a slice's fall in the whole.
_SUSPECT, _SUSPECT_IN_MUCH, _MUCH = 5.0, 0.1, 6000
SETTLED = 0.9  # of the earlier runs; the last may be of the change, whose time is an estimate
_AS_CLEAR = 300  # times the p-value; roughly a 99% interval for the date
_OVER = 0.001  # a p-value; the end was chosen for looking like a recovery


@dataclass(frozen=True)
class Worsening:
    before: Series
    after: Series
    since: int  # in seconds since 1970
    until: int | None  # None while it lasts
    change: Change
    p_value: float  # allowing for every time and every series that was tried
    explained_by: Sequence[Explanation] = ()
    also: list[str] = field(default_factory=list)  # later figures that fell with it


def can_worsen(measure: Measure) -> bool:
    return bool(measure.better and not measure.is_sum and len(measure) >= 2 * FEWEST_THREADS)


def suspect_shifts(sums: Sums, n: int) -> Iterator[Shift]:
    """The clearest stretch of a series of `n` entries, and then the clearest that still lasts."""
    for lasting in (False, True):
        shift = find_shift(sums, lasting=lasting)
        if shift is None or shift.chance(shift.z) >= _suspect(n):
            return
        yield shift
        if shift.end == len(sums.counts):
            return


def _suspect(n: int) -> float:
    return _SUSPECT if n < _MUCH else _SUSPECT_IN_MUCH


def find_worsenings(
    every: Sequence[Series],
    explain: Callable[[Series, Series], Sequence[Explanation]] = lambda before, after: (),
    cleared: int = 0,
) -> list[Worsening]:
    """Sums by bucket pick a stretch for each series, and a test by threads must then agree. A fall
    in one slice is faint in the whole, so the evidence for its explanation counts too.

    `explain` is called only for such a stretch, so that steady traffic costs little. `cleared` is
    how many more series were tried, and showed none.
    """
    varying = [s for s in every if can_worsen(s) and s.sizes.any() and np.ptp(s.values) > 0]
    tried = len(varying) + cleared
    found: list[Worsening] = []
    shared: list[Buckets] = []
    for series in varying:
        buckets = next((b for b in shared if np.array_equal(b.times, series.times)), None)
        if buckets is None:
            shared.append(buckets := Buckets(series.times))
        sums, worse = buckets.sums(series.harm(), series.sizes), None
        for shift in suspect_shifts(sums, len(series)):
            is_clear = shift.chance(shift.z) * tried <= ALPHA
            if is_clear and (told := next((w for w in found if _echoes(series, w)), None)):
                told.also.append(series.name)
                break
            if may_matter(series, sums, shift) and (worse := _placed(series, buckets, shift)):
                break
        if worse is None or worse.p_value >= _suspect(len(series)):
            continue
        before = worse.before
        why = explain(before.take(before.times <= np.quantile(before.times, SETTLED)), worse.after)
        if why and why[0].kind == "mix" and (earlier := _dated_from(series, worse, why[0])):
            worse, why = earlier, explain(earlier.before, earlier.after)
        p_value = _together(worse.p_value, why) * tried
        if p_value <= ALPHA:
            found.append(replace(worse, p_value=p_value, explained_by=why))
    return found


def _dated_from(series: Series, worse: Worsening, cause: Explanation) -> Worsening | None:
    """Dated too late, a new value looks like an old one that grew. Its arrival is the better date,
    if the change is about as clear from there.
    """
    if cause.first_seen is None:
        return None
    since = int(datetime.fromisoformat(cause.first_seen).timestamp())
    before = series.take(series.times < since)
    after = series.take((series.times >= since) & (series.times < (worse.until or np.inf)))
    change = change_between(before, after)
    if change is None or not is_worse(series, change) or not matters(before, change):
        return None
    if not 0 < change.p_value <= _AS_CLEAR * worse.change.p_value:
        return None
    return replace(worse, before=before, after=after, since=since, change=change)


def _echoes(series: Series, worse: Worsening) -> bool:
    other = worse.after
    if series.is_metric and other.is_metric:
        return False
    order = np.argsort(series.pks, kind="stable")  # scores come in any order
    places = order[np.searchsorted(series.pks[order], other.pks).clip(max=len(series) - 1)]
    both = series.pks[places] == other.pks
    if 2 * both.sum() < len(other):
        return False
    mine, theirs, least = series.harm(), other.harm(), _MOVE_TOGETHER
    if series.is_metric or other.is_metric:  # a score is its run's own rate
        mine, theirs, least = mine / series.sizes.clip(1), theirs / other.sizes.clip(1), _SAME
    mine, theirs = (harm - harm.mean() for harm in (mine[places[both]], theirs[both]))
    return bool(mine @ theirs > least * np.sqrt((mine @ mine) * (theirs @ theirs)))


def _together(p_value: float, why: Sequence[Explanation]) -> float:
    """A gap between slices is independent of the change in their sum, so Fisher's rule joins the
    two. That test gets a third of the allowance.
    """
    gap = next((each.p_value for each in why if each.p_value is not None), 1.0)
    product = max(min(p_value, 1) * gap, 1e-300)
    return min(1.5 * p_value, 3 * product * (1 - math.log(product)))


def may_matter(series: Measure, sums: Sums, shift: Shift) -> bool:
    was, now = (
        float(sums.totals[part].sum() / sums.sizes[part].sum())
        for part in (slice(shift.first), slice(shift.first, shift.end))
    )
    is_amount = series.method == "mean"
    return now - was >= (_LEAST_GROWTH * was if is_amount else min(LEAST_POINTS, was)) / 2


def dated(buckets: Buckets, harm: Floats, sizes: Floats, shift: Shift) -> tuple[int, int | None]:
    """When a stretch began, and when it ended if it has, to the entry."""
    times, starts = buckets.times, buckets.starts.tolist()

    def around(bucket: int) -> tuple[int, int]:
        return starts[max(bucket - 2, 0)], starts[min(bucket + 2, len(starts) - 1)]

    kept = buckets.numbers < shift.end
    since = best_split(times[kept], harm[kept], sizes[kept], *around(shift.first))
    if shift.end == len(starts):
        return since, None
    rest = times >= since
    return since, best_split(times[rest], -harm[rest], sizes[rest], *around(shift.end))


def _placed(series: Series, buckets: Buckets, shift: Shift) -> Worsening | None:
    """None unless it is worth a look, and unless its end, if it has one, is a clear recovery."""
    times = series.times
    since, until = dated(buckets, series.harm(), series.sizes, shift)
    before = series.take(times < since)
    after = series.take((times >= since) & (times < (until or np.inf)))
    change = change_between(before, after)
    if change is None or not is_worse(series, change) or not matters(before, change):
        return None
    if until is not None:
        back = change_between(after, series.take(times >= until))
        if back is None or back.p_value > _OVER or back.difference / change.difference > -0.75:
            return None
    p_value = max(shift.chance(shift.z), shift.tries * change.p_value / 2)
    return Worsening(before, after, since, until, change, p_value)


def is_worse(series: Measure, change: Change) -> bool:
    return change.difference < 0 if series.better == "higher" else change.difference > 0


def matters(before: Measure, change: Change) -> bool:
    size, was = abs(change.difference), before.value or 0.0
    if before.unit in ("share", "score"):
        return size >= min(LEAST_POINTS, 1 - was if before.better == "higher" else was)
    return size >= max(_LEAST_GROWTH * was, _LEAST_MS if before.unit == "ms" else 0)
