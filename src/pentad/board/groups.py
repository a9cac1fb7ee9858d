"""A board split by a column of its runs, or into a series by hour or day."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pentad.figures.runs import Runs, numbered
from pentad.model.errors import InputError, did_you_mean
from pentad.stats.intervals import Indices

PERIOD_SECONDS = {"hour": 3600, "day": 86400}
GROUPINGS = ("team", "level", "hops", "model_name", "environment", *PERIOD_SECONDS)
MOST_GROUPS = 2000

Key = str | int | None  # a period is its start in UTC, in ISO 8601


def column_for(by: str) -> str:
    if by not in GROUPINGS:
        hint = did_you_mean(by, GROUPINGS)
        raise InputError(f"Cannot group by '{by}'.{hint} Choose from {', '.join(GROUPINGS)}.")
    return "listed_at" if by in PERIOD_SECONDS else by


def grouped(runs: Runs, by: str) -> tuple[Indices, list[Key]]:
    """Each run's group as a number, and the groups' keys in order. Unknown comes last."""
    column = runs.extra[column_for(by)]
    keys: list[Key]
    if by in PERIOD_SECONDS:
        periods, numbers = np.unique(column // PERIOD_SECONDS[by], return_inverse=True)
        starts = (periods * PERIOD_SECONDS[by]).tolist()
        keys = [datetime.fromtimestamp(start, UTC).isoformat() for start in starts]
    else:
        numbers, names = numbered(column)
        ranks = [_natural(name) for name in names]
        order = sorted(range(len(names)), key=ranks.__getitem__)
        numbers, keys = np.argsort(order).astype(np.intp)[numbers], list(names[order])
    if len(keys) > MOST_GROUPS:
        raise InputError(
            f"Grouping by {by} makes {len(keys):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose a shorter time or another grouping."
        )
    return numbers, keys


def members(numbers: Indices, n_groups: int) -> Iterator[Indices]:
    """For each group in turn, the positions that have its number."""
    order = np.argsort(numbers.astype(np.int16), kind="stable")
    yield from np.split(order, np.cumsum(np.bincount(numbers, minlength=n_groups)))[:n_groups]


def _natural(key: Key) -> tuple[Any, ...]:
    """Level 2 sorts before level 10."""
    text = str(key)
    return (key is None, len(text) if text.isdecimal() else float("inf"), text)
