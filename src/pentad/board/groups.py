"""A board split by a column of its runs, by a filter's category, or into a series in time."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from pentad.board.series import iso_time
from pentad.figures.runs import Runs, numbered
from pentad.model.errors import InputError, did_you_mean
from pentad.model.names import name_key
from pentad.stats.intervals import Indices
from pentad.stats.shift import DAY, HOUR
from pentad.store.engine.database import Tx
from pentad.store.runs.attributes import metadata_of, values_in
from pentad.store.runs.bulk import values_by_pk
from pentad.store.runs.categories import CATEGORIES
from pentad.text.wording import listed

PERIOD_SECONDS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
COLUMNS = ("team", "level", "hops", "model_name", "environment", "escalated")
MOST_GROUPS = 2000
MOST_VALUES = 500  # of a category

_A_MONDAY = 4 * DAY
_CATEGORIES = {
    name.lower().replace(" ", "_") + ".KEY" * each.has_key: name
    for name, each in CATEGORIES.items()
    if each.groups and each.column not in COLUMNS
}
GROUPINGS = (*PERIOD_SECONDS, *COLUMNS, *_CATEGORIES)

Key = str | int | None  # a period is its start in UTC, in ISO 8601
Groups = list[tuple[Key, Indices]]  # in order, each with its rows; unknown comes last
LikeRuns = Callable[[Indices, str, str], Indices]  # see `Rollups.like_runs`


def columns_for(by: str | None) -> list[str]:
    """What the runs must be loaded with."""
    return ["listed_at"] if by in PERIOD_SECONDS else []


def check_grouping(by: str | None) -> None:
    """Refuse an unknown one before anything is read."""
    if by is not None and by not in PERIOD_SECONDS and by not in COLUMNS:
        _category(by)


def _category(by: str) -> tuple[str, str]:
    name, _, key = by.partition(".")
    for spelt, category in _CATEGORIES.items():
        if name_key(spelt) == name_key(name + ".KEY" * bool(key)):
            return category, key
    hint = did_you_mean(by, GROUPINGS)
    raise InputError(f"Cannot group by '{by[:200]}'.{hint} Choose from {', '.join(GROUPINGS)}.")


def grouped(tx: Tx, runs: Runs, by: str, like_runs: LikeRuns | None = None) -> Groups | None:
    """A run with two tags is in two groups. None where a category has too many values."""
    pks = runs.extra["run_pk"]
    if by not in PERIOD_SECONDS and by not in COLUMNS:
        return _by_category(tx, like_runs(pks, *_category(by)) if like_runs else pks, by)
    keys: list[Key]
    if by in PERIOD_SECONDS:
        starts, numbers = np.unique(period_of(runs.extra["listed_at"], by), return_inverse=True)
        keys = [iso_time(start) for start in starts.tolist()]
    else:
        category = next((name for name, each in CATEGORIES.items() if each.column == by), None)
        like = like_runs(pks, category, "") if like_runs and category else pks
        numbers, names = numbered(values_by_pk(tx, like, by))
        keys = list(names)
        if by == "escalated":  # SQLite gives 0 and 1
            keys = [None if key is None else bool(key) for key in keys]
    require_few(by, len(keys))
    order = np.argsort(numbers.astype(np.int16), kind="stable")
    rows = np.split(order, np.cumsum(np.bincount(numbers, minlength=len(keys))))
    return sorted(zip(keys, rows, strict=False), key=lambda group: _natural(group[0]))


def period_of(times: Indices, period: str) -> Indices:
    """The start of each one's."""
    return times - (times - _A_MONDAY) % PERIOD_SECONDS[period]


def require_few(by: str, n_groups: int) -> None:
    if n_groups > MOST_GROUPS:
        raise InputError(
            f"Grouping by {by} makes {n_groups:,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose a shorter time or another grouping."
        )


def _by_category(tx: Tx, pks: Indices, by: str) -> Groups | None:
    """`pks` has for each run its own key, or that of one with the same values."""
    (category, key), holders = _category(by), defaultdict(list)
    distinct, numbers = np.unique(pks, return_inverse=True)
    for pk, value in values_in(tx, distinct.tolist(), category, key):
        holders[value].append(pk)
    if len(holders) > MOST_VALUES:
        return None
    if key and len(pks) and not holders:
        recent = metadata_of(tx, pks[-1000:].tolist()).values()
        known = sorted({trait.attribute for traits in recent for trait in traits})
        raise InputError(
            f"None of these runs has {by[:200]}.{did_you_mean(by, known)} "
            f"They have {listed(known, 30) or 'no metadata'}."
        )
    rows_of = places_in(numbers, len(distinct))
    groups: Groups = [
        (value, np.sort(rows_of(np.searchsorted(distinct, np.unique(some)))))
        for value, some in holders.items()
    ]
    lacks = np.ones(len(pks), bool)
    for _, rows in groups:
        lacks[rows] = False
    if lacks.any():
        groups.append((None, np.flatnonzero(lacks)))
    return sorted(groups, key=lambda group: _natural(group[0]))


def places_in(numbers: Indices, size: int) -> Callable[[Indices], Indices]:
    """From some numbers below `size` to the places that have them, with no look at the others."""
    order, counts = np.argsort(numbers, kind="stable"), np.bincount(numbers, None, size)
    ends = np.cumsum(counts)

    def places(some: Indices) -> Indices:
        shifts = np.repeat(ends[some] - np.cumsum(counts[some]), counts[some])
        found: Indices = order[shifts + np.arange(len(shifts))]
        return found

    return places


def _natural(key: Key) -> tuple[Any, ...]:
    """Level 2 sorts before level 10."""
    text = str(key)
    return (key is None, len(text) if text.isdecimal() else float("inf"), text)
