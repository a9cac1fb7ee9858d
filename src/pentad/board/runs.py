"""The runs under a board: their facts, and which task each belongs to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pentad.model.fact_table import FactTable
from pentad.stats.intervals import Floats, Indices

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Runs:
    """`runs["success"]` is a fact of every run: NaN is unknown, and booleans are 0 and 1."""

    table: FactTable
    tasks: Indices  # numbered from 0, with no gaps
    task_ids: NDArray[np.object_]  # by that number

    @classmethod
    def of(cls, table: FactTable) -> "Runs":
        if table.task_ids is table.run_ids:
            return cls(table, np.arange(len(table)), table.run_ids)
        return cls(table, *numbered(table.task_ids))

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, fact: str) -> Floats:
        return self.table[fact]

    def known(self, fact: str) -> Mask:
        return ~np.isnan(self[fact])

    def ids(self, chosen: Mask | Indices) -> list[str]:
        return list(self.table.run_ids[chosen])

    def take(self, rows: Indices) -> "Runs":
        table = self.table
        part = FactTable(table.run_ids[rows], table.task_ids[rows], table.values.T[:, rows].T, {})
        present, tasks = np.unique(self.tasks[rows], return_inverse=True)
        return Runs(part, tasks, self.task_ids[present])

    @property
    def n_tasks(self) -> int:
        return len(self.task_ids)

    @cached_property
    def attempts(self) -> Indices:
        """Graded attempts, by task."""
        return np.bincount(self.tasks[self.known("success")], minlength=self.n_tasks)

    @cached_property
    def successes(self) -> Indices:
        return np.bincount(self.tasks[self["success"] == 1], minlength=self.n_tasks)

    @cached_property
    def flaky(self) -> Mask:
        """By task: some of its attempts passed, and some did not."""
        return (self.successes > 0) & (self.successes < self.attempts)

    def once_per_task(self, by_task: Mask) -> Floats:
        """Each graded task's value on one of its runs, so that every task weighs the same."""
        a_run = np.empty(self.n_tasks, dtype=np.intp)
        a_run[self.tasks] = np.arange(len(self))
        values = np.full(len(self), np.nan)
        values[a_run] = only(by_task, self.attempts > 0)
        return values


def of_steps(fact: str) -> Callable[[Runs], Floats]:
    """A count of steps is not measured where no run of the batch shows any."""

    def values(runs: Runs) -> Floats:
        shown = (runs["has_steps"] == 1) | (runs[fact] > 0)
        return runs[fact] if shown.any() else np.full(len(runs), np.nan)

    return values


def only(values: Floats | Mask, chosen: Mask) -> Floats:
    """The values, with those not chosen left out as unknown."""
    return np.where(chosen, values, np.nan)


def numbered(names: NDArray[np.object_]) -> tuple[Indices, NDArray[np.object_]]:
    """A number for each name, in order of first appearance, and the names by number."""
    listed = names.tolist()
    number_of = {name: number for number, name in enumerate(dict.fromkeys(listed))}
    numbers = np.fromiter(map(number_of.__getitem__, listed), np.intp, len(listed))
    return numbers, np.array(list(number_of), dtype=object)
