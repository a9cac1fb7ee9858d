"""What several attempts at each task say: pass@k and pass^k."""

from math import comb

import numpy as np

from pentad.stats.intervals import Floats, Indices


def pass_hat_k(attempts: int, successes: int, k: int) -> float:
    """The chance that k of the attempts, drawn without replacement, all succeeded."""
    if not 1 <= k <= attempts:
        raise ValueError(f"k must be from 1 to the number of attempts, {attempts}, not {k}.")
    return comb(successes, k) / comb(attempts, k)


def pass_at_k(attempts: int, successes: int, k: int) -> float:
    """The chance that at least one of them did."""
    return 1 - pass_hat_k(attempts, attempts - successes, k)


def repeats(attempts: Indices, successes: Indices, k: int) -> tuple[Floats, Floats]:
    """pass@k and pass^k of each task that has k attempts or more."""
    enough = attempts >= k
    base = int(attempts.max()) + 1
    kinds, kind_of = np.unique(attempts[enough] * base + successes[enough], return_inverse=True)
    counts = [divmod(int(kind), base) for kind in kinds]
    return (
        np.array([pass_at_k(*count, k) for count in counts])[kind_of],
        np.array([pass_hat_k(*count, k) for count in counts])[kind_of],
    )
