"""The facts of many runs as numpy columns, and what a term or a figure is for each run."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pentad.figures.figure import Figure
from pentad.figures.terms import ALWAYS, Operation, Predicate, Term
from pentad.model.facts import FACT_NAMES, FACT_TYPES, RunFacts, values_of
from pentad.stats.intervals import Floats, Indices

Mask = NDArray[np.bool_]
Names = NDArray[np.object_]

_OPERATIONS: dict[Operation, Callable[..., Any]] = {
    "minus": np.subtract,
    "otherwise": lambda first, second: np.where(np.isnan(first), second, first),
    "known": np.isfinite,
    "above": np.greater,
    "at_least": np.greater_equal,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}


@dataclass(frozen=True)
class Runs:
    """`runs["success"]` is a fact of every run: NaN is unknown, and booleans are 0 and 1."""

    facts: dict[str, Floats]  # one that no run knows may be left out
    run_ids: Names
    tasks: Indices  # numbered from 0, with no gaps; a production trace is a task of its own
    task_ids: Names  # by that number
    extra: dict[str, NDArray[Any]] = field(default_factory=dict)  # further columns, such as `team`
    threads: Indices | None = None  # numbered; where given, they are what is related

    @classmethod
    def of_one(cls, facts: RunFacts) -> "Runs":
        unnamed = np.array([None])
        known = zip(FACT_NAMES, values_of(facts), strict=True)
        columns = {
            name: np.array([value], np.float64) for name, value in known if value is not None
        }
        return cls(columns, unnamed, np.arange(1), unnamed)

    def __len__(self) -> int:
        return len(self.run_ids)

    def __getitem__(self, fact: str) -> Floats:
        if fact not in self.facts and fact not in FACT_TYPES:
            raise KeyError(fact)
        return self.facts[fact] if fact in self.facts else np.full(len(self), np.nan)

    def known(self, fact: str) -> Mask:
        return ~np.isnan(self[fact])

    def ids(self, chosen: Mask | Indices) -> list[str]:
        return list(self.run_ids[chosen])

    def take(self, rows: Mask | Indices) -> "Runs":
        present, tasks = np.unique(self.tasks[rows], return_inverse=True)
        threads = self.threads
        if threads is not None:
            threads = np.unique(threads[rows], return_inverse=True)[1]
        facts = {name: column[rows] for name, column in self.facts.items()}
        return Runs(facts, self.run_ids[rows], tasks, self.task_ids[present], threads=threads)

    @property
    def related(self) -> Indices:
        """Runs with the same number are not independent, which an interval allows for."""
        return self.tasks if self.threads is None else self.threads

    def each(self, term: Term) -> NDArray[Any]:
        """For each run, the number, or whether it meets the condition."""
        # What no run knows is one NaN, so that terms of such facts cost next to nothing.
        leaves: dict[Operation, Callable[..., Any]] = {
            "fact": lambda name: self.facts.get(name, np.nan),
            "true": lambda: np.True_,
        }
        found: NDArray[Any] = term.compiled(_OPERATIONS | leaves)
        return found if np.ndim(found) else np.full(len(self), found)

    def count(self, condition: Predicate) -> int:
        return int(np.count_nonzero(self.each(condition)))

    def parts(self, figure: Figure) -> tuple[Floats, Floats | None]:
        """Each run's numerator, NaN for one that does not count, and its denominator."""
        formula = figure.formula
        sizes = None if formula.out_of is None else self.each(formula.out_of)
        return only(self.each(formula.values), self._guarded(figure.counted, figure)), sizes

    def measured(self, figure: Figure) -> Mask:
        known = figure.formula.known if figure.rests_on is None else figure.rests_on.known
        return self._guarded(known, figure)

    def _guarded(self, condition: Predicate, figure: Figure) -> Mask:
        return self.each(condition if figure.formula.applies(self.count) else ~ALWAYS)

    def of_tasks(self, figure: Figure) -> Floats:
        """For a figure by task, each task's value. NaN where none of its runs counts."""
        values, _ = self.parts(figure)
        hits = np.bincount(self.tasks[values > 0], minlength=self.n_tasks)
        counted = np.bincount(self.tasks[~np.isnan(values)], minlength=self.n_tasks)
        return only(hits > 0 if figure.formula.by_task == "any" else hits == counted, counted > 0)

    def behind(self, figure: Figure) -> list[str]:
        """The runs that keep the figure from its best, worst first. For a figure with no better
        direction, those that add to it, largest first.
        """
        weight, sizes = self.parts(figure)
        if figure.formula.by_task:
            weight = only(weight, self.of_tasks(figure)[self.tasks] == weight)
        if figure.better == "higher":
            weight = (1.0 if sizes is None else sizes) - weight
        rows = np.flatnonzero(weight > 0)
        return self.ids(rows[np.argsort(-weight[rows], kind="stable")])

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
    def pass_rates(self) -> Floats:
        """By task. NaN for one that has no graded attempt."""
        return self.successes / only(self.attempts, self.attempts > 0)

    @cached_property
    def flaky(self) -> Mask:
        """By task: some of its attempts passed, and some did not."""
        return (self.successes > 0) & (self.successes < self.attempts)


def only(values: Floats | Indices | Mask, chosen: Mask) -> Floats:
    """The values, with those not chosen left out as unknown."""
    return np.asarray(values, np.float64) if chosen.all() else np.where(chosen, values, np.nan)


def numbered(names: Names) -> tuple[Indices, Names]:
    """A number for each name, in order of first appearance, and the names by number."""
    number_of: defaultdict[object, int] = defaultdict(itertools.count().__next__)
    numbers = np.fromiter(map(number_of.__getitem__, names.tolist()), np.intp, len(names))
    return numbers, np.array(list(number_of), dtype=object)
