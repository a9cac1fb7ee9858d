"""Which of several designs fall short of another? A row for each design, a column for each task."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from pentad.stats.intervals import Floats, Interval, Z

_LEVEL = 0.04  # so that false calls stay under 5% where the approximation is rough
_DRAWS = 2000
_FLIPPED_UP_TO = 400  # tasks; beyond, the flipped sums are as good as normal
# A design that seldom fails may show no failure at all, which understates its spread. So every
# pair gets one imagined task on which one of them always passes and the other never.
_IMAGINED = 1.0


@dataclass(frozen=True)
class Pairs:
    """Every pair is tested, because which design leads is itself a matter of chance."""

    means: Floats
    errors: Floats  # of the difference of each two means, were they equal
    critical: float
    n_tasks: int

    def beating(self, design: int) -> list[int]:
        leads = self.means - self.means[design]
        return [int(at) for at in np.flatnonzero(leads > self.critical * self.errors[design])]

    def interval(self, design: int, other: int) -> Interval:
        """For `design` less `other`. The intervals of all pairs hold together."""
        difference = float(self.means[design] - self.means[other])
        reach = self.critical * float(self.errors[design, other])
        if abs(difference) <= reach:  # tasks that did not differ are no proof that none would
            reach = max(reach, self.critical**2 / (self.n_tasks + self.critical**2))
        return max(difference - reach, -1.0), min(difference + reach, 1.0)


def all_pairs(scores: Floats) -> Pairs:
    """Scores are from 0 to 1. The critical value is what the largest standardised difference stays
    under when the signs of whole tasks are flipped, which keeps each design's own spread.
    """
    designs, tasks = scores.shape
    centred = scores - scores.mean(axis=0)
    products = centred @ centred.T
    squares = (np.diag(products)[:, None] + np.diag(products) - 2 * products).clip(0)
    draw = np.random.default_rng(0)
    if tasks <= _FLIPPED_UP_TO:
        sums = (2.0 * draw.integers(2, size=(_DRAWS, tasks), dtype=np.int8) - 1) @ centred.T
    else:
        variances, axes = np.linalg.eigh(products)
        sums = draw.standard_normal((_DRAWS, designs)) @ (axes * np.sqrt(variances.clip(0))).T
    one, other = np.triu_indices(designs, 1)
    flipped = np.abs(sums[:, one] - sums[:, other]) / np.sqrt(squares[one, other].clip(1e-9))
    critical = max(Z, float(np.quantile(flipped.max(axis=1), 1 - _LEVEL, method="higher")))
    means = scores.mean(axis=1)
    scatter = squares - tasks * np.square(means[:, None] - means)
    errors = np.sqrt(np.maximum(squares, scatter * _understated(scores)) + _IMAGINED) / tasks
    return Pairs(means, errors, critical, tasks)


def _understated(scores: Floats) -> Floats:
    """By pair: how much larger the two variances would be at a common mean. A design that was
    lucky near 100% shows too little spread, which matters where the other is much steadier.
    """
    means, tasks = scores.mean(axis=1), scores.shape[1]
    widest = means * (1 - means)
    # 1 where a task is passed or failed outright, and less where attempts even it out.
    dispersion = (scores.var(axis=1) * tasks + _IMAGINED / 2) / (widest * tasks + _IMAGINED / 2)
    both = dispersion[:, None] + dispersion
    common = (means[:, None] * dispersion + means * dispersion[:, None]) / both
    seen = (dispersion * widest)[:, None] + dispersion * widest + _IMAGINED / tasks
    ratios: Floats = (both * common * (1 - common) + _IMAGINED / tasks) / seen
    return ratios.clip(1)


@cache
def critical_at_length(designs: int) -> float:
    """Where the critical value ends up with many tasks: Tukey's, for designs of equal spread."""
    drawn = np.random.default_rng(0).standard_normal((10 * _DRAWS, designs))
    return max(Z, float(np.quantile(np.ptp(drawn, axis=1), 1 - _LEVEL)) / math.sqrt(2))
