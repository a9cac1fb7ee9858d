"""What would settle a "no evidence": what is ruled out already, and what more would have to run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pentad.board.compare import Comparison, Difference
from pentad.board.said import Said
from pentad.board.sample import Sample, scale_of
from pentad.board.wording import shown, shown_change
from pentad.figures.figure import Unit
from pentad.model.errors import InputError
from pentad.stats.intervals import Floats, Interval, Z
from pentad.stats.paired import FEWEST_TASKS
from pentad.stats.power import Spread, attempts_needed, more_tasks

DETECT = 5.0  # points of a share or a score, and per cent of an amount


@dataclass(frozen=True, slots=True)
class Price:
    """Of running one batch further."""

    attempts: float  # of a task
    per_run: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Settlement:
    unit: Unit
    detect: float  # in that unit
    low: float | None  # differences outside these are ruled out
    high: float | None
    more_tasks: int | None  # 0 where `detect` is ruled out; None where nothing can be told yet
    tasks_cost_usd: float | None = None
    attempts: int | None = None  # of each task in all, where that would do instead
    attempts_cost_usd: float | None = None
    times_the_traffic: float | None = None  # on each side, where nothing is paired

    def sentences(self) -> Iterator[Said]:
        size = shown_change(self.detect, self.unit).removeprefix("+")
        if self.low is None or self.high is None or (self.low, self.high) == (-1, 1):
            yield Said("No difference is ruled out yet.")
        else:
            low, high = (shown_change(end, self.unit) for end in (self.low, self.high))
            yield Said("A difference below {low} or above {high} is ruled out.", low=low, high=high)
        if self.more_tasks is None:
            yield Said("It takes {n} tasks to tell how many more are needed.", n=FEWEST_TASKS)
        elif not self.more_tasks:
            yield Said("That covers one of {size}, so nothing more needs to run.", size=size)
        elif times := self.times_the_traffic:
            yield Said(
                "To show one of {size}, each side needs about {times} times the traffic.",
                size=size,
                times=f"{times:,g}",
            )
        else:
            yield Said("To show one of {size}, add about {n:task}.", size=size, n=self.more_tasks)
            yield from _costing(self.tasks_cost_usd)
        if self.attempts:
            yield Said("Or bring each task to about {n} attempts.", n=self.attempts)
            yield from _costing(self.attempts_cost_usd)

    def __str__(self) -> str:
        return " ".join(map(str, self.sentences()))


def _costing(usd: float | None) -> Iterator[Said]:
    if usd is not None:
        yield Said("That would cost about {cost}.", cost=shown(usd, "usd"))


def checked_points(detect: float | None) -> float:
    if detect is not None and not 0.1 <= detect <= 100:
        raise InputError(f"--detect is in points, from 0.1 to 100, and not {detect:g}. Try 5.")
    return DETECT if detect is None else detect


def settlement(
    size: float,
    unit: Unit,
    interval: Interval | None,
    spread: Spread,
    prices: Sequence[Price] = (),
    *,
    samples: tuple[Sample, Sample] | None = None,
    critical: float = Z,
) -> Settlement:
    """`prices` are of every batch that would run. `samples` show whether attempts would help."""
    low, high = interval or (None, None)
    known: dict[str, Any] = {"unit": unit, "detect": size, "low": low, "high": high}
    if interval and -size < interval[0] and interval[1] < size:
        return Settlement(**known, more_tasks=0)
    if spread.tasks < FEWEST_TASKS:
        return Settlement(**known, more_tasks=None)
    tasks, attempts = more_tasks(spread, size, critical), None
    if samples and (within := _within(samples[0]) + _within(samples[1])) > 1e-12:
        now = 2 / sum(1 / _attempts(side) for side in samples)
        attempts = attempts_needed(spread, within, now, size, critical)

    def cost(runs: Sequence[float]) -> float | None:
        if not prices or any(price.per_run is None for price in prices):
            return None
        return sum(n * (price.per_run or 0) for n, price in zip(runs, prices, strict=True))

    repeats = [spread.tasks * max((attempts or 0) - price.attempts, 0) for price in prices]
    return Settlement(
        **known,
        more_tasks=tasks,
        tasks_cost_usd=cost([tasks * price.attempts for price in prices]),
        attempts=attempts,
        attempts_cost_usd=cost(repeats) if attempts else None,
    )


def _attempts(sample: Sample) -> float:
    return len(sample.values) / len(sample.by_task()[0])


def _within(sample: Sample) -> float:
    """The variance that a task's mean owes to its attempts. NaN where too few were repeated."""
    counts = np.bincount(sample.tasks)
    repeated = counts > 1
    if 2 * repeated.sum() < np.count_nonzero(counts) or (sample.sizes != 1).any():
        return math.nan
    means = np.bincount(sample.tasks, sample.values) / counts.clip(1)
    squares = np.bincount(sample.tasks, np.square(sample.values - means[sample.tasks]))
    return float((squares[repeated] / (counts * (counts - 1))[repeated]).mean())


def spread_between(a: Sample, b: Sample) -> Spread:
    """Both cover the same tasks. A ratio is linearised around each side's own value."""

    def by_task(side: Sample) -> Floats:
        totals, sizes = side.by_task()
        value = float(totals.sum() / sizes.sum())
        return value + (totals - value * sizes) / float(sizes.mean())

    trials = max(float(side.by_task()[1].mean()) for side in (a, b))
    step = 1 / trials if a.method == "rate" else 0.0
    return Spread.of(by_task(b) - by_task(a), bounded=a.method in ("rate", "score"), step=step)


def settle(found: Difference, points: float, prices: Sequence[Price] = ()) -> Settlement | None:
    """None where there is a verdict, or nothing to measure against. A difference that keeps no
    paired samples, as one between selections of traffic, is judged by its interval.
    """
    whole = 1 if found.unit in ("share", "score") else found.a or found.b or 0
    if found.unit == "score" and found.samples:
        whole = scale_of(*found.samples)[1]
    size = points / 100 * whole
    if found.changed or found.difference is None or not size:
        return None
    interval = None if found.low is None or found.high is None else (found.low, found.high)
    samples = found.samples
    if samples and samples[0].method in ("rate", "score", "mean"):
        spread = spread_between(*samples)
    else:
        tasks, samples = found.n_tasks if interval else 0, None
        spread = Spread.behind(found.difference, interval or (0, 0), tasks)
    advice = settlement(size, found.unit, interval, spread, prices, samples=samples)
    if found.samples is None and advice.more_tasks:
        times = math.ceil(10 + 10 * advice.more_tasks / spread.tasks) / 10
        return replace(advice, times_the_traffic=times if times < 10 else round(times))
    return advice


@dataclass(frozen=True)
class Settlements:
    """Those of a comparison, by name."""

    figures: dict[str, Settlement]
    metrics: dict[str, Settlement]

    @classmethod
    def of(cls, comparison: Comparison, detect: float | None) -> "Settlements":
        points, prices = checked_points(detect), [Price(*each) for each in comparison.prices]
        return cls(
            *(
                {name: it for name, each in found.items() if (it := settle(each, points, prices))}
                for found in (comparison.figures, comparison.metrics)
            )
        )


def comparison_json(comparison: Comparison, detect: float | None) -> dict[str, Any]:
    """It has the key `settle` only where a size was asked for."""
    result, settlements = comparison.to_json(), Settlements.of(comparison, detect)
    if passing := settlements.figures.get("pass_at_1"):
        result["summary"] += f" On the pass rate: {passing}"
    return result if detect is None else result | {"settle": asdict(settlements)}
