"""One selection of traces against another. They share no tasks, so nothing is paired."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pentad.board.build import load
from pentad.board.compare import Comparison, Difference, made_otherwise
from pentad.board.said import Said
from pentad.board.series import Series, all_series, change_between, thread_numbers
from pentad.model.selection import Selection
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


def load_series(tx: Tx, selection: Selection) -> list[Series]:
    """Every figure and then every metric of a selection, run by run."""
    return all_series(*load(tx, selection, ["listed_at", "thread_id"]))


def difference_between(a: Series, b: Series) -> Difference:
    """Where the runs are too few, it has only each side's value."""
    found = Difference(
        axis=b.axis, unit=b.unit, better=b.better, a=a.sample.value, b=b.sample.value
    )
    if (change := change_between(a, b)) is None:
        return found
    low, high = change.interval or (None, None)
    found = replace(found, difference=change.difference, low=low, high=high, least_p=0.0)
    return replace(found, p_value=change.p_value, n_tasks=min(a.n_threads, b.n_threads))


def compare_selections(store: Store, a: Selection, b: Selection) -> UnpairedComparison:
    with store.read() as tx:
        loaded = [load(tx, side, ["listed_at", "thread_id"]) for side in (a, b)]
        notes = made_otherwise(tx, a, b)
    a_runs, b_runs = (runs for runs, _ in loaded)
    if both := len(np.intersect1d(a_runs.extra["run_pk"], b_runs.extra["run_pk"])):
        notes.append(Said("On both sides, which hides a difference: {n:trace}.", n=both))
    old, new = ({(s.is_metric, s.name): s for s in all_series(*each)} for each in loaded)
    found: dict[bool, dict[str, Difference]] = {False: {}, True: {}}
    thin = []
    for key, either in (old | new).items():
        nothing = either.take(np.empty(0, np.intp))
        one = difference_between(old.get(key, nothing), new.get(key, nothing))
        found[either.is_metric][either.name] = one
        if one.better and one.difference is None and (one.a, one.b) != (None, None):
            thin.append(either.name)
    threads = (thread_numbers(r.extra["thread_id"], r.extra["run_pk"]) for r in (a_runs, b_runs))
    n_threads = min(len(np.unique(each)) for each in threads)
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
        n_runs={"a": len(a_runs), "b": len(b_runs)},
    )
