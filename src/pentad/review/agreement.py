"""How well two people agree, beside how well a judge agrees with them on the same items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pentad.board.labelled import ItemKey, Label
from pentad.board.sample import Estimate
from pentad.store.review.labels import Judged

_DRAWS = 4000
_PRIOR = np.array([0.5, 0.5, 0.5])  # for each kind of item, under either verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    n: int  # items that two people labelled
    people: Estimate  # the share on which the two agree
    judge: Estimate  # the share of their labels that the judge agrees with
    people_kappa: Estimate  # the same beyond chance; unknown where all that was said is alike
    judge_kappa: Estimate
    disputed: list[str]  # ids of runs, or of threads
    of_threads: bool


def agreement(judged: Sequence[Judged], labels: Mapping[ItemKey, Label]) -> Agreement | None:
    """Only an item's first two labels count: a third is asked for because those two differ."""
    voices = ((each, labels[each.item].voices) for each in judged if each.item in labels)
    pairs = [(each, sum(list(said.values())[:2])) for each, said in voices if len(said) > 1]
    if not pairs:
        return None
    counts = np.zeros((2, 3))  # by the verdict, and by how many of the two said "pass"
    for each, passes in pairs:
        counts[int(each.passed), passes] += 1
    draws = np.random.default_rng(0).dirichlet((counts + _PRIOR).ravel(), _DRAWS)
    found = {}
    spreads = _figures(draws.reshape(-1, 2, 3))
    for name, (value,) in _figures(counts[None] / len(pairs)).items():
        low, high = np.quantile(spreads[name], [0.025, 0.975])
        ends = float(min(low, value)), float(max(high, value))
        found[name] = (
            Estimate(float(value), *ends, len(pairs)) if np.isfinite(value) else Estimate()
        )
    disputed = (str(each.run_id or each.thread_id) for each, passes in pairs if passes == 1)
    ids, of_threads = list(dict.fromkeys(disputed)), pairs[0][0].run_id is None
    return Agreement(n=len(pairs), disputed=ids, of_threads=of_threads, **found)


def _figures(shares: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """Who labels an item varies, so chance is reckoned from everyone's labels together."""
    passing = np.array([0, 0.5, 1])
    people = 1 - shares[:, :, 1].sum(axis=1)
    judge = shares[:, 1] @ passing + shares[:, 0] @ (1 - passing)
    theirs, its = shares.sum(axis=1) @ passing, shares[:, 1].sum(axis=1)
    return {
        "people": people,
        "judge": judge,
        "people_kappa": _kappa(people, theirs, theirs),
        "judge_kappa": _kappa(judge, theirs, its),
    }


def _kappa(
    agreed: NDArray[np.float64], one: NDArray[np.float64], other: NDArray[np.float64]
) -> NDArray[np.float64]:
    by_chance = one * (1 - other) + other * (1 - one)  # that they would differ
    return 1 - (1 - agreed) / np.where(by_chance > 1e-12, by_chance, np.nan)
