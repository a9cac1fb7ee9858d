"""Seeded simulations: an interval must hold the true value in about 95 draws of 100."""

import itertools

import numpy as np
import pytest

from pentad.stats import intervals

DRAWS = 400


def by_task(interval):
    return lambda totals, sizes: interval(intervals.Spread.of(totals, sizes))


rate_interval, score_interval, ratio_interval = map(
    by_task, (intervals.rate_interval, intervals.score_interval, intervals.ratio_interval)
)


def coverage(draw, truth, draws=DRAWS):
    random = np.random.default_rng(1)
    return np.mean([low <= truth <= high for low, high in (draw(random) for _ in range(draws))])


def full(tasks, size):
    return np.full(tasks, float(size))


@pytest.mark.parametrize(("degrees", "t"), [(1, 12.706), (6, 2.447), (29, 2.045), (999, 1.962)])
def test_t_agrees_with_the_published_table(degrees, t):
    assert intervals.t_critical(degrees) == pytest.approx(t, abs=0.001)


def test_one_attempt_per_task_gives_wilsons_own_interval():
    hits = np.array([1.0] * 8 + [0.0] * 2)
    assert rate_interval(hits, full(10, 1)) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_attempts_that_always_agree_add_no_certainty():
    hits = np.array([1.0] * 8 + [0.0] * 2)
    repeated = rate_interval(hits * 50, full(10, 50))
    assert repeated == pytest.approx(rate_interval(hits, full(10, 1)))


def test_rates_cover_when_tasks_differ_in_difficulty():
    covered = []
    for tasks, attempts, rate in itertools.product((5, 30, 100), (1, 4, 8), (0.42, 0.8, 0.97)):

        def draw(random, tasks=tasks, attempts=attempts, rate=rate):
            hits = random.binomial(attempts, random.beta(rate, 1 - rate, tasks))
            return rate_interval(hits.astype(float), full(tasks, attempts))

        covered.append(coverage(draw, rate))
    print(f"rates: mean {np.mean(covered):.3f}, worst {min(covered):.3f}")
    assert 0.94 <= np.mean(covered) <= 0.98
    assert min(covered) >= 0.85


@pytest.mark.parametrize("tasks", [5, 30, 100])
@pytest.mark.parametrize(("a", "b"), [(0.3, 0.3), (2, 0.2), (8, 2)])
def test_scores_cover(tasks, a, b):
    def draw(random):
        return score_interval(random.beta(a, b, tasks), full(tasks, 1))

    found = coverage(draw, a / (a + b))
    print(f"scores {tasks} {a} {b}: {found:.3f}")
    assert found >= 0.92


def test_scores_that_agree_give_a_narrower_interval_than_a_rate_but_not_a_point():
    low, high = score_interval(full(30, 0.8), full(30, 1))
    rate_low, rate_high = intervals.wilson(0.8, 30)
    assert rate_low < low < 0.78 and 0.82 < high < rate_high


def skewed(random, tasks, attempts):
    """Log-normal, with a sigma of 0.75 of which most is the task's."""
    return np.exp(random.normal(0, 0.6, (tasks, 1)) + random.normal(0, 0.45, (tasks, attempts)))


@pytest.mark.parametrize("tasks", [10, 30, 100])
def test_skewed_means_and_ratios_cover(tasks):
    mean = np.exp(0.75**2 / 2)

    def of_mean(random):
        return ratio_interval(skewed(random, tasks, 4).sum(axis=1), full(tasks, 4))

    def per_success(random):
        successes = random.binomial(4, random.beta(1.2, 0.8, tasks)).astype(float)
        return ratio_interval(skewed(random, tasks, 4).sum(axis=1), successes)

    found = coverage(of_mean, mean), coverage(per_success, mean / 0.6)
    print(f"means {tasks}: {found}")
    assert min(found) >= 0.90 and max(found) <= 0.98


@pytest.mark.parametrize(("tasks", "attempts"), [(10, 1), (30, 1), (30, 4), (100, 4), (500, 1)])
@pytest.mark.parametrize(("share", "z"), [(0.5, 0), (0.95, 1.644854)])
def test_percentiles_cover(tasks, attempts, share, z):
    def draw(random):
        values = skewed(random, tasks, attempts).ravel()
        return intervals.percentile_interval(values, np.repeat(np.arange(tasks), attempts), share)

    found = coverage(draw, np.exp(0.75 * z))
    print(f"percentile {share} {tasks}x{attempts}: {found:.3f}")
    assert found >= 0.90


def test_a_single_task_never_gives_a_point():
    four = np.array([4.0])
    assert rate_interval(four, four) == pytest.approx((0.2065, 1), abs=1e-4)
    low, high = score_interval(np.array([2.0]), four)
    assert high - low > 0.8
    assert ratio_interval(np.array([900.0]), four) is None
    assert intervals.percentile_interval(np.array([1.0, 2.0]), np.array([0, 0]), 0.95) is None
