"""A test run, and how its cases' scores add up to passes and failures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pentad.model.records import grouped_by
from pentad.model.score import Score, ScoreStatus

TestRunStatus = Literal["in_progress", "completed", "errored"]


@dataclass(frozen=True, slots=True)
class TestRun:
    """A batch that was made over the API."""

    id: str  # the batch's
    batch: str
    created_at: datetime
    status: TestRunStatus
    multi_turn: bool
    identifier: str | None
    seconds: float  # as the client reports them, or from its creation to its latest score
    collection: dict[str, Any] | None  # as a collection file; None where the client scored
    details: dict[str, Any]  # such as hyperparameters


class MetricResult(NamedTuple):
    """The little of a Score that a summary needs."""

    metric: str
    status: ScoreStatus
    value: float | None
    passed: bool | None
    cost_usd: float | None
    judge: str | None
    missing_field: bool | None


class CaseResult(NamedTuple):
    reported: bool | None  # the client's own verdict
    results: Sequence[MetricResult | Score]

    @property
    def passed(self) -> bool | None:
        """An error fails the case. One has no verdict if nothing was checked, or if it lacks a
        field that a metric needs.
        """
        if self.reported is not None:
            return self.reported
        if any(result.passed is False or result.status == "error" for result in self.results):
            return False
        if any(result.missing_field for result in self.results):
            return None
        return True if any(result.passed for result in self.results) else None


@dataclass(frozen=True, slots=True)
class Summary:
    cases: int = 0
    passed: int = 0
    failed: int = 0
    cost_usd: float | None = None
    # One for each metric, with the keys metric, scores, passes, fails and errors.
    metrics: list[dict[str, Any]] = field(default_factory=list)


def judging_cost(results: Sequence[MetricResult | Score]) -> float | None:
    """None where no cost is stated, or a judge's is unknown."""
    costs = [result.cost_usd for result in results if result.cost_usd is not None]
    unknown = any(r.judge and r.cost_usd is None and r.status == "scored" for r in results)
    return None if unknown or not costs else sum(costs)


def summarise(cases: Sequence[CaseResult]) -> Summary:
    results = [result for case in cases for result in case.results]
    metrics = [
        {
            "metric": metric,
            "scores": [result.value for result in its if result.value is not None],
            "passes": sum(result.passed is True for result in its),
            "fails": sum(result.passed is False for result in its),
            "errors": sum(result.status == "error" for result in its),
        }
        for metric, its in grouped_by("metric", results).items()
    ]
    verdicts = [case.passed for case in cases]
    passed, failed = verdicts.count(True), verdicts.count(False)
    return Summary(len(cases), passed, failed, judging_cost(results), metrics)
