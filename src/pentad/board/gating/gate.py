"""Conditions that a batch must meet, for CI. What was not measured never passes."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pentad.board.build import Board, build_board, left_to_do
from pentad.board.compare import Comparison, compare
from pentad.board.gating.baseline import Baseline
from pentad.board.gating.checks import Check, find_gated
from pentad.board.gating.coverage import Covered, covered
from pentad.board.loading import load
from pentad.board.rollups.days import load_traces
from pentad.board.series import TOO_FEW
from pentad.board.unpaired import UnpairedComparison, compare_selections
from pentad.board.wording import NOT_MEASURED
from pentad.figures.figure import Unit, all_figures
from pentad.model.errors import InputError
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.store.engine.store import Store
from pentad.text.wording import counted

PASS_RATE = ".pass_rate"  # after a metric's name, in place of its mean


@dataclass(frozen=True, slots=True)
class Limit:
    kind: Literal["min", "max"]
    name: str  # of a figure or a metric
    bound: float


@dataclass(frozen=True, kw_only=True)
class GateResult:
    board: Board
    comparison: Comparison | UnpairedComparison | None
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def notes(self) -> list[str]:
        return self.board.notes + (self.comparison.notes if self.comparison else [])

    @property
    def subject(self) -> str:
        return self.board.selection.description

    @property
    def headline(self) -> str:
        checks = counted(len(self.checks), "check")
        if self.passed:
            return f"{self.subject} passed the gate: {checks}"
        failed = sum(not check.passed for check in self.checks)
        return f"{self.subject} failed the gate: {failed} of {checks}"

    def to_json(self) -> dict[str, Any]:
        return {
            "batch": self.board.batch,
            "baseline": self.comparison.a if self.comparison else None,
            "passed": self.passed,
            "checks": [asdict(check) for check in self.checks],
            "notes": self.notes,
        }


def parse_limit(kind: Literal["min", "max"], text: str) -> Limit:
    """From NAME=X, where X is a number or a percentage."""
    name, _, number = (part.strip() for part in text.rpartition("="))
    try:
        bound = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        bound = math.nan
    if not name or not math.isfinite(bound):
        raise InputError(f"--{kind} takes FIGURE=NUMBER, such as pass_at_1=0.8, not '{text}'.")
    return Limit(kind, name, bound)


def gate(
    store: Store,
    selection: Selection,
    settings: Settings,
    *,
    limits: Sequence[Limit] = (),
    baseline: Selection | None = None,
    watch: Sequence[str] = (),
    allow_chance: bool = False,
) -> GateResult:
    """`watch` names what must not be worse than in `baseline`; by default, everything."""
    if (watch or allow_chance) and baseline is None:
        raise InputError("--watch and --allow-chance need a batch to compare with: --baseline.")
    if not limits and baseline is None:
        raise InputError("A gate needs a condition. Give --min, --max or --baseline.")
    board = build_board(store, selection, settings)
    new = _covered(store, selection)
    checks = _finished(selection, board.unfinished)
    if selection.production and board.n_runs < FEWEST_THREADS:
        message = f"{counted(board.n_runs, 'trace')}: {TOO_FEW}"
        checks.append(Check("traces", f"at least {FEWEST_THREADS}", False, board.n_runs, message))
        return GateResult(board=board, comparison=None, checks=checks)
    checks += [_within(board, new, limit) for limit in limits]
    if baseline is None:
        return GateResult(board=board, comparison=None, checks=checks)
    if baseline != selection:
        with store.read() as tx:
            checks += _finished(baseline, left_to_do(tx, baseline))
    comparing = compare_selections if selection.production else compare
    comparison, old = comparing(store, baseline, selection), _covered(store, baseline)
    checks += Baseline(board, comparison, new, old, watch, allow_chance).checks()
    return GateResult(board=board, comparison=comparison, checks=checks)


def _covered(store: Store, selection: Selection) -> Covered:
    with store.read() as tx:
        if selection.production:
            return covered(tx, selection, *load_traces(store, tx, selection))
        return covered(tx, selection, *load(tx, selection, ["thread_id"]))


def _finished(selection: Selection, lacks: Sequence[str]) -> list[Check]:
    """Only ever a failure: it is nobody's condition, and every gate's."""
    name = f"batch {selection.batch}"
    return [Check(name, "is finished", False, None, " ".join(lacks))] if lacks else []


def _within(board: Board, batch: Covered, limit: Limit) -> Check:
    of_passes = limit.name.endswith(PASS_RATE)
    name, is_metric = gated = find_gated(limit.name.removesuffix(PASS_RATE), list(board.metrics))
    if of_passes and not is_metric:
        raise InputError(f"Only a metric has {PASS_RATE}. Give the figure as {name}.")
    unit: Unit = "score"
    if is_metric:
        summary = board.metrics[name]
        value, low, high = summary.mean, summary.low, summary.high
        if of_passes:
            value, low, high = summary.pass_rate, summary.pass_low, summary.pass_high
        size = lacking = summary.counts
    else:
        found, figure = board.figures[name], all_figures()[name]
        value, low, high, unit = found.value, found.low, found.high, figure.unit
        size, lacking = f"n={found.n:,}", f"needs {figure.needs}"
    if unit in ("share", "score") and not 0 <= limit.bound <= 1:
        raise InputError(f"{name} goes from 0 to 1, so write a limit as 0.8 or as 80%.")

    condition = f"{'at least' if limit.kind == 'min' else 'at most'} {limit.bound:.10g}"
    label = name + PASS_RATE * of_passes
    if unchecked := gated.unchecked(board, batch):
        return Check(label, condition, False, value, unchecked)
    if value is None:
        return Check(label, condition, False, None, f"{NOT_MEASURED}: {lacking}")
    beyond = value > limit.bound if limit.kind == "min" else value < limit.bound
    interval = "" if low is None or high is None else f"95%: {_plain(low)} to {_plain(high)}, "
    message = f"{_plain(value, 6)} ({interval}{size})"
    return Check(label, condition, beyond or math.isclose(value, limit.bound), value, message)


def _plain(number: float, digits: int = 3) -> str:
    """In the unit that a limit is written in."""
    return f"{number:.0f}" if number >= 10**digits else f"{number:.{digits}g}"
