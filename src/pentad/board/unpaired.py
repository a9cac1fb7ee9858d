"""One selection of traces against another. They share no tasks, so nothing is paired."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pentad.board.compare import Comparison, Difference, Making, made_otherwise
from pentad.board.loading import load
from pentad.board.rollups.days import Rollups, quicker_way
from pentad.board.said import Said
from pentad.board.series import TRAFFIC, Measure, all_series, change_between
from pentad.figures.library.efficiency import error_rate
from pentad.model.selection import Selection
from pentad.stats.intervals import Indices
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.text.wording import listed


@dataclass(frozen=True, kw_only=True)
class UnpairedComparison(Comparison):
    """Its `n_tasks` are the threads of the smaller side."""

    n_runs: dict[str, int] = field(default_factory=dict)  # of "a" and "b"

    def sentences(self) -> Iterator[Said]:
        sizes = {f"n_{side}": n for side, n in self.n_runs.items()}
        compared = Said(
            "{b} ({n_b:trace}) was compared with {a} ({n_a:trace})", a=self.a, b=self.b, **sizes
        )
        if self.n_tasks < FEWEST_THREADS:
            yield Said(
                "{compared}: too few to say. Each side needs {n} threads or traces.",
                compared=compared,
                n=FEWEST_THREADS,
            )
        else:
            yield Said("{compared}, unpaired.", compared=compared)
            yield from self._other_changes("B", besides=None)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"n_runs": self.n_runs}


@dataclass(frozen=True)
class _Side:
    measures: Sequence[Measure]
    pks: Indices
    making: Making

    @classmethod
    def of(cls, store: Store, tx: Tx, selection: Selection) -> "_Side":
        if isinstance(way := quicker_way(store, tx, selection), Rollups):
            summary = way.summary
            verifiers = {row[0] for tally in summary.tallies for row in tally.verifiers}
            making = Making(set(summary.ways), verifiers)
            return cls(summary.measures("name"), way.all_pks(), making)
        runs, scores = load(tx, way, TRAFFIC)
        return cls(all_series(runs, scores), runs.extra["run_pk"], Making.of(tx, way))

    @property
    def n_threads(self) -> int:
        """Every finished run has this figure."""
        return next(each.n_threads for each in self.measures if each.name == error_rate.name)


def difference_between(a: Measure | None, b: Measure | None) -> Difference:
    """Where the runs are too few, or a side lacks it, it has only each side's value."""
    either = a if b is None else b
    assert either is not None
    a_value, b_value = (None if side is None else side.value for side in (a, b))
    found = Difference(
        axis=either.axis, unit=either.unit, better=either.better, a=a_value, b=b_value
    )
    if a is None or b is None or (change := change_between(a, b)) is None:
        return found
    low, high = change.interval or (None, None)
    found = replace(found, difference=change.difference, low=low, high=high, least_p=0.0)
    return replace(found, p_value=change.p_value, n_tasks=min(a.n_threads, b.n_threads))


def compare_selections(store: Store, a: Selection, b: Selection) -> UnpairedComparison:
    with store.read() as tx:
        sides = [_Side.of(store, tx, side) for side in (a, b)]
    notes = made_otherwise(*(side.making for side in sides), are_traces=True)
    if both := int(np.isin(sides[0].pks, sides[1].pks).sum()):
        notes.append(Said("On both sides, which hides a difference: {n:trace}.", n=both))
    old, new = ({(m.is_metric, m.name): m for m in side.measures} for side in sides)
    found: dict[bool, dict[str, Difference]] = {False: {}, True: {}}
    thin = []
    for key, either in (old | new).items():
        one = difference_between(old.get(key), new.get(key))
        found[either.is_metric][either.name] = one
        if one.better and one.difference is None and (one.a, one.b) != (None, None):
            thin.append(either.name)
    n_threads = min(side.n_threads for side in sides)
    if thin and n_threads >= FEWEST_THREADS:
        notes.append(
            Said(
                "Measured on too few to say on one side or both: {figures}.",
                figures=listed(thin, 5),
            )
        )
    return UnpairedComparison(
        a=a.description,
        b=b.description,
        n_tasks=n_threads,
        only_in_a=[],
        only_in_b=[],
        figures=found[False],
        metrics=dict(sorted(found[True].items())),
        improved=[],
        regressed=[],
        warnings=notes,
        n_runs={"a": len(sides[0].pks), "b": len(sides[1].pks)},
    )
