"""Did B differ from A, where they have no tasks in common?"""

import math

from pentad.stats.intervals import Interval, Z
from pentad.stats.paired import Change, normal_p

FEWEST_THREADS = 20  # on each side; with fewer, nothing is said


def unpaired_change(a: float, around_a: Interval, b: float, around_b: Interval) -> Change:
    """From each side's own 95% interval, by Newcombe's method, so that the difference inherits
    their allowance for threads, skew and rates near 0. The p-value agrees with the interval.
    """
    difference = 0.0 if math.isclose(a, b) else b - a
    down = math.hypot(b - around_b[0], around_a[1] - a)
    up = math.hypot(around_b[1] - b, a - around_a[0])
    to_zero = down if difference > 0 else up
    p_value = normal_p(Z * difference / to_zero) if to_zero else float(difference == 0)
    return Change(difference, (difference - down, difference + up), p_value, 0.0)
