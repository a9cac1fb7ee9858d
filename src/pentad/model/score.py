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
        return bool(self.missing_field) if self.status == "skipped" else not self.passed
