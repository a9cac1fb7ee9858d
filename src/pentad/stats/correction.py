"""The rate that a judge would report if it made no mistakes, from labels of some of its work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pentad.stats.intervals import Floats

_DRAWS = 10_000

Rate = tuple[float, float]  # a share, and of how many


@dataclass(frozen=True, slots=True, kw_only=True)
class Confusion:
    """Labelled items: "true" means that the label agrees with the judge."""

    true_passes: int
    false_passes: int
    true_fails: int
    false_fails: int

    @property
    def tpr(self) -> float | None:
        good = self.true_passes + self.false_fails
        return self.true_passes / good if good else None

    @property
    def tnr(self) -> float | None:
        bad = self.true_fails + self.false_passes
        return self.true_fails / bad if bad else None


@dataclass(frozen=True, slots=True)
class Corrected:
    value: float
    low: float
    high: float


def corrected_rate(passes: int, fails: int, labels: Confusion) -> Corrected | None:
    """For labels on a random sample of the very items that the judge passed and failed.

    None unless the labels include some of its passes and some of its fails, where it has any.
    """
    of_passes = labels.true_passes + labels.false_passes
    of_fails = labels.true_fails + labels.false_fails
    if not passes + fails or (passes and not of_passes) or (fails and not of_fails):
        return None
    good = passes * labels.true_passes / max(of_passes, 1)
    good += fails * labels.false_fails / max(of_fails, 1)
    split, among_passes, among_fails = _posteriors(
        (passes, fails),
        (labels.true_passes, labels.false_passes),
        (labels.false_fails, labels.true_fails),
    )
    return _corrected(good / (passes + fails), split * among_passes + (1 - split) * among_fails)


def rogan_gladen(passes: int, fails: int, labels: Confusion) -> Corrected | None:
    """For labels from another data set, of which only the TPR and TNR carry over.

    None unless TPR + TNR is above 1 with 97.5% certainty: the correction divides by the excess.
    """
    if not passes + fails or labels.tpr is None or labels.tnr is None:
        return None
    return corrected_by_rates(
        (passes / (passes + fails), passes + fails),
        (labels.tpr, labels.true_passes + labels.false_fails),
        (labels.tnr, labels.true_fails + labels.false_passes),
    )


def corrected_by_rates(raw: Rate, tpr: Rate, tnr: Rate) -> Corrected | None:
    """As `rogan_gladen`, from each rate and the number of items that it is worth."""
    raws, tprs, tnrs = _posteriors(*((rate * n, (1 - rate) * n) for rate, n in (raw, tpr, tnr)))
    skill = tprs + tnrs - 1
    if np.quantile(skill, 0.025) <= 0 or tpr[0] + tnr[0] <= 1:
        return None
    value = (raw[0] + tnr[0] - 1) / (tpr[0] + tnr[0] - 1)
    return _corrected(value, ((raws + tnrs - 1) / skill)[skill > 0])


def effective_size(rate: float, spread: float | None, n: int) -> float:
    """How many independent items would give a 95% interval of that width; at most `n`."""
    return min(n, rate * (1 - rate) * (3.92 / spread) ** 2) if spread and 0 < rate < 1 else n


def best_threshold(
    labelled: Sequence[tuple[float, bool]], current: float | None = None
) -> tuple[float, float] | None:
    """The cut between scores with the best balanced accuracy, and that accuracy.

    Of equals, the current one or the nearest to it. None where no cut does better than chance.
    """
    good, bad = (np.sort([v for v, label in labelled if label is side]) for side in (True, False))
    if not len(good) or not len(bad):
        return None
    scores = np.unique(np.concatenate([good, bad]))
    near = 0.5 if current is None else current
    cuts = np.append(((scores[:-1] + scores[1:]) / 2).round(4), near)
    cuts = cuts[np.argsort(abs(cuts - near), kind="stable")]
    skill = np.searchsorted(bad, cuts) / len(bad) - np.searchsorted(good, cuts) / len(good)
    best = int(np.argmax(skill.round(12)))
    return (float(cuts[best]), float(1 + skill[best]) / 2) if skill[best] > 1e-12 else None


def _posteriors(*counts: tuple[float, float]) -> list[Floats]:
    """Seeded draws of each rate, from its hits and misses and Jeffreys' prior."""
    random = np.random.default_rng(0)
    return [random.beta(hits + 0.5, misses + 0.5, _DRAWS) for hits, misses in counts]


def _corrected(value: float, draws: Floats) -> Corrected:
    low, high = np.quantile(draws, [0.025, 0.975])
    return Corrected(*np.clip([value, min(low, value), max(high, value)], 0, 1).tolist())
