"""The condition that nothing is worse than in another batch, or in other traffic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pentad.board.build import Board
from pentad.board.compare import Comparison, Difference
from pentad.board.gating.checks import Check, Gated, find_gated
from pentad.board.gating.coverage import Covered
from pentad.board.series import TOO_FEW
from pentad.board.wording import NOT_MEASURED
from pentad.figures.figure import all_figures
from pentad.model.errors import InputError
from pentad.stats.paired import FEWEST_TASKS, beyond_chance
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.text.wording import counted, listed

UNCHANGED = "unchanged"
_FIRST = Gated("pass_at_1", False)
# Two batches are seldom timed on one machine under one load, which no test of chance allows for.
_NOISE_MS = 100
_NOISE_SHARE = 0.1


@dataclass(frozen=True)
class Baseline:
    board: Board
    comparison: Comparison
    new: Covered
    old: Covered
    watch: Sequence[str]  # by default, everything
    allow_chance: bool

    def checks(self) -> Iterator[Check]:
        comparison = self.comparison
        condition = f"not worse than {comparison.a}"
        fewer = min(self.old.runs.n_tasks, self.new.runs.n_tasks)
        if self._is_traffic and comparison.n_tasks < FEWEST_THREADS:
            message = f"{TOO_FEW}: each side needs {FEWEST_THREADS} threads or traces"
            yield Check("traces", condition, False, None, message)
            return
        if not self._is_traffic and 2 * comparison.n_tasks < max(fewer, 1):
            shared = counted(comparison.n_tasks, "task")
            message = f"the batches share {shared} of {self.old.runs.n_tasks:,}"
            yield Check("tasks", condition, False, None, message)
            return
        watched = self._watched()
        excused = self._excused(watched)
        for gated, found in watched.items():
            if fault := self._unchecked(gated, found):
                passed, message = False, fault
            else:
                passed, message = self._reading(gated, found, excused)
            yield Check(gated.name, condition, passed, found.b, message)

    @property
    def _is_traffic(self) -> bool:
        return self.board.selection.production

    def _is_major(self, gated: Gated) -> bool:
        return bool(self.watch) or gated.is_metric or all_figures()[gated.name].headline

    def _watched(self) -> dict[Gated, Difference]:
        comparison = self.comparison
        figures = comparison.figures if self.watch else comparison.distinct_figures
        every = {Gated(name, False): found for name, found in figures.items()}
        every |= {Gated(name, True): found for name, found in comparison.metrics.items()}
        if not self.watch:
            return {key: found for key, found in every.items() if self._by_default(key, found)}
        chosen = [find_gated(name, list(comparison.metrics)) for name in self.watch]
        if aimless := [key.name for key in chosen if every[key].better is None]:
            raise InputError(f"{listed(aimless)}: no direction is better. Use --min or --max.")
        return {key: every[key] for key in chosen}

    def _by_default(self, gated: Gated, found: Difference) -> bool:
        if found.better is None:
            return False
        if self._is_major(gated):
            is_lost = found.a is not None and found.b is None
            # The other figures that rest on a grade have the pass rate's errors.
            is_own = gated.is_metric or gated == _FIRST or all_figures()[gated.name].of_claims
            has_errors = is_own and gated.errors(self.board, self.new)
            is_lost |= self._is_traffic and is_own and found.a is not None  # or too few
            return found.difference is not None or is_lost or bool(has_errors)
        # Of a figure that nobody named, and that the baseline hardly has, nothing is said.
        is_thin = gated.coverage(self.old).shortfall and found.verdict != "worse"
        return found.difference is not None and not is_thin

    def _unchecked(self, gated: Gated, found: Difference) -> str | None:
        if fault := gated.unchecked(self.board, self.new):
            return fault
        if found.difference is None and self._is_traffic:
            return f"{TOO_FEW}: {found.description}"
        if found.difference is None:
            return f"{NOT_MEASURED} on the same tasks in both: {found.description}"
        new, old = gated.coverage(self.new), gated.coverage(self.old)
        if old.shortfall and found.verdict != "worse":
            return f"in the baseline it {old.shortfall}."
        if not self._is_traffic and new.is_clearly_under(old, self.old.runs.n_tasks):
            return f"it rests on {counted(new.runs, 'run')}, and in the baseline on {old.runs:,}."
        return None

    def _excused(self, watched: dict[Gated, Difference]) -> set[Gated]:
        """Twenty figures would each raise their own false alarms, so they share one allowance."""
        shared = {
            gated: found
            for gated, found in watched.items()
            if gated != _FIRST and (self.allow_chance or not self._is_major(gated))
            if not _is_noise(found)
        }
        p_values = [d.p_value or 0.0 if d.verdict == "worse" else 1.0 for d in shared.values()]
        counts = beyond_chance(p_values, [found.least_p for found in shared.values()])
        return {gated for gated, count in zip(shared, counts, strict=True) if not count}

    def _reading(self, gated: Gated, found: Difference, excused: set[Gated]) -> tuple[bool, str]:
        said = found.description
        if found.difference == 0:
            return True, UNCHANGED
        if found.verdict == "worse":
            if _is_noise(found):
                return True, f"{said}: slower, but within the noise of timing"
            if gated in excused:
                return True, f"{said}: worse, but within chance for one of many figures"
            return False, f"{said}: worse"
        is_rate = found.unit in ("share", "score") and self._is_major(gated)
        if is_rate and found.fell and self.comparison.n_tasks < FEWEST_TASKS:
            return False, f"{said}: worse, and under {FEWEST_TASKS} tasks cannot show it is chance"
        return True, f"{said}: better" if found.changed else said


def _is_noise(found: Difference) -> bool:
    if found.unit != "ms" or found.difference is None or found.a is None:
        return False
    return abs(found.difference) < max(_NOISE_MS, _NOISE_SHARE * found.a)
