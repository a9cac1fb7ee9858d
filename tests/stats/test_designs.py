import numpy as np
import pytest

from benchmarks.designs import UNEQUAL, World, false_calls, found_as_advised
from pentad.stats.ranking import all_pairs


@pytest.mark.parametrize(("world", "tasks"), [(World(), 50), (World(0.9, **UNEQUAL), 50)])
def test_equal_designs_are_seldom_told_apart(world, tasks):
    assert false_calls(world, tasks, 300, np.random.default_rng(11)) <= 0.05


def test_the_advised_tasks_find_the_difference():
    assert 0.75 <= found_as_advised(World(), 30, 0.05, 200, np.random.default_rng(11)) <= 0.9


@pytest.mark.parametrize("tasks", [12, 1000])
def test_a_design_that_always_fails_is_beaten(tasks):
    pairs = all_pairs(np.array([np.ones(tasks), np.ones(tasks), np.zeros(tasks)]))
    assert [pairs.beating(design) for design in range(3)] == [[], [], [0, 1]]
    assert pairs.interval(1, 0)[0] < 0 and pairs.interval(2, 0)[1] < 0
