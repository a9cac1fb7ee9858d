"""A figure or a metric as a value for each run, with its time and thread."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np

from pentad.board.metric_scores import MetricScores
from pentad.board.sample import Sample
from pentad.figures.figure import PERCENTILES, Better, Figure, Method, Unit, all_figures
from pentad.figures.runs import Mask, Names, Runs, numbered
from pentad.model.score import Axis
from pentad.stats.intervals import Floats, Indices
from pentad.stats.paired import Change
from pentad.stats.unpaired import FEWEST_THREADS, unpaired_change

TOO_FEW = "too few to say"


@dataclass(frozen=True, kw_only=True)
class Series:
    """One entry for each run that counts, or for each score. Its value is that of its `sample`."""

    name: str
    is_metric: bool
    axis: Axis
    unit: Unit
    better: Better | None
    method: Method
    values: Floats
    sizes: Floats
    pks: Indices  # of the runs
    times: Indices  # in seconds since 1970
    threads: Indices  # a trace with no thread has a number of its own

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Mask | Indices) -> Self:
        names = ("values", "sizes", "pks", "times", "threads")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def sample(self) -> Sample:
        return Sample(self.method, self.values, self.sizes, self.threads)

    @property
    def n_threads(self) -> int:
        return int(np.count_nonzero(np.bincount(self.threads)))

    @property
    def is_sum(self) -> bool:
        """Then it grows with the traffic, and two stretches of that cannot be compared."""
        return self.method in ("count", "total")

    def harm(self, bar: float | None = None) -> Floats:
        """The values as something that adds up and is worse when higher. For a percentile, that
        is whether a run is beyond `bar`: by default, the percentile itself.
        """
        values = self.values
        if self.method in PERCENTILES:
            beyond = self.sample.value if bar is None else bar
            values = (values > (beyond or 0.0)).astype(np.float64)
        return self.sizes - values if self.better == "higher" else values


def thread_numbers(thread_ids: Names, pks: Indices) -> Indices:
    """Entries of a trace with no thread, such as its spans' scores, get that trace's own number."""
    numbers, _ = numbered(thread_ids)
    is_alone = np.equal(thread_ids, np.array(None))
    return np.where(is_alone, len(numbers) + np.unique(pks, return_inverse=True)[1], numbers)


def all_series(runs: Runs, scores: Mapping[str, MetricScores]) -> list[Series]:
    """Every figure, measured or not, and then every metric. The runs were loaded with `listed_at`,
    and with `thread_id` unless threads are to be ignored.
    """
    pks, times, ids = runs.extra["run_pk"], runs.extra["listed_at"], runs.extra.get("thread_id")
    threads = np.arange(len(runs)) if ids is None else thread_numbers(ids, pks)

    def made(name: str, figure: Figure | None, axis: Axis, found: Sample) -> Series:
        rows = slice(None) if figure and len(found.tasks) == len(runs) else found.tasks
        return Series(
            name=name,
            is_metric=figure is None,
            axis=axis,
            unit=figure.unit if figure else "score",
            better=figure.better if figure else "higher",
            method=found.method,
            values=found.values,
            sizes=found.sizes,
            pks=pks[rows],
            times=times[rows],
            threads=threads[rows],
        )

    every, series = np.arange(len(runs)), []
    for name, figure in all_figures().items():
        values, sizes = runs.parts(figure)
        found = Sample.of(figure.method, values, every, sizes)
        series.append(made(name, figure, figure.axis, found))
    return series + [
        made(name, None, each.axis, Sample.of("score", each.values, each.rows))
        for name, each in scores.items()
    ]


def change_between(a: Series, b: Series) -> Change | None:
    """B less A, unpaired, with a thread's traces as related. None where they are too few."""
    if a.is_sum or min(a.n_threads, b.n_threads) < FEWEST_THREADS:
        return None
    ends = []
    for found in (a.sample.estimate(), b.sample.estimate()):
        if found.value is None or found.low is None or found.high is None:
            return None
        ends.append((found.value, (found.low, found.high)))
    return unpaired_change(*ends[0], *ends[1])


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
