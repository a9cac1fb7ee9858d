"""A figure or a metric as a value for each run, with its time and thread."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from pentad.board.metric_scores import MetricScores
from pentad.board.sample import Estimate, Sample
from pentad.figures.figure import PERCENTILES, Better, Figure, Method, Unit, all_figures
from pentad.figures.runs import Mask, Runs
from pentad.model.score import Axis
from pentad.stats.intervals import Floats, Indices
from pentad.stats.paired import Change
from pentad.stats.unpaired import FEWEST_THREADS, unpaired_change

TOO_FEW = "too few to say"
TRAFFIC = ("listed_at", "thread_id")  # the columns that a series needs
ENTRIES = ("values", "sizes", "pks", "times", "threads")  # and those that it has


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """A figure or a metric in some runs."""

    name: str
    is_metric: bool
    axis: Axis
    unit: Unit
    better: Better | None
    method: Method

    @abstractmethod
    def __len__(self) -> int:
        """How many runs count, or how many scores."""

    @property
    @abstractmethod
    def n_threads(self) -> int: ...

    @property
    @abstractmethod
    def value(self) -> float | None: ...

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @property
    def is_sum(self) -> bool:
        """Then it grows with the traffic, and two stretches of that cannot be compared."""
        return self.method in ("count", "total")


def of_figure(figure: Figure) -> dict[str, Any]:
    """A `Measure`'s fields."""
    fields = ("name", "axis", "unit", "better", "method")
    return {"is_metric": False} | {name: getattr(figure, name) for name in fields}


def of_metric(name: str, axis: Axis) -> dict[str, Any]:
    scored = {"unit": "score", "better": "higher", "method": "score"}
    return {"is_metric": True, "name": name, "axis": axis} | scored


@dataclass(frozen=True, kw_only=True)
class Series(Measure):
    """One entry for each run that counts, or for each score."""

    values: Floats
    sizes: Floats
    pks: Indices  # of the runs
    times: Indices  # in seconds since 1970
    threads: Indices  # a trace with no thread has a number of its own

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Mask | Indices) -> Self:
        return replace(self, **{name: getattr(self, name)[chosen] for name in ENTRIES})

    @property
    def sample(self) -> Sample:
        return Sample(self.method, self.values, self.sizes, self.threads)

    @property
    def n_threads(self) -> int:
        return int(np.count_nonzero(np.bincount(self.threads)))

    @property
    def value(self) -> float | None:
        return self.sample.value

    def estimate(self) -> Estimate:
        return self.sample.estimate()

    def harm(self, bar: float | None = None) -> Floats:
        """The values as something that adds up and is worse when higher. For a percentile, that
        is whether a run is beyond `bar`: by default, the percentile itself.
        """
        values = self.values
        if self.method in PERCENTILES:
            beyond = self.value if bar is None else bar
            values = (values > (beyond or 0.0)).astype(np.float64)
        return self.sizes - values if self.better == "higher" else values


def all_series(
    runs: Runs, scores: Mapping[str, MetricScores], figures: Iterable[Figure] | None = None
) -> list[Series]:
    """Every figure, measured or not, and then every metric. The runs were loaded as `TRAFFIC`."""
    pks, times, every = runs.extra["run_pk"], runs.extra["listed_at"], np.arange(len(runs))

    def made(about: dict[str, Any], found: Sample) -> Series:
        rows = slice(None) if found.tasks is every else found.tasks
        placed: dict[str, Any] = {
            "pks": pks[rows],
            "times": times[rows],
            "threads": runs.related[rows],
        }
        return Series(**about, values=found.values, sizes=found.sizes, **placed)

    series = []
    for figure in all_figures().values() if figures is None else figures:
        values, sizes = runs.parts(figure)
        series.append(made(of_figure(figure), Sample.of(figure.method, values, every, sizes)))
    return series + [
        made(of_metric(name, each.axis), Sample.of("score", each.values, each.rows))
        for name, each in scores.items()
    ]


def change_between(a: Measure, b: Measure) -> Change | None:
    """B less A, unpaired, with a thread's traces as related. None where they are too few."""
    if a.is_sum or min(a.n_threads, b.n_threads) < FEWEST_THREADS:
        return None
    ends = []
    for found in (a.estimate(), b.estimate()):
        if found.value is None or found.low is None or found.high is None:
            return None
        ends.append((found.value, (found.low, found.high)))
    return unpaired_change(*ends[0], *ends[1])


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
