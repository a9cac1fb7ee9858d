import numpy as np
import pytest

from pentad.stats.repeats import pass_at_k, pass_hat_k, repeats


def test_three_passes_in_four_attempts():
    assert pass_hat_k(4, 3, k=2) == 0.5
    assert pass_hat_k(4, 3, k=4) == 0
    assert pass_at_k(4, 3, k=2) == 1


@pytest.mark.parametrize("chance", [pass_at_k, pass_hat_k])
def test_more_draws_than_attempts_are_refused(chance):
    with pytest.raises(ValueError, match="from 1 to the number of attempts, 4"):
        chance(4, 3, k=5)


def test_tasks_with_too_few_attempts_are_left_out():
    found = repeats(np.array([4, 1, 2]), np.array([1, 1, 2]), k=2)
    assert list(map(list, found)) == [[0.5, 1], [0, 1]]
