"""Where the marks of a chart go. macros/charts.html draws them.

Positions are percentages of the plot, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pentad.board.sample import Estimate
from pentad.board.wording import shown
from pentad.figures.figure import Unit


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    label: str = ""

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(100 * min(1.0, max(0.0, share)), 2)


def from_zero(most: float, unit: Unit, label: str = "") -> Scale:
    """To a round number. Shares and scores always go to 1, so that charts can be compared."""
    if unit in ("share", "score") or not 1e-12 < most < 1e300:
        top = 1.0
    else:
        power = 10.0 ** math.floor(math.log10(most))
        top = next(step * power for step in (1, 2, 4, 6, 8, 10, 20) if step * power >= most)
    ticks = [(at, f"{at:.0%}" if unit == "share" else shown(at, unit)) for at in (0, top / 2, top)]
    if unit == "number":
        ticks = [(at, f"{at:,g}") for at, _ in ticks]
    return Scale(0, top, ticks, label)


def reach(estimates: Sequence[Estimate]) -> float:
    return max((found.high or found.value or 0 for found in estimates), default=0)


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    y: Estimate
    label: str
    across: Estimate | None = None  # the interval of x
    link: str | None = None


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    points: Sequence[Point]


@dataclass(frozen=True, slots=True, kw_only=True)
class Chart:
    kind: str  # lines, curve, points or bars
    title: str
    about: str = ""
    x: Scale
    y: Scale
    unit: Unit
    series: Sequence[Series]
    marks: Sequence[float] = ()  # places along x, numbered from 1

    @property
    def slot(self) -> float:
        """The width of one step of x."""
        return 100 / (self.x.high - self.x.low)
