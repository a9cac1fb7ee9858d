import numpy as np
import pytest

from pentad.stats.correction import Confusion, corrected_rate, rogan_gladen


def judged(random, items, rate):
    """By a judge with TPR 0.9 and TNR 0.6."""
    good = random.random(items) < rate
    return good, random.random(items) < np.where(good, 0.9, 0.4)


def confusion(good, passed):
    return Confusion(
        true_passes=int((good & passed).sum()),
        false_passes=int((~good & passed).sum()),
        true_fails=int((~good & ~passed).sum()),
        false_fails=int((good & ~passed).sum()),
    )


@pytest.mark.parametrize("correct", [corrected_rate, rogan_gladen])
def test_the_corrected_interval_covers_the_rate_that_the_judge_overstates(correct):
    random = np.random.default_rng(3)
    found = []
    for _ in range(200):
        good, passed = judged(random, 1000, 0.6)
        own = correct is corrected_rate
        labels = (
            confusion(good[:100], passed[:100]) if own else confusion(*judged(random, 200, 0.3))
        )
        found.append(correct(int(passed.sum()), int((~passed).sum()), labels))
    covered = np.mean([one.low <= 0.6 <= one.high for one in found])
    print(f"{correct.__name__}: {covered:.3f}")
    assert 0.91 <= covered <= 0.99
    assert np.mean([one.value for one in found]) == pytest.approx(0.6, abs=0.02)


def test_both_corrections_give_the_worked_value():
    labels = Confusion(true_passes=54, false_passes=16, true_fails=24, false_fails=6)
    assert corrected_rate(700, 300, labels).value == pytest.approx(0.6)
    assert rogan_gladen(700, 300, labels).value == pytest.approx(0.6)


def test_nothing_is_corrected_without_the_labels_or_the_skill_for_it():
    only_passes = Confusion(true_passes=9, false_passes=1, true_fails=0, false_fails=0)
    assert corrected_rate(70, 30, only_passes) is None
    guessing = Confusion(true_passes=11, false_passes=10, true_fails=10, false_fails=9)
    assert rogan_gladen(70, 30, guessing) is None
