"""What a metric returns, and the record that is kept of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Axis = Literal["outcome", "cost", "efficiency", "grounding", "verification"]
Target = Literal["run", "span", "thread"]
ScoreStatus = Literal["scored", "skipped", "error"]


@dataclass(frozen=True, slots=True)
class Scored:
    """A value from 0 to 1; higher is better."""

    value: float
    reason: str | None = None
    verdicts: list[dict[str, Any]] = field(default_factory=list)  # one per item judged


@dataclass(frozen=True, slots=True)
class Skipped:
    """There was nothing to check."""

    reason: str
    # There may have been something, but the case lacks the field that would show it.
    missing_field: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Failed:
    """The check itself went wrong."""

    reason: str
    raw: str | None = None  # the judge's reply, as it came


Result = Scored | Skipped | Failed


@dataclass(slots=True, kw_only=True)
class Score:
    """One metric's result on one item, with what it was made with."""

    score_id: int | None = None  # set by the store
    target: Target = "run"
    run_id: str | None = None
    span_id: str | None = None
    thread_id: str | None = None

    metric: str
    axis: Axis = "outcome"
    status: ScoreStatus
    value: float | None = None
    passed: bool | None = None
    reason: str | None = None  # or why it was skipped, or the error
    verdicts: list[dict[str, Any]] | None = None
    raw: str | None = None

    collection: str | None = None
    threshold: float | None = None
    strict_mode: bool = False
    settings: dict[str, Any] | None = None  # the whole metric setting, as it stood
    metric_version: str | None = None
    judge: str | None = None
    # A digest of the case, the settings, the version and the judge: equal means "already done".
    fingerprint: str = ""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    created_at: datetime | None = None  # set by the store

    missing_field: bool | None = None  # it was skipped for want of one
    visit_at: datetime | None = None  # which visit of a thread, by its start; None for the first

    @property
    def is_fault(self) -> bool:
        """Whether it failed, or should have been checked and was not."""
        if self.status == "skipped":
            return bool(self.missing_field)
        return self.status == "error" or self.passed is False  # another tool's may have no verdict


def reported_score(
    metric: str,
    value: float | None,
    *,
    passed: bool | None = None,
    threshold: float | None = None,
    reason: str | None = None,
    error: str | None = None,
    flaky: bool = False,
    **more: Any,
) -> Score:
    """As another tool computed it, on that tool's scale."""
    is_scored = value is not None and not error
    if passed is None and value is not None and threshold is not None:
        passed = value >= threshold
    return Score(
        metric=metric,
        status="scored" if is_scored else "error" if error else "skipped",
        value=value if is_scored else None,
        passed=passed if is_scored else None,
        reason=error or reason,
        missing_field=not (is_scored or error) or None,  # all that deepeval skips for
        threshold=threshold,
        settings={"reported": True, "flaky": flaky},
        **more,
    )
