"""The scores of a collection's metrics, summed up. Only scored results enter a mean."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pentad.board.sample import Sample
from pentad.figures.runs import Runs, numbered
from pentad.model.score import Axis
from pentad.model.selection import Selection
from pentad.stats.intervals import Floats, Indices
from pentad.store.engine.database import Tx
from pentad.store.scoring.measurements import variants
from pentad.text.wording import counted


@dataclass(frozen=True, slots=True, kw_only=True)
class MetricSummary:
    axis: Axis
    mean: float | None
    low: float | None
    high: float | None
    pass_rate: float | None
    pass_low: float | None
    pass_high: float | None
    scored: int
    skipped: int
    errors: int
    cost_usd: float | None  # of judging; None where any part of it is unknown

    @property
    def counts(self) -> str:
        parts = [f"{self.scored:,} scored"]
        if self.skipped:
            parts.append(f"{self.skipped:,} skipped")
        if self.errors:
            parts.append(counted(self.errors, "error"))
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class MetricScores:
    """One metric's results, each with the row of its run. A thread's go with its first run."""

    axis: Axis
    rows: Indices
    values: Floats
    passed: Floats
    errors: Floats
    costs: Floats
    missing_fields: Floats

    def take(self, chosen: Indices) -> "MetricScores":
        columns = (self.values, self.passed, self.errors, self.costs, self.missing_fields)
        return MetricScores(self.axis, self.rows[chosen], *(column[chosen] for column in columns))

    def sample(self, runs: Runs) -> Sample:
        return Sample.of("score", self.values, runs.related[self.rows])

    def summary(self, runs: Runs) -> MetricSummary:
        mean = self.sample(runs).estimate()
        passed = np.where(np.isnan(self.values), np.nan, self.passed)
        rate = Sample.of("rate", passed, runs.related[self.rows]).estimate()
        errors = int(self.errors.sum())
        priced = len(self.costs) and not np.isnan(self.costs).any()
        return MetricSummary(
            axis=self.axis,
            mean=mean.value,
            low=mean.low,
            high=mean.high,
            pass_rate=rate.value,
            pass_low=rate.low,
            pass_high=rate.high,
            scored=mean.n,
            skipped=len(self.rows) - mean.n - errors,
            errors=errors,
            cost_usd=float(self.costs.sum()) if priced else None,
        )


def by_metric(scores: NDArray[Any], runs: Runs) -> dict[str, MetricScores]:
    """From the records of `score_columns`."""
    rows = np.searchsorted(runs.extra["run_pk"], scores["run_pk"])
    numbers, names = numbered(scores["metric"])
    columns = [scores[name] for name in ("value", "passed", "is_error", "cost", "missing_field")]
    found = {}
    for name, number in sorted((name, number) for number, name in enumerate(names)):
        mine = np.flatnonzero(numbers == number)
        axis = scores["axis"][mine[-1]]
        found[name] = MetricScores(axis, rows[mine], *(column[mine] for column in columns))
    return found


def joined_variants(
    tx: Tx, selection: Selection, scores: Mapping[str, MetricScores]
) -> Mapping[str, MetricScores]:
    """Each metric as one, though several judges or versions made its scores."""
    if not any(name.endswith(")") for name in scores):
        return scores
    metric_of = {name: way[0] for way, name in variants(tx, selection).items()}
    parts = defaultdict(list)
    for name, found in scores.items():
        parts[metric_of.get(name, name)].append(found)
    columns = MetricScores.__slots__[1:]
    return {
        name: MetricScores(
            some[0].axis, *(np.concatenate([getattr(one, c) for one in some]) for c in columns)
        )
        for name, some in parts.items()
    }
