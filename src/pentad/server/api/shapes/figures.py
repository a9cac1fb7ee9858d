"""Uploads; and boards, comparisons, rankings and gates, as `--json` prints them."""

from dataclasses import dataclass
from typing import NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from pentad.board.causes import CauseCount
from pentad.board.compare import Flip, Verdict
from pentad.board.findings import Finding
from pentad.board.gating.checks import Check
from pentad.board.groups import Key
from pentad.board.metric_scores import MetricSummary
from pentad.board.ranking import Design
from pentad.board.regression import Regression
from pentad.board.sample import Estimate
from pentad.board.settling import Settlements
from pentad.board.thresholds import GateThreshold
from pentad.board.verifiers import VerifierUse
from pentad.evaluation.upload import Uploaded as Uploaded
from pentad.model.facts import AgentUse
from pentad.model.score import Axis
from pentad.server.api.shapes.common import sometimes
from pentad.stats.correction import Confusion, Corrected
from pentad.store.queue.state import Setbacks


@dataclass(frozen=True, kw_only=True)
class Figure(Estimate):
    """`value` is null where it was not measured, and `needs` then says why."""

    axis: Axis
    needs: str = sometimes()
    verifiers: list[VerifierUse] = sometimes()
    remark: str = sometimes()
    corrected: Corrected = sometimes()


class Calibration(TypedDict):
    subject: str
    examiners: list[str]
    n_items: int
    n: int
    confusion: Confusion
    examiner_tpr: float | None
    examiner_tpr_low: float | None
    examiner_tpr_high: float | None
    examiner_tpr_n: int
    examiner_tnr: float | None
    examiner_tnr_low: float | None
    examiner_tnr_high: float | None
    examiner_tnr_n: int
    balanced_accuracy: float | None
    raw_rate: float | None
    corrected_rate: float | None
    corrected_rate_low: float | None
    corrected_rate_high: float | None
    threshold: float | None
    suggested_threshold: float | None
    suggested_accuracy: float | None
    random: bool
    warnings: list[str]
    notes: list[str]
    disagreements: list[str]
    borrowed: bool


@dataclass(frozen=True, kw_only=True)
class Metric(MetricSummary):
    calibration: Calibration = sometimes()


class PassK(TypedDict):
    k: int
    n_tasks: int
    pass_at_k: float | None
    pass_at_k_low: float | None
    pass_at_k_high: float | None
    pass_hat_k: float | None
    pass_hat_k_low: float | None
    pass_hat_k_high: float | None


class ToolUse(TypedDict):
    tool_name: str
    calls: int
    errors: int
    failed: int
    empty: int
    avg_latency: float | None


class _Measured(TypedDict):
    n_runs: int
    n_tasks: int
    figures: dict[str, Figure]
    metrics: dict[str, Metric]


@with_config(ConfigDict(extra="allow"))
class BoardGroup(_Measured):
    """It has `key` under the name of `by`, too."""

    key: Key


class Findings(TypedDict):
    findings: list[Regression | Finding]


class Board(_Measured, Findings):
    batch: str | None
    n_ungraded: int
    n_errored: int
    n_running: int
    unread: dict[str, int]
    unfinished: list[str]
    jobs: Setbacks
    pass_k: list[PassK]
    flaky_tasks: list[str]
    gate_thresholds: list[GateThreshold]
    tools: list[ToolUse]
    agents: list[AgentUse]
    causes: list[CauseCount]
    verifiers: list[VerifierUse]
    notes: list[str]
    from_rollups: bool
    by: NotRequired[str]
    groups: NotRequired[list[BoardGroup]]


class Difference(TypedDict):
    axis: Axis
    a: float | None
    b: float | None
    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None
    verdict: Verdict
    changed: bool
    n_tasks: int


class Comparison(TypedDict):
    a: str
    b: str
    n_tasks: int
    only_in_a: list[str]
    only_in_b: list[str]
    summary: str
    notes: list[str]
    figures: dict[str, Difference]
    metrics: dict[str, Difference]
    improved: list[Flip]
    regressed: list[Flip]
    n_runs: NotRequired[dict[str, int]]
    settle: NotRequired[Settlements]


class Ranking(TypedDict):
    batches: list[str]
    on: str
    n_tasks: int
    notes: list[str]
    summary: str
    best: str | None
    contenders: list[str]
    cheapest: str | None
    fastest: str | None
    designs: list[Design]


class Gate(TypedDict):
    batch: str | None
    baseline: str | None
    passed: bool
    checks: list[Check]
    notes: list[str]
    junit: str
    markdown: str
