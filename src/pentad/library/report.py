"""What `pentad.evaluate` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pentad.board.build import Board
from pentad.board.findings import Finding
from pentad.board.metric_scores import MetricSummary
from pentad.board.sample import Estimate
from pentad.metrics.registry import axis_of
from pentad.model.score import Score


@dataclass(frozen=True, kw_only=True)
class Report:
    """A batch's board, and the scores behind it."""

    batch: str
    n_runs: int
    n_tasks: int
    figures: dict[str, Estimate] = field(repr=False)
    metrics: dict[str, MetricSummary]
    findings: list[Finding]
    scores: list[Score] = field(repr=False)
    board: dict[str, Any] = field(repr=False)  # what `pentad board --json` prints

    @property
    def passed(self) -> bool:
        """Whether the batch is finished, some score passed, and none failed, is an error or was
        skipped for a missing field.
        """
        if self.board.get("unfinished") or any(score.is_fault for score in self.scores):
            return False
        return any(score.passed for score in self.scores)


def report_from(board: Board, scores: list[Score], awaited: Iterable[str] = ()) -> Report:
    """`awaited` are metrics that were asked for. One that has no score yet has no mean."""
    unknown = dict.fromkeys(("mean", "low", "high", "pass_rate", "pass_low", "pass_high"))
    nothing: dict[str, Any] = unknown | {"scored": 0, "skipped": 0, "errors": 0, "cost_usd": None}
    absent = (name for name in awaited if name not in board.metrics)
    return Report(
        batch=str(board.batch),
        n_runs=board.n_runs,
        n_tasks=board.n_tasks,
        figures=board.figures,
        metrics=board.metrics | {n: MetricSummary(axis=axis_of(n), **nothing) for n in absent},
        findings=board.findings,
        scores=scores,
        board=board.to_json(),
    )
