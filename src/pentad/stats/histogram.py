"""Amounts in bins that are at most 0.2% wide, which add up over any number of sets."""

from collections.abc import Sequence

import numpy as np

from pentad.stats.intervals import Floats, Indices

Bins = tuple[Indices, Indices]  # the numbers of those that hold anything, and how much

_DROPPED = 14  # of a float32's bits, which leaves nine after the point
_MOST_RESTORED = 200_000


def binned(amounts: Floats) -> Bins:
    numbers = amounts.clip(0, 1e38).astype(np.float32).view(np.int32) >> _DROPPED
    return _counted(numbers.clip(0), None)


def joined_bins(several: Sequence[Bins]) -> Bins:
    return _counted(*(np.concatenate(each) for each in zip(*several, strict=True)))


def _counted(numbers: Indices, weights: Indices | None) -> Bins:
    lowest = int(numbers.min())
    counts = np.bincount(numbers - lowest, weights).astype(np.int64)
    held = np.flatnonzero(counts)
    return held + lowest, counts[held]


def restored(bins: Bins) -> Floats:
    """The amounts in order, spread evenly within each bin; of very many, an even choice."""
    numbers, counts = bins
    edges = ((numbers[:, None] + [0, 1]).astype(np.int32) << _DROPPED).view(np.float32)
    ends = counts.cumsum()
    places = np.linspace(0.5, ends[-1] - 0.5, min(ends[-1], _MOST_RESTORED))
    found: Floats = np.interp(places, np.stack([ends - counts, ends], 1).ravel(), edges.ravel())
    return found


def share_above(bins: Bins, bar: float) -> float:
    numbers, counts = bins
    (its,), _ = binned(np.array([bar]))
    return float(counts[numbers > its].sum() / counts.sum())
