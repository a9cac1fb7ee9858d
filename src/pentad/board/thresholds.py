"""A cascade at other thresholds of its gate, from what its runs recorded."""

from dataclasses import dataclass

import numpy as np

from pentad.board.sample import Estimate, Sample
from pentad.board.spending import run_costs, whole
from pentad.figures.runs import Runs
from pentad.stats.intervals import Floats

_MOST_EACH_WAY = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class GateThreshold:
    shift: float  # from the gate as it ran; below 0 is looser
    threshold: float | None  # None where the gate has several, which all shift alike
    escalation_rate: float
    not_run: int  # answers that it would escalate, and for which the stronger agent never ran
    pass_rate: Estimate
    cost_usd: Estimate  # of a run

    @property
    def label(self) -> str:
        return f"{self.shift:+.3g}" if self.threshold is None else f"{self.threshold:.3g}"


def gate_thresholds(runs: Runs) -> list[GateThreshold]:
    """Those at which some run changes sides, the loosest first. Empty for a gate with no score."""
    if not (runs.known("gate_margin") & runs.known("cheap_errored")).any():
        return []
    runs = runs.take(runs.known("cheap_errored"))
    margins = np.unique(runs["gate_margin"][runs.known("gate_margin")])
    set_at = np.unique(runs["gate_threshold"][runs.known("gate_margin")])
    threshold = float(set_at[0]) if len(set_at) == 1 and not np.isnan(set_at[0]) else None
    shifts = [*_thinned(margins[margins < 0]), 0.0, *_thinned(margins[margins > 0])]
    return [_at(runs, shift, threshold) for shift in shifts]


def _thinned(shifts: Floats) -> list[float]:
    places = np.linspace(0, len(shifts) - 1, min(len(shifts), _MOST_EACH_WAY))
    return [float(shifts[round(place)]) for place in places]


def _at(runs: Runs, shift: float, threshold: float | None) -> GateThreshold:
    # With no margin, as after a crash or a metric's error, a run stays as it went.
    was = runs["escalated"] == 1
    escalates = np.where(runs.known("gate_margin"), runs["gate_margin"] < shift, was)
    spared, not_run = was & ~escalates, int((escalates & ~was).sum())
    graded = runs.known("success")
    passed = np.where(spared, runs["cheap_success"], runs["success"])[graded]
    cheap = runs["cheap_cost_usd"] + runs["gate_cost_usd"]
    spent = whole(np.where(spared, cheap, run_costs(runs)), runs)
    is_known = not not_run and not np.isnan(passed).any()
    return GateThreshold(
        shift=shift,
        threshold=None if threshold is None else round(threshold + shift, 9),
        escalation_rate=float(escalates.mean()),
        not_run=not_run,
        pass_rate=Sample.of("rate", passed, runs.tasks[graded]).estimate()
        if is_known
        else Estimate(),
        cost_usd=Estimate() if not_run else spent.estimate(),
    )
