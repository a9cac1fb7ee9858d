"""What `pentad.evaluate` returns."""

from dataclasses import dataclass, field, fields
from typing import Any

from pentad.board.findings import Finding
from pentad.board.metric_scores import MetricSummary
from pentad.board.sample import Estimate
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


def report_from(board: dict[str, Any], scores: list[Score]) -> Report:
    """From the board's JSON, which a server's reply is too."""
    return Report(
        batch=board["batch"],
        n_runs=board["n_runs"],
        n_tasks=board["n_tasks"],
        figures={name: _made(Estimate, each) for name, each in board["figures"].items()},
        metrics={name: _made(MetricSummary, each) for name, each in board["metrics"].items()},
        findings=[_made(Finding, each) for each in board["findings"]],
        scores=scores,
        board=board,
    )


def _made(record: type, values: dict[str, Any]) -> Any:
    """An older server's reply lacks the newer fields."""
    return record(**{f.name: values[f.name] for f in fields(record) if f.name in values})
