"""The scores of a collection's metrics, summed up. Only scored results enter a mean."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pentad.board.sample import Estimate, Sample, Sums
from pentad.figures.runs import Runs
from pentad.model.score import Axis
from pentad.model.selection import Selection
from pentad.stats.intervals import Floats, Indices
from pentad.store.scoring.measurements import named_ways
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


@dataclass(frozen=True)
class MetricScores:
    """One metric's results, each with the row of its run. A thread's go with its first run."""

    metric: str  # without what sets this way of measuring it apart
    axis: Axis
    rows: Indices
    values: Floats
    passed: Floats
    errors: Floats
    costs: Floats
    missing_fields: Floats

    def take(self, chosen: Indices) -> "MetricScores":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    @property
    def passes(self) -> Floats:
        """Only of scored results."""
        return np.where(np.isnan(self.values), np.nan, self.passed)

    def sample(self, runs: Runs) -> Sample:
        return Sample.of("score", self.values, runs.related[self.rows])

    @cached_property
    def results(self) -> Sums:
        """What its results add up to."""
        verdicts = {"passed": self.passed == 1, "failed": self.passed == 0}
        summed = {"errors": self.errors, "cost": self.costs} | verdicts
        return {"n": len(self.rows)} | {name: float(each.sum()) for name, each in summed.items()}

    def summary(self, runs: Runs) -> MetricSummary:
        rate = Sample.of("rate", self.passes, runs.related[self.rows]).estimate()
        return summarized(self.axis, self.sample(runs).estimate(), rate, self.results)


_COLUMNS = [each.name for each in fields(MetricScores)[2:]]


def summarized(axis: Axis, mean: Estimate, rate: Estimate, results: Sums) -> MetricSummary:
    n, errors = (round(results.get(name, 0)) for name in ("n", "errors"))
    return MetricSummary(
        axis=axis,
        mean=mean.value,
        low=mean.low,
        high=mean.high,
        pass_rate=rate.value,
        pass_low=rate.low,
        pass_high=rate.high,
        scored=mean.n,
        skipped=n - mean.n - errors,
        errors=errors,
        cost_usd=results["cost"] if n and not math.isnan(results["cost"]) else None,
    )


def by_metric(
    by_way: Mapping[str, Mapping[str, NDArray[Any]]], selection: Selection
) -> dict[str, MetricScores]:
    """From the columns of `split_by_way`."""
    has_value = {way: not np.isnan(its["values"]).all() for way, its in by_way.items()}
    named = named_ways(has_value, selection).items()
    return _joined((it.name, MetricScores(it.metric, it.axis, **by_way[way])) for way, it in named)


def joined_variants(scores: Mapping[str, MetricScores]) -> dict[str, MetricScores]:
    """Each metric as one, though several judges or versions made its scores."""
    return _joined((found.metric, found) for found in scores.values())


def _joined(named: Iterable[tuple[str, MetricScores]]) -> dict[str, MetricScores]:
    parts = defaultdict(list)
    for name, found in named:
        parts[name].append(found)
    return {
        name: MetricScores(
            some[-1].metric,
            some[-1].axis,
            *(np.concatenate([getattr(one, column) for one in some]) for column in _COLUMNS),
        )
        for name, some in sorted(parts.items())
    }
