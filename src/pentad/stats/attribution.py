"""Which of many traits accounts for a rise between two sets of items, and in what way."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pentad.stats.intervals import Floats, Indices, Z
from pentad.stats.paired import ALPHA, normal_p
from pentad.stats.unpaired import FEWEST_THREADS

Mask = NDArray[np.bool_]

_MOST = 3
_LEAST_PART = 0.2  # of the rise
_TOOK_OVER = 0.8  # of the later items
_WIDENED = 2.2  # standard errors
_ALIKE = 0.95  # of the items that have either trait, those that have both


@dataclass(frozen=True, slots=True)
class Account:
    trait: int
    # slice: its items rose more than the rest. mix: they were always high, and are now more (or
    # low, and fewer). switch: it is new and nearly everywhere, so only its timing speaks for it.
    kind: Literal["slice", "mix", "switch"]
    part: float  # of the rise
    p_value: float  # allowing for the traits that were tried; 1 where only timing speaks
    alike: list[int]  # traits of nearly the same items, which no data can tell from it


@dataclass(frozen=True)
class _Cell:
    """For each trait, some of the items."""

    enough: Mask
    size: Floats
    mean: Floats
    variance: Floats  # of that mean


def accounts(
    traits: Mask, later: Mask, values: Floats, sizes: Floats, threads: Indices
) -> list[Account]:
    """`traits` has a row for each, and among equals the earlier wins. What one accounts for is
    taken out before the next is sought, so a trait that only goes with a cause is not named.
    """
    rise = values[later].sum() / sizes[later].sum() - values[~later].sum() / sizes[~later].sum()
    found: list[Account] = []
    free, has = np.ones(len(traits), bool), traits.astype(np.float64)
    while len(found) < _MOST and rise > 0 and free.any():
        if not (best := _best(has, free, later, values, sizes, threads, rise)):
            break
        trait, kind, part, effect, z = best
        mine = traits[trait]
        both, either = (traits & mine).sum(axis=1), (traits | mine).sum(axis=1)
        alike = free & (both >= _ALIKE * either)
        free &= ~alike
        others = [at for at in np.flatnonzero(alike).tolist() if at != trait]
        found.append(
            Account(trait, kind, min(part, 1.0), min(1.0, len(traits) * normal_p(z)), others)
        )
        values = values - effect * sizes * (mine if kind == "mix" else mine & later)
    return found


def _best(
    has: Floats,
    free: Mask,
    later: Mask,
    values: Floats,
    sizes: Floats,
    threads: Indices,
    rise: float,
) -> tuple[int, Literal["slice", "mix", "switch"], float, float, float] | None:
    """The trait, its kind, its part of the rise, what it adds to an item that has it, and its z."""
    was_in, was_out = _cells(has, ~later, values, sizes, threads)
    now_in, now_out = _cells(has, later, values, sizes, threads)
    bar = NormalDist().inv_cdf(1 - ALPHA / (2 * len(has)))  # each is tried as a slice and a mix
    was, now = was_in.size / sizes[~later].sum(), now_in.size / sizes[later].sum()
    is_old = was_in.enough & was_out.enough
    old_gap = np.where(is_old, was_in.mean - was_out.mean, 0)
    old_variance = np.where(is_old, was_in.variance + was_out.variance, 0)
    gap, variance = now_in.mean - now_out.mean, now_in.variance + now_out.variance

    # A value that was everywhere has no earlier gap, and is not new either.
    is_slice = now_in.enough & now_out.enough & (is_old | ~was_in.enough)
    widened = (gap - old_gap) / np.sqrt(variance + old_variance + 1e-300)
    # With no sign of an earlier gap, the later one is the evidence, if it has clearly widened.
    had_gap = old_gap**2 > Z * Z * old_variance
    evidence = np.where(had_gap | (widened < _WIDENED), widened, gap / np.sqrt(variance + 1e-300))
    is_slice &= evidence > bar
    rest_rose = now_out.mean - was_out.mean > Z * np.sqrt(now_out.variance + was_out.variance)
    is_switch = ~is_slice & (now >= _TOOK_OVER) & (was <= 1 - _TOOK_OVER) & ~was_in.enough
    is_switch &= ~(now_out.enough & rest_rose)
    effect = np.where(is_switch, now_in.mean - was_out.mean, gap - old_gap)
    # Old and new traits are ranked alike: by how far their later items stand from all the rest.
    rest_size = np.maximum(was_out.size + now_out.size, 1e-9)
    rest = (was_out.mean * was_out.size + now_out.mean * now_out.size) / rest_size
    lead = now_in.mean - rest - old_gap * had_gap
    fit = lead * np.sqrt(now_in.size * rest_size / (now_in.size + rest_size))
    sliced = free & (is_slice | is_switch) & (now * effect >= _LEAST_PART * rise)

    is_both = now_in.enough & now_out.enough
    weight = np.where(is_both & ~is_slice, old_variance / (old_variance + variance + 1e-300), 0)
    steady_gap = old_gap + weight * (gap - old_gap)
    share_error = np.sqrt(
        sum(s * (1 - s).clip(0) / _worth(threads[e]) for s, e in ((was, ~later), (now, later)))
    )
    moved = (now - was) * steady_gap
    mixed = free & is_old & (np.abs(now - was) > bar * share_error) & (moved >= _LEAST_PART * rise)
    mixed &= steady_gap**2 > bar**2 * old_variance * (1 - weight)

    a_slice = int(np.argmax(np.where(sliced, fit.round(9), -np.inf)))
    # Of two values that trade places, the one that grew is named.
    a_mix = int(np.argmax(np.where(mixed, (moved * (1 + 0.1 * (now > was))).round(9), -np.inf)))
    slice_part = float(now[a_slice] * effect[a_slice] / rise) if sliced.any() else 0.0
    if mixed.any() and moved[a_mix] / rise > slice_part:
        grew = abs(now - was)[a_mix] / share_error[a_mix]
        apart = abs(steady_gap[a_mix]) / np.sqrt((old_variance * (1 - weight))[a_mix] + 1e-300)
        part = float(moved[a_mix] / rise)
        return a_mix, "mix", part, float(steady_gap[a_mix]), float(min(grew, apart))
    if not sliced.any():
        return None
    if is_switch[a_slice]:
        return a_slice, "switch", slice_part, float(effect[a_slice]), 0.0
    return a_slice, "slice", slice_part, float(effect[a_slice]), float(evidence[a_slice])


def _worth(threads: Indices) -> float:
    """How many independent items these are worth, if a thread's all have the same trait."""
    return len(threads) ** 2 / float(np.square(np.bincount(threads)).sum())


def _cells(
    has: Floats, chosen: Mask, values: Floats, sizes: Floats, threads: Indices
) -> tuple[_Cell, _Cell]:
    """Of the chosen items, those with each trait and those without."""
    values, sizes = values * chosen, sizes * chosen
    off = values - values.sum() / sizes.sum() * sizes
    squares = float(np.square(off).sum())
    clustering = max(1.0, np.square(np.bincount(threads, off)).sum() / squares) if squares else 1.0
    # An item counts as its share of its thread.
    counts = chosen / np.maximum(np.bincount(threads, chosen), 1)[threads]
    columns = np.stack([counts, sizes, values, values**2, values * sizes, sizes**2], axis=1)
    inside = has @ columns

    def cell(sums: Floats) -> _Cell:
        count, size, total, vv, vs, ss = sums.T
        some = np.maximum(size, 1e-9)
        mean = total / some
        own = (vv - 2 * mean * vs + mean**2 * ss).clip(0) / some
        # Half its own spread and half that of all, since a few items may happen to agree.
        variance = clustering * (own + squares / sizes.sum()) / 2 / some
        return _Cell(count >= FEWEST_THREADS - 1e-6, size.clip(0), mean, variance)

    return cell(inside), cell(columns.sum(axis=0) - inside)
