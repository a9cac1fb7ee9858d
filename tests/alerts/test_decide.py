from dataclasses import replace

import numpy as np
import pytest

from benchmarks.alerts import DAY, END, HOUR, fall, false_alarms, traffic
from pentad.alerts.decide import Watch


def episodes(series, below=None, above=None, window=None):
    return Watch.of(series, below, above, window).replay(END)


def test_a_daily_rhythm_is_no_news_but_a_fall_is():
    free, bound, bare, _ = np.mean([false_alarms(seed, rhythm=0.05) for seed in (1, 2)], axis=0)
    assert free == bound == 0 and bare > 50
    delay, is_one, _ = fall(1, rhythm=0.05)
    assert delay < 1000 and is_one


@pytest.mark.parametrize("seed", [10, 22])
def test_an_alarm_before_the_rhythm_is_known_ends_with_that_day(seed):
    first, *_ = episodes(traffic(seed, rhythm=0.05))
    assert first.fired < DAY < first.cleared < 2 * DAY


def test_a_real_fall_on_the_first_day_lasts():
    (found,) = episodes(traffic(7, fall=(DAY // 2, END), a_day=4000))
    assert found.fired < DAY and found.cleared is None


def test_a_bad_level_that_lasts_never_becomes_the_usual_one():
    series = traffic(3, fall=(3 * DAY, END), a_day=2000)
    (going,) = episodes(series)
    assert going.cleared is None and abs(going.since - 3 * DAY) < DAY / 2
    for left in (series.times > 5 * DAY, series.times < 0):
        assert Watch.of(series.take(left), None, None, None).replay(END, going=going) == [going]


@pytest.mark.parametrize("bound", [None, 0.8])
def test_one_long_thread_is_one_piece_of_evidence(bound):
    series = Watch.of(traffic(4, a_day=200), None, None, None).series
    last = np.arange(len(series)) >= len(series) - 300
    failing = replace(series, values=np.where(last, 0.0, series.values))
    assert len(episodes(failing, bound)) == 1
    assert episodes(replace(failing, threads=np.where(last, 10**4, series.threads)), bound) == []


@pytest.mark.parametrize("method", ["mean", "median", "p95"])
@pytest.mark.parametrize("has_bound", [False, True])
def test_an_amount_that_triples_for_two_days_fires_and_clears_and_one_huge_value_does_not(
    method, has_bound
):
    series = replace(traffic(5, a_day=1000), method=method, unit="ms", better="lower")
    values = np.random.default_rng(5).lognormal(7, 0.5, len(series))
    above = 1.7 * replace(series, values=values).sample.value if has_bound else None
    values[np.argsort(series.times)[-2000]] = 1e7
    assert not [
        e for e in episodes(replace(series, values=values), above=above) if e.fired > 8 * DAY
    ]
    slow = np.digitize(series.times, [8 * DAY, 10 * DAY]) == 1
    found = episodes(replace(series, values=values * (1 + 2 * slow)), above=above)[-1]
    assert 8 * DAY < found.fired < 8 * DAY + 6 * HOUR and 10 * DAY < found.cleared < 11 * DAY


def test_a_bound_of_zero_can_clear():
    series = replace(traffic(6, a_day=1000), better="lower")
    (found,) = episodes(replace(series, values=(series.times // DAY == 9) * 1.0), above=0.0)
    assert 10 * DAY < found.cleared < 11 * DAY
