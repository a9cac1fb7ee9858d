"""What a figure is. The terminal, JSON, pages, gates and docs all read this one definition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pentad.board.runs import Mask, Runs
from pentad.board.sample import Method, Sample
from pentad.model.score import Axis
from pentad.stats.intervals import Floats

Better = Literal["higher", "lower"]
Unit = Literal["share", "score", "tokens", "usd", "ms", "number"]
Column = str | Callable[[Runs], Floats]  # a fact's name, or one number per run; NaN leaves it out

AXES: dict[Axis, str] = {
    "outcome": "Was it right?",
    "cost": "What did it take?",
    "efficiency": "Did it end cleanly?",
    "grounding": "Does it rest on real material?",
    "verification": "Does the system know when it is wrong?",
}


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    label: str
    axis: Axis
    better: Better | None  # None where neither direction is
    meaning: str
    needs: str  # what would supply it; completes "needs …"
    values: Column
    out_of: Column | None = None  # the denominator, where it is not one per run
    method: Method = "rate"
    unit: Unit = "share"
    headline: bool = False
    beside: str | None = None  # the figure that this one is held against, and shown with
    echoes: bool = False  # often moves exactly as the pass rate does, and then adds nothing
    by_verifier: bool = False  # rests on a verifier's verdicts
    remark: Callable[[Runs], str | None] | None = None  # said beside the value
    blames: Callable[[Runs], Mask] | None = None  # where `runs_behind` cannot tell from the values
    # For gates. A run that is `due` and not measured lacks something. By default all are due.
    due: Callable[[Runs], Mask] | None = None
    rests_on: str | None = None  # a fact that measured runs have, where the values do not show it
    of_grades: bool = False  # a grader's error is an error of this figure
    of_claims: bool = False  # due only on answers that claim something, and in the sample

    def measured(self, runs: Runs) -> Mask:
        if self.rests_on:
            return runs.known(self.rests_on)
        sizes = 0.0 if self.out_of is None else _read(self.out_of, runs)
        return np.isfinite(_read(self.values, runs) + sizes)

    def sample(self, runs: Runs) -> Sample:
        sizes = None if self.out_of is None else _read(self.out_of, runs)
        return Sample.of(self.method, _read(self.values, runs), runs.tasks, sizes)

    def runs_behind(self, runs: Runs) -> list[str]:
        """The runs that keep the figure from its best, worst first. For a figure with no better
        direction, those that add to it, largest first.
        """
        if self.blames:
            return runs.ids(self.blames(runs))
        weight = _read(self.values, runs)
        sizes = 1.0 if self.out_of is None else _read(self.out_of, runs)
        weight = sizes - weight if self.better == "higher" else weight + 0 * sizes
        rows = np.flatnonzero(weight > 0)
        return runs.ids(rows[np.argsort(-weight[rows], kind="stable")])


def _read(column: Column, runs: Runs) -> Floats:
    return runs[column] if isinstance(column, str) else column(runs)
