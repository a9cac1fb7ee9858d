"""Conditions that a batch must meet, for CI. What was not measured never passes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pentad.board.build import Board, build_board
from pentad.board.compare import Comparison, Difference, compare
from pentad.board.figure import Unit
from pentad.board.figures import all_figures
from pentad.board.wording import NOT_MEASURED
from pentad.formats.values import folded
from pentad.model.errors import InputError, did_you_mean
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.stats.paired import beyond_chance
from pentad.store.database import Store
from pentad.text.wording import counted, listed

PASS_RATE = ".pass_rate"  # after a metric's name, in place of its mean
UNCHANGED = "unchanged"
_FIRST = "pass_at_1"


@dataclass(frozen=True, slots=True)
class Limit:
    kind: Literal["min", "max"]
    name: str  # of a figure or a metric
    bound: float


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    condition: str
    passed: bool
    value: float | None
    message: str


@dataclass(frozen=True, kw_only=True)
class GateResult:
    board: Board
    comparison: Comparison | None
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def notes(self) -> list[str]:
        return self.board.notes + (self.comparison.notes if self.comparison else [])

    @property
    def headline(self) -> str:
        checks = counted(len(self.checks), "check")
        if self.passed:
            return f"{self.board.batch} passed the gate: {checks}"
        failed = sum(not check.passed for check in self.checks)
        return f"{self.board.batch} failed the gate: {failed} of {checks}"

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
    checks = [_within(board, limit) for limit in limits]
    comparison = None if baseline is None else compare(store, baseline, selection)
    if comparison is not None:
        checks += _not_worse(board, comparison, watch, allow_chance)
    return GateResult(board=board, comparison=comparison, checks=checks)


def _find(name: str, metrics: Sequence[str]) -> tuple[str, bool]:
    """The name as it is stored, and whether it is a metric's. A figure's name comes first."""
    if name in all_figures():
        return name, False
    for known, is_metric in ((metrics, True), (all_figures(), False)):
        for candidate in known:
            if folded(candidate) == folded(name):
                return candidate, is_metric
    hint = did_you_mean(name, [*all_figures(), *metrics])
    raise InputError(
        f"'{name}' is neither a figure nor a metric scored in this batch.{hint} "
        "`pentad board --all` lists both."
    )


def _errors(board: Board, name: str, is_metric: bool) -> str | None:
    """A broken gold query is left out whatever the answer. A judge can fail on the worst ones."""
    if not is_metric:
        if "judge" not in board.grade_errors or all_figures()[name].axis != "outcome":
            return None
        runs = counted(board.grade_errors["judge"][0], "run")
        return f"the judge gave no verdict on {runs}: an error never passes. Rescore the batch."
    summary = board.metrics.get(name)
    if summary is None or not summary.errors:
        return None
    return f"{summary.counts}: an error never passes. Score the batch again."


def _within(board: Board, limit: Limit) -> Check:
    of_passes = limit.name.endswith(PASS_RATE)
    name, is_metric = _find(limit.name.removesuffix(PASS_RATE), list(board.metrics))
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
    if errors := _errors(board, name, is_metric):
        return Check(label, condition, False, value, errors)
    if value is None:
        return Check(label, condition, False, None, f"{NOT_MEASURED}: {lacking}")
    beyond = value > limit.bound if limit.kind == "min" else value < limit.bound
    interval = "" if low is None or high is None else f"95%: {_plain(low)} to {_plain(high)}, "
    message = f"{_plain(value, 6)} ({interval}{size})"
    return Check(label, condition, beyond or math.isclose(value, limit.bound), value, message)


def _plain(number: float, digits: int = 3) -> str:
    """In the unit that a limit is written in."""
    return f"{number:.0f}" if number >= 10**digits else f"{number:.{digits}g}"


def _not_worse(
    board: Board, comparison: Comparison, watch: Sequence[str], allow_chance: bool
) -> Iterator[Check]:
    condition = f"not worse than {comparison.a}"
    watched = _watched(comparison, watch)
    if not any(found.difference is not None for found in watched.values()) and not watch:
        yield Check("tasks", condition, False, None, "no task was measured in both batches")
        return
    # Twenty figures would each raise their own false alarms. So all but the pass rate can share
    # one allowance.
    shared = {key: d for key, d in watched.items() if key != (_FIRST, False)}
    p_values = [d.p_value or 0.0 if d.verdict == "worse" else 1.0 for d in shared.values()]
    counts = beyond_chance(p_values, [found.least_p for found in shared.values()])
    excused = {key for key, count in zip(shared, counts, strict=True) if not count}
    for (name, is_metric), found in watched.items():
        passed, message = found.verdict != "worse", found.description
        if errors := _errors(board, name, is_metric):
            passed, message = False, errors
        elif found.difference is None:
            passed, message = False, f"{NOT_MEASURED} on the same tasks in both: {message}"
        elif not passed and (name, is_metric) in excused:
            passed = allow_chance
            message += f": worse, but within chance for one of {len(shared)} figures"
            message += "" if allow_chance else "; --allow-chance would pass it"
        elif found.changed:
            message += f": {found.verdict}"
        elif found.difference == 0:
            message = UNCHANGED
        yield Check(name, condition, passed, found.b, message)


def _watched(comparison: Comparison, watch: Sequence[str]) -> dict[tuple[str, bool], Difference]:
    """By name, and whether that is a metric's."""
    figures = comparison.figures if watch else comparison.distinct_figures
    every = {(name, False): found for name, found in figures.items()}
    every |= {(name, True): found for name, found in comparison.metrics.items()}
    if watch:
        chosen = [_find(name, list(comparison.metrics)) for name in watch]
        if aimless := [key[0] for key in chosen if every[key].better is None]:
            raise InputError(f"{listed(aimless)}: no direction is better. Use --min or --max.")
        return {key: every[key] for key in chosen}
    return {
        (name, is_metric): found
        for (name, is_metric), found in every.items()
        if found.better is not None
        and (found.difference is not None or _lost(name, is_metric, found))
    }


def _lost(name: str, is_metric: bool, found: Difference) -> bool:
    """Whether a headline or a metric that the baseline had is gone."""
    return found.a is not None and found.b is None and (is_metric or all_figures()[name].headline)
