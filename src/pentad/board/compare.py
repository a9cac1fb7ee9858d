"""Batch B against batch A, task by task."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from pentad.board.build import left_to_do
from pentad.board.loading import load
from pentad.board.metric_scores import MetricScores
from pentad.board.pairing import pairing
from pentad.board.said import Said
from pentad.board.sample import Sample, scale_of
from pentad.board.spending import costs
from pentad.board.standards import graded_otherwise
from pentad.board.wording import shown, shown_change, shown_interval, shown_p
from pentad.figures.figure import PERCENTILES, Better, Unit, all_figures
from pentad.figures.runs import Runs, numbered
from pentad.model.constraint import STAYS
from pentad.model.score import Axis
from pentad.model.selection import Selection
from pentad.stats import paired
from pentad.stats.intervals import Indices
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.runs.facts import coordinates, verifier_totals
from pentad.store.runs.gradings import gradings
from pentad.store.scoring.measurements import measured_otherwise, ways_in
from pentad.text.wording import listed

Verdict = Literal["better", "worse", "no_evidence"]

_COORDINATES = {
    "model_name": "model",
    "temperature": "temperature",
    "seed": "seed",
    "max_messages": "message cap",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Difference:
    """Over the tasks that have this figure in both batches. With none, `a` and `b` are each
    batch's own value, and the rest is unknown.
    """

    axis: Axis
    unit: Unit
    better: Better | None
    a: float | None
    b: float | None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    least_p: float = 1.0
    n_tasks: int = 0
    samples: Annotated[tuple[Sample, Sample] | None, STAYS] = field(
        default=None, repr=False, compare=False
    )

    @property
    def changed(self) -> bool:
        """By more than chance explains."""
        return bool(self.difference) and self.p_value is not None and self.p_value <= paired.ALPHA

    @property
    def fell(self) -> bool:
        """Whether it moved the wrong way, by chance or not."""
        return bool(self.difference) and ((self.difference or 0) > 0) == (self.better == "lower")

    @property
    def verdict(self) -> Verdict:
        if not self.changed or self.better is None:
            return "no_evidence"
        return "worse" if self.fell else "better"

    def mirrors(self, other: "Difference") -> bool:
        """Whether both moved by as much, in either direction."""
        if self.difference is None or other.difference is None:
            return False
        return math.isclose(abs(self.difference), abs(other.difference))

    @property
    def description(self) -> str:
        return str(self.said)

    @property
    def values(self) -> Said:
        return Said("{a} to {b}", a=shown(self.a, self.unit), b=shown(self.b, self.unit))

    @property
    def said(self) -> Said:
        if self.difference is None or self.p_value is None:
            return self.values
        p = shown_p(self.p_value)
        parts = {"values": self.values, "change": shown_change(self.difference, self.unit)}
        parts["p"] = f"p {p}" if p.startswith("<") else f"p = {p}"
        interval = shown_interval(self.low, self.high, self.unit, change=True)
        if not interval:
            return Said("{values} ({change}, {p})", **parts)
        low, to, high = interval.partition(" to ")
        ends = Said("{low} to {high}", low=low, high=high) if to else interval
        return Said("{values} ({change}, 95% interval {ends}, {p})", ends=ends, **parts)

    def to_json(self) -> dict[str, Any]:
        names = ("axis", "a", "b", "difference", "low", "high", "p_value", "verdict", "changed")
        return {name: getattr(self, name) for name in (*names, "n_tasks")}


@dataclass(frozen=True, slots=True)
class Flip:
    """A task with another pass rate in B than in A."""

    task_id: str
    a: float
    b: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: str
    b: str
    n_tasks: int  # in both
    only_in_a: list[str]
    only_in_b: list[str]
    figures: dict[str, Difference]
    metrics: dict[str, Difference]
    improved: list[Flip]  # the largest change first
    regressed: list[Flip]
    warnings: list[Said]
    ids_in_b: dict[str, str] = field(default_factory=dict)  # of the tasks that B numbers otherwise
    prices: Sequence[tuple[float, float | None]] = ()  # each side's runs a task, and cost a run

    @property
    def distinct_figures(self) -> dict[str, Difference]:
        """Less those that only repeat the pass rate, as `pass_any` does with one attempt."""
        passing = self.figures["pass_at_1"]
        return {
            name: found
            for name, found in self.figures.items()
            if name == "pass_at_1" or not (all_figures()[name].echoes and found.mirrors(passing))
        }

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.warnings))

    @property
    def summary(self) -> str:
        """A paragraph for a report."""
        return " ".join(map(str, self.sentences()))

    def sentences(self) -> Iterator[Said]:
        named, passing = {"a": self.a, "b": self.b}, self.figures["pass_at_1"]
        if not self.n_tasks:
            yield Said("{b} and {a} have no task in common, so nothing was compared.", **named)
            return
        yield Said(
            "{b} was compared with {a} on the {n:task} that both ran.", **named, n=self.n_tasks
        )
        if 0 < passing.n_tasks < self.n_tasks:
            yield Said("The pass rate covers only the {n:,} graded in both.", n=passing.n_tasks)
        if passing.difference == 0:
            yield Said("The pass rate stayed at {rate}.", rate=shown(passing.a, "share"))
        elif passing.changed:
            verdict, how = Said(passing.verdict), passing.said
            yield Said("The pass rate is {verdict}: it went from {how}.", verdict=verdict, how=how)
        elif passing.difference is not None:
            yield Said(
                "The pass rate went from {how}, which chance could explain.", how=passing.said
            )
        rose, fell = len(self.improved), len(self.regressed)
        if fell:
            yield Said("It rose on {rose:task} and fell on {fell}.", rose=rose, fell=fell)
        elif rose:
            yield Said("It rose on {rose:task} and fell on none.", rose=rose)
        yield from self._other_changes(self.b, besides="pass_at_1")

    def _other_changes(self, judged: str, besides: str | None) -> Iterator[Said]:
        labels = {name: each.label for name, each in all_figures().items()}
        labelled: list[tuple[Said | str, Difference]] = [
            (Said(labels[name][0].lower() + labels[name][1:]), found)
            for name, found in self.distinct_figures.items()
            if name != besides
        ]

        def moves(chosen: Callable[[Difference], bool]) -> list[Said]:
            return [
                Said("{label} ({values})", label=label, values=found.values)
                for label, found in (*labelled, *self.metrics.items())
                if found.better and chosen(found)
            ]

        if worse := moves(lambda found: found.verdict == "worse"):
            yield Said("{b} is worse on {figures}.", b=judged, figures=worse)
        if better := moves(lambda found: found.verdict == "better"):
            yield Said("{b} is better on {figures}.", b=judged, figures=better)
        if close := moves(lambda found: paired.ALPHA < (found.p_value or 0) <= 2 * paired.ALPHA):
            yield Said("The evidence falls just short for {figures}.", figures=close)
        if not any(found.changed for found in (*self.figures.values(), *self.metrics.values())):
            yield Said("No figure gives evidence of a change, which does not prove there is none.")

    def to_json(self) -> dict[str, Any]:
        return {
            "a": self.a,
            "b": self.b,
            "n_tasks": self.n_tasks,
            "only_in_a": self.only_in_a,
            "only_in_b": self.only_in_b,
            "summary": self.summary,
            "notes": self.notes,
            "figures": {name: found.to_json() for name, found in self.figures.items()},
            "metrics": {name: found.to_json() for name, found in self.metrics.items()},
            "improved": [asdict(flip) for flip in self.improved],
            "regressed": [asdict(flip) for flip in self.regressed],
        }


def compare(store: Store, a: Selection, b: Selection) -> Comparison:
    with store.read() as tx:
        (a_runs, a_scores), (b_runs, b_scores) = load(tx, a), load(tx, b)
        notes = [
            Said("{batch} is not finished. {lack}", batch=s.batch, lack=lack)
            for s in (a, b)
            for lack in left_to_do(tx, s)
        ]
        notes += _confounded(coordinates(tx, a), coordinates(tx, b))
        pairs = pairing(tx, a, b)
        b_runs, notes = pairs.applied(b_runs), notes + pairs.notes
        names = (a.batch or "A", b.batch or "B")
        notes += graded_otherwise(names, gradings(tx, a), gradings(tx, b), pairs.renamed)
        notes += made_otherwise(Making.of(tx, a), Making.of(tx, b))
    numbers, task_ids = numbered(np.concatenate([a_runs.task_ids, b_runs.task_ids]))
    tasks = _Tasks(numbers[: a_runs.n_tasks], numbers[a_runs.n_tasks :], len(task_ids))
    a_name, b_name = names
    only_in_a = list(task_ids[np.setdiff1d(tasks.of_a, tasks.of_b)])
    only_in_b = list(task_ids[np.setdiff1d(tasks.of_b, tasks.of_a)])
    n_tasks = a_runs.n_tasks - len(only_in_a)
    for name, alone in ((a_name, only_in_a), (b_name, only_in_b)):
        if alone:
            notes.append(
                Said(
                    "Left out, since only {name} ran them: {n:task} ({ids}).",
                    name=name,
                    n=len(alone),
                    ids=listed(alone, 5),
                )
            )
    if 0 < n_tasks < paired.FEWEST_TASKS:
        notes.append(
            Said("With fewer than {n} tasks, no change can beat chance.", n=paired.FEWEST_TASKS)
        )

    figures = {}
    for name, each in all_figures().items():
        samples = Sample.under(each, a_runs), Sample.under(each, b_runs)
        figures[name] = tasks.difference(*samples, each.axis, each.unit, each.better)
    metrics = {}
    for name, either in sorted((a_scores | b_scores).items()):
        samples = _scores(a_scores.get(name), a_runs), _scores(b_scores.get(name), b_runs)
        metrics[name] = tasks.difference(*samples, either.axis, "score", "higher")
    for name, side in ((a_name, "a"), (b_name, "b")):
        lone = [
            figure
            for figure, found in (figures | metrics).items()
            if found.better and (found.a is None) != (found.b is None)
            if getattr(found, side) is not None
        ]
        if lone:
            notes.append(
                Said(
                    "Not compared, since only {name} has them: {figures}.",
                    name=name,
                    figures=listed(lone, 5),
                )
            )
    flips = _flips(a_runs, b_runs)
    return Comparison(
        a=a_name,
        b=b_name,
        n_tasks=n_tasks,
        only_in_a=only_in_a,
        only_in_b=only_in_b,
        figures=figures,
        metrics=metrics,
        improved=[flip for flip in flips if flip.b > flip.a],
        regressed=[flip for flip in flips if flip.b < flip.a],
        warnings=notes,
        ids_in_b={paired_as: own for own, paired_as in pairs.renamed.items()},
        prices=[(len(runs) / max(runs.n_tasks, 1), costs(runs).value) for runs in (a_runs, b_runs)],
    )


class Making(NamedTuple):
    """How a selection's scores and verdicts were made."""

    ways: set[str]
    verifiers: set[str | None]

    @classmethod
    def of(cls, tx: Tx, selection: Selection) -> "Making":
        return cls(ways_in(tx, selection), {row[0] for row in verifier_totals(tx, selection)})


def made_otherwise(a: Making, b: Making, *, are_traces: bool = False) -> list[Said]:
    notes = [
        Said(
            "{name} was measured in two ways ({one}; {other}), which can move it.",
            name=name,
            one=one,
            other=other,
        )
        for name, (one, other) in measured_otherwise(a.ways, b.ways).items()
    ]
    if a.verifiers and b.verifiers and a.verifiers != b.verifiers:
        notes.append(
            Said("Different verifiers checked the two sides, which alone can move their figures.")
            if are_traces
            else Said(
                "Different verifiers checked the batches, which alone can move their figures."
            )
        )
    return notes


@dataclass(frozen=True, slots=True)
class _Tasks:
    """One numbering of both batches' tasks, by each batch's own numbers."""

    of_a: Indices
    of_b: Indices
    count: int

    def difference(
        self, a: Sample, b: Sample, axis: Axis, unit: Unit, better: Better | None
    ) -> Difference:
        a_tasks, b_tasks = self.of_a[a.tasks], self.of_b[b.tasks]
        both = np.bincount(a_tasks, minlength=self.count) > 0
        both &= np.bincount(b_tasks, minlength=self.count) > 0
        renumbered = np.cumsum(both) - 1
        a_paired, b_paired = (
            Sample(s.method, s.values[both[t]], s.sizes[both[t]], renumbered[t[both[t]]])
            for s, t in ((a, a_tasks), (b, b_tasks))
        )
        if a_paired.value is None or b_paired.value is None:
            return Difference(axis=axis, unit=unit, better=better, a=a.value, b=b.value)
        change = _change(a_paired, b_paired)
        low, high = change.interval or (None, None)
        return Difference(
            axis=axis,
            unit=unit,
            better=better,
            a=a_paired.value,
            b=b_paired.value,
            difference=change.difference,
            low=low,
            high=high,
            p_value=change.p_value,
            least_p=change.least_p,
            n_tasks=int(both.sum()),
            samples=(a_paired, b_paired),
        )


def _change(a: Sample, b: Sample) -> paired.Change:
    if a.method in PERCENTILES:
        return paired.percentile_change(a.values, a.tasks, b.values, b.tasks, PERCENTILES[a.method])
    if a.method == "score":
        least, width = scale_of(a, b)
        found = paired.bounded_change(
            *a.scaled(least, width).by_task(), *b.scaled(least, width).by_task()
        )
        interval = found.interval and (found.interval[0] * width, found.interval[1] * width)
        return paired.Change(found.difference * width, interval, found.p_value, found.least_p)
    if a.method == "rate":
        return paired.bounded_change(*a.by_task(), *b.by_task())
    if a.method == "mean":
        return paired.ratio_change(*a.by_task(), *b.by_task())
    a_totals, b_totals = a.by_task()[0], b.by_task()[0]
    whole = np.full(len(a_totals), 1 / len(a_totals))  # a total is a ratio whose sizes sum to 1
    return paired.ratio_change(a_totals, whole, b_totals, whole)


def _scores(scores: MetricScores | None, runs: Runs) -> Sample:
    return scores.sample(runs) if scores else Sample.empty("score")


def _flips(a: Runs, b: Runs) -> list[Flip]:
    before, after = _pass_rates(a), _pass_rates(b)
    flips = [Flip(t, rate, after[t]) for t, rate in before.items() if after.get(t, rate) != rate]
    return sorted(flips, key=lambda flip: -abs(flip.b - flip.a))


def _pass_rates(runs: Runs) -> dict[str, float]:
    rates = zip(runs.task_ids, runs.pass_rates.tolist(), strict=True)
    return {task: rate for task, rate in rates if not math.isnan(rate)}


def _confounded(a: dict[str, set[Any]], b: dict[str, set[Any]]) -> list[Said]:
    def values(known: set[Any]) -> str:
        return listed(sorted(map(str, known)), 3)

    differing = [
        f"{label} ({values(a[name])} against {values(b[name])})"
        for name, label in _COORDINATES.items()
        if a[name] and b[name] and a[name] != b[name]
    ]
    if len(differing) < 2:
        return []
    return [
        Said(
            "The batches differ in {ways}, so a change cannot be put down to any one.",
            ways=listed(differing),
        )
    ]
