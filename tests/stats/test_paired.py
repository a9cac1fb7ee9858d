import numpy as np
import pytest

from pentad.stats import paired

DRAWS = 200


def changes(draw, draws=DRAWS):
    random = np.random.default_rng(2)
    return [draw(random) for _ in range(draws)]


def alarms(found):
    return np.mean([change.p_value <= paired.ALPHA for change in found])


def test_few_tasks_give_the_exact_p_value():
    assert paired.sign_flip_p(np.ones(6)) == 2 / 64
    assert paired.sign_flip_p(np.array([1.0] * 7 + [-1.0] + [0.0] * 90)) == 18 / 256
    assert paired.sign_flip_p(np.zeros(50)) == 1


@pytest.mark.parametrize(("up", "down", "exact"), [(20, 10, 0.0987), (270, 230, 0.081)])
def test_many_tasks_come_near_the_binomial_p_value(up, down, exact):
    found = paired.sign_flip_p(np.array([1.0] * up + [-1.0] * down))
    assert found == pytest.approx(exact, abs=0.01)


def rates(random, tasks, a_attempts, b_attempts, scale=1.0):
    chance = random.beta(0.7, 0.5, tasks)
    return paired.bounded_change(
        random.binomial(a_attempts, chance).astype(float),
        np.full(tasks, float(a_attempts)),
        random.binomial(b_attempts, chance * scale).astype(float),
        np.full(tasks, float(b_attempts)),
    )


@pytest.mark.parametrize("shape", [(10, 4, 4), (30, 1, 1), (30, 4, 4), (30, 1, 4), (1000, 2, 2)])
def test_no_change_in_a_rate_seldom_raises_an_alarm(shape):
    found = alarms(changes(lambda random: rates(random, *shape)))
    print(f"rate alarms {shape}: {found:.3f}")
    assert found <= 0.08


def test_a_real_drop_is_found_and_its_interval_covers_and_agrees_with_the_test():
    found = changes(lambda random: rates(random, 40, 4, 4, scale=0.6))
    truth = -0.4 * 0.7 / 1.2
    assert alarms(found) >= 0.9
    assert np.mean([c.interval[0] <= truth <= c.interval[1] for c in found]) >= 0.92
    assert all(c.interval[1] < 0 for c in found if c.p_value < 0.03)


def test_unchanged_tasks_do_not_prove_that_nothing_changes():
    same = np.ones(20)
    change = paired.bounded_change(same, same, same, same)
    assert (change.difference, change.p_value) == (0, 1)
    assert change.interval == pytest.approx((-0.161, 0.161), abs=0.001)


def costs(random, tasks, attempts, scale):
    base = random.normal(0, 0.6, (tasks, 1))
    a, b = (np.exp(base + random.normal(0, 0.45, (tasks, attempts))) for _ in range(2))
    return a, b * scale


@pytest.mark.parametrize(("scale", "least", "most"), [(1, 0, 0.08), (2, 0.9, 1)])
def test_a_ratio_raises_an_alarm_only_when_it_changed(scale, least, most):
    def draw(random):
        a, b = costs(random, 30, 4, scale)
        a_wins, b_wins = random.binomial(4, random.beta(1.2, 0.8, 30), (2, 30)).astype(float)
        return paired.ratio_change(a.sum(axis=1), a_wins, b.sum(axis=1), b_wins)

    found = alarms(changes(draw))
    print(f"ratio alarms x{scale}: {found:.3f}")
    assert least <= found <= most


@pytest.mark.parametrize(
    ("tasks", "attempts", "scale", "least", "most"),
    [(10, 1, 1, 0, 0.08), (30, 2, 1, 0, 0.08), (30, 1, 3, 0.85, 1), (5000, 1, 1, 0, 0.08)],
)
def test_a_percentile_raises_an_alarm_only_when_it_changed(tasks, attempts, scale, least, most):
    def draw(random):
        a, b = costs(random, tasks, attempts, scale)
        numbers = np.repeat(np.arange(tasks), attempts)
        return paired.percentile_change(a.ravel(), numbers, b.ravel(), numbers, 0.95)

    found = alarms(changes(draw))
    print(f"p95 alarms {tasks}x{attempts} x{scale}: {found:.3f}")
    assert least <= found <= most


def test_many_tests_share_one_allowance_but_idle_ones_use_none_of_it():
    assert paired.beyond_chance([0.03] + [0.5] * 9, [0.0] * 10) == [False] * 10
    assert paired.beyond_chance([0.03] + [1.0] * 9, [0.03] + [1.0] * 9)[0]
    assert paired.beyond_chance([0.04, 0.01, 0.02], [0.0] * 3) == [True] * 3
