"""Alerts on simulated traffic, by the function that a check calls, with its look every minute, on
arrays with no store. There are 10,000 scored traces a day, nearly six times as many at the busiest
hour as at the quietest, in threads of two on average whose traces tend to pass or fail together.
The pass rate is 90%, and with a rhythm it swings by 5 points each way over the day. A trial is the
15 days that a check reads, and false alarms are counted in its last 7, with any older one that is
still open. A fall takes 10 points off, for a day from a random time on day 13, and delays count
from then. The bare threshold fires when an hour's pass rate goes under 85%, looked at every minute,
and at most once an hour. Each row is 100 trials, which for false alarms is 23 months, from seeds
that played no part in choosing the method.
"""

import os
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Measurement, main
from pentad.alerts.decide import LOOK_SECONDS, Watch
from pentad.board.series import Series

HOUR, DAY, DAYS = 3600, 86400, 15
END = DAYS * DAY
TRIALS = 100
FIRST_SEED = int(os.environ.get("FIRST_SEED", "300000"))  # to try a change of method, use lower


def traffic(seed, rhythm=0.0, drift=0.0, fall=(END, END), a_day=10_000, rate=0.9):
    draw, n = np.random.default_rng(seed), a_day * DAYS
    threads = np.sort(draw.integers(n * 5 // 8, size=n))
    hours = 1 + 0.7 * np.sin(np.arange(DAYS * 24) * 2 * np.pi / 24)
    starts = HOUR * (draw.choice(len(hours), n, p=hours / hours.sum()) + draw.random(n))
    times = (starts[threads] + draw.integers(600, size=n)).astype(np.intp).clip(1, END - 1)
    chance = rate + rhythm * np.sin((times / DAY + draw.random()) * 2 * np.pi)
    chance += draw.normal(0, drift, DAYS)[times // DAY] - 0.1 * (np.digitize(times, fall) == 1)
    luck = np.where(draw.random(n) < 0.5, draw.random(n)[threads], draw.random(n))
    about = {"name": "rate", "is_metric": False, "axis": "outcome", "unit": "share"}
    about |= {"better": "higher", "method": "rate", "pks": np.arange(n), "sizes": np.ones(n)}
    return Series(values=(luck < chance) * 1.0, times=times, threads=threads, **about)


def bare_threshold(series):
    looks, passed = np.arange(0, END, LOOK_SECONDS), np.cumsum([0, *series.values.tolist()])
    start, end = (np.searchsorted(series.times, at, side="right") for at in (looks - HOUR, looks))
    is_under, fired = passed[end] - passed[start] < 0.85 * (end - start), [-HOUR]
    for time in looks[1:][is_under[1:] & ~is_under[:-1]]:
        fired += [time] if time - fired[-1] >= HOUR else []
    return np.array(fired[1:])


def false_alarms(seed, **kind):
    """A month, with no bound, with one, and of the bare threshold. Then in the first two days."""
    series = traffic(seed, **kind)
    free, bound = Watch.of(series, None, None, None), Watch.of(series, 0.85, None, HOUR)
    # What is still open is told by the last check, however long ago it began.
    fired = [
        np.array([each.fired if each.cleared else END for each in watch.replay(END)])
        for watch in (free, bound)
    ]
    fired.append(bare_threshold(free.series))
    return [*((times >= 8 * DAY).sum() * 30 / 7 for times in fired), (fired[0] < 2 * DAY).sum()]


def fall(seed, **kind):
    """It lasts a day. The delay, whether it was told as one episode, and the delay to clear."""
    start = int((12 + np.random.default_rng([seed, 1]).random()) * DAY)
    watch = Watch.of(traffic(seed, fall=(start, start + DAY), **kind), None, None, None)
    found = [each for each in watch.replay(END) if start <= each.fired < start + DAY]
    if not found:
        return np.inf, False, np.inf

    def traces(since, until):
        return np.diff(np.searchsorted(watch.series.times, [since, until]))[0]

    cleared = found[-1].cleared or np.inf
    is_one = len(found) == 1 and start + DAY < cleared < np.inf
    return traces(start, found[0].fired), is_one, traces(start + DAY, cleared)


def measure(scale: float) -> Iterator[Measurement]:
    seeds = range(FIRST_SEED, FIRST_SEED + round(TRIALS * scale))
    even = (Watch.of(traffic(seed, rate=0.5), None, None, None).replay(END) for seed in seeds)
    alarms = [sum(each.fired >= 8 * DAY or not each.cleared for each in some) for some in even]
    name = "Alarms a month, a steady pass rate of 50%: no bound"
    yield Measurement(name, np.mean(alarms) * 30 / 7, at_most=1)
    for name, kind in {
        "steady quality": {},
        "a rhythm in quality": {"rhythm": 0.05},
        "days that differ by 2 points (SD)": {"drift": 0.02},
    }.items():
        free, bound, bare, early = np.mean([false_alarms(seed, **kind) for seed in seeds], axis=0)
        most = None if "drift" in kind else 1
        yield Measurement(f"Alarms a month, {name}: no bound", free, at_most=most)
        yield Measurement(
            f"Alarms a month, {name}: `--below 0.85 --window 1h`", bound, "", None, most
        )
        yield Measurement(f"Alarms a month, {name}: the bare threshold", bare)
        if "drift" in kind:
            continue
        yield Measurement(f"Alarms in the first two days of traffic, {name}: no bound", early)
        delay, is_one, to_clear = np.array([fall(seed, **kind) for seed in seeds]).T
        yield Measurement(f"Median delay, {name}", np.median(delay), "traces", at_most=400)
        yield Measurement(
            f"A day's fall fires once and clears once, {name}", 100 * is_one.mean(), "%"
        )
        yield Measurement(f"Median delay to clear, {name}", np.median(to_clear), "traces")


if __name__ == "__main__":
    main(measure)
