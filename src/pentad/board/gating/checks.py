"""What every condition of a gate has in common: its result, and what keeps it from passing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pentad.board.build import Board
from pentad.board.gating.coverage import Coverage, Covered
from pentad.figures.figure import all_figures
from pentad.formats.values import folded
from pentad.model.errors import InputError, did_you_mean
from pentad.text.wording import counted


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    condition: str
    passed: bool
    value: float | None
    message: str


class Gated(NamedTuple):
    """A figure or a metric, by the name that it is stored under."""

    name: str
    is_metric: bool

    def coverage(self, batch: Covered) -> Coverage:
        if self.is_metric:
            return batch.of_metric(self.name)
        return batch.of_figure(all_figures()[self.name])

    def errors(self, board: Board, batch: Covered) -> str | None:
        """They are not left out, since a judge can fail on just the worst answers."""
        if self.is_metric:
            summary = board.metrics.get(self.name)
            if summary is None or not summary.errors:
                return None
            return f"{summary.counts}: an error never passes. Score the batch again."
        figure = all_figures()[self.name]
        if figure.of_claims and batch.claims_left:
            runs = counted(batch.claims_left, "run")
            return f"the verifier failed on {runs}: an error never passes. Rescore the batch."
        if not (board.grade_errors and figure.of_grades):
            return None
        grader, (count, reason) = max(board.grade_errors.items(), key=lambda each: each[1])
        runs = counted(count, "run")
        return (
            f"the {grader} grader gave no verdict on {runs}: an error never passes. {reason[:300]}"
        )

    def unchecked(self, board: Board, batch: Covered) -> str | None:
        """Why its value does not speak for the batch, if it does not."""
        if errors := self.errors(board, batch):
            return errors
        coverage = self.coverage(batch)
        if coverage.unscored:
            return (
                f"it was never applied to {counted(coverage.unscored, 'run')} of "
                f"{board.n_runs:,}. Rescore the batch with its collection."
            )
        if not (coverage.runs and coverage.shortfall):
            return None
        if self.is_metric:
            return f"it {coverage.shortfall}: the others lack a field that it needs."
        figure = all_figures()[self.name]
        if figure.of_claims and batch.blank.any():
            return f"it {coverage.shortfall}: {batch.blank.sum():,} have an empty answer."
        return f"it {coverage.shortfall}: it needs {figure.needs}."


def find_gated(name: str, metrics: Sequence[str]) -> Gated:
    """A figure's name comes first."""
    if name in all_figures():
        return Gated(name, False)
    for known, is_metric in ((metrics, True), (all_figures(), False)):
        for candidate in known:
            if folded(candidate) == folded(name):
                return Gated(candidate, is_metric)
    hint = did_you_mean(name, [*all_figures(), *metrics])
    raise InputError(
        f"'{name}' is neither a figure nor a metric scored in this batch.{hint} "
        "`pentad board --all` lists both."
    )
