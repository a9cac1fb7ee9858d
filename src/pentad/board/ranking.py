"""Several designs on the same tasks: which cannot be told from the best, and what those take."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pentad.board.build import left_to_do
from pentad.board.loading import load
from pentad.board.pairing import pairing
from pentad.board.said import Said
from pentad.board.sample import Estimate, Sample, scale_of
from pentad.board.settling import Price, Settlement, checked_points, settlement, spread_between
from pentad.board.spending import costs, whole
from pentad.board.standards import graded_otherwise, joined
from pentad.board.wording import shown, shown_change
from pentad.figures.figure import GRADED_ANSWER, Unit, all_figures
from pentad.figures.runs import Runs
from pentad.model.errors import InputError, did_you_mean
from pentad.model.selection import Selection
from pentad.stats import paired
from pentad.stats.intervals import Floats
from pentad.stats.ranking import all_pairs, critical_at_length
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.runs.gradings import gradings
from pentad.store.scoring.measurements import measured_otherwise, ways_in

MOST_BATCHES = 20
PASS_RATE = "pass_at_1"


@dataclass(frozen=True, kw_only=True)
class Design:
    """Over the tasks that every ranked batch has."""

    batch: str
    quality: Estimate
    cost_usd: Estimate  # of a run
    latency_ms: Estimate
    difference: float  # from the best
    low: float | None
    high: float | None
    beaten_by: list[str]
    settle: Settlement | None  # against the best, where it cannot be told from it


@dataclass(frozen=True, kw_only=True)
class Ranking:
    batches: list[str]
    on: str
    n_tasks: int
    warnings: list[Said]  # to be read first
    designs: list[Design]  # the best first; none where nothing could be ranked
    cheapest: str | None = None  # of the contenders
    fastest: str | None = None
    as_cheap: Sequence[str] = ()  # the contenders that cannot be told from it in that
    as_fast: Sequence[str] = ()

    @property
    def unit(self) -> Unit:
        return "share" if self.on == PASS_RATE else "score"

    @property
    def contenders(self) -> list[Design]:
        """The best, and those that cannot be told from it."""
        return [design for design in self.designs if not design.beaten_by]

    def sentences(self) -> Iterator[Said]:
        if not self.designs:
            yield Said("Nothing was ranked.")
            return
        best, *others = self.contenders
        yield Said(
            "{batch} leads with {value} on {n:shared task}.",
            batch=best.batch,
            value=shown(best.quality.value, self.unit),
            n=self.n_tasks,
        )
        if not others:
            yield Said("Every other design falls short by more than chance explains.")
            return
        yield Said("Cannot be told from it: {batches}.", batches=joined(d.batch for d in others))
        by_name = {design.batch: design for design in self.designs}
        if self.cheapest:
            cost = shown(by_name[self.cheapest].cost_usd.value, "usd")
            yield Said(
                "Of these, the cheapest is {batch}, at {cost} a run.",
                batch=self.cheapest,
                cost=cost,
            )
        if self.as_cheap:
            yield Said("About as cheap: {batches}.", batches=joined(self.as_cheap))
        if self.fastest:
            time = shown(by_name[self.fastest].latency_ms.value, "ms")
            yield Said("The fastest is {batch}, at {time} a run.", batch=self.fastest, time=time)
        if self.as_fast:
            yield Said("About as fast: {batches}.", batches=joined(self.as_fast))
        for design in others:
            if design.batch in (self.cheapest, self.fastest) and design.low is not None:
                yield Said(
                    "{batch} may still be up to {gap} behind {best}.",
                    batch=design.batch,
                    gap=shown_change(-design.low, self.unit).removeprefix("+"),
                    best=best.batch,
                )

    @property
    def summary(self) -> str:
        return " ".join(map(str, self.sentences()))

    def to_json(self) -> dict[str, Any]:
        return {
            "batches": self.batches,
            "on": self.on,
            "n_tasks": self.n_tasks,
            "notes": list(map(str, self.warnings)),
            "summary": self.summary,
            "best": self.designs[0].batch if self.designs else None,
            "contenders": [design.batch for design in self.contenders],
            "cheapest": self.cheapest,
            "fastest": self.fastest,
            "designs": list(map(asdict, self.designs)),
        }


@dataclass(frozen=True)
class _Batch:
    name: str
    runs: Runs
    quality: Sample

    @property
    def measured(self) -> set[str]:
        return set(self.runs.task_ids[self.quality.tasks])

    def on(self, tasks: list[str]) -> "_Batch":
        """Only these tasks, numbered in their order."""
        place = {task: at for at, task in enumerate(tasks)}
        numbers = np.array([place.get(task, -1) for task in self.runs.task_ids], np.intp)
        of_runs, of_values = numbers[self.runs.tasks], numbers[self.quality.tasks]
        rows, kept = of_runs >= 0, of_values >= 0
        runs = replace(self.runs.take(rows), tasks=of_runs[rows], task_ids=np.array(tasks, object))
        values = self.quality.values[kept]
        return _Batch(self.name, runs, Sample.of(self.quality.method, values, of_values[kept]))

    @property
    def means(self) -> Floats:
        totals, sizes = self.quality.by_task()
        return totals / sizes

    @property
    def estimate(self) -> Estimate:
        """Each task weighs the same, however often it was tried."""
        means, count = self.means, len(self.quality.values)
        sizes = np.full(len(means), count / len(means) if self.quality.method == "rate" else 1.0)
        even = Sample(self.quality.method, means * sizes, sizes, np.arange(len(means)))
        return replace(even.estimate(), value=float(means.mean()), n=count)


def rank(
    store: Store,
    selections: Sequence[Selection],
    *,
    on: str | None = None,
    detect: float | None = None,
) -> Ranking:
    """`on` is a collection's metric, to rank by in place of the pass rate."""
    names, on, points = [str(s.batch) for s in selections], on or PASS_RATE, checked_points(detect)
    if not 2 <= len(names) <= MOST_BATCHES:
        raise InputError(f"Choose from 2 to {MOST_BATCHES} batches to compare, not {len(names)}.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"The batch '{twice}' is named twice. Name each once.")
    with store.read() as tx:
        batches, warnings = _read(tx, selections, on)
    measured = [batch.measured for batch in batches]
    tasks = sorted(set.intersection(*measured)) if len(batches) > 1 else []
    if len(batches) > 1:
        warnings = [*_sharing(batches, measured, len(tasks)), *warnings]
    ranking = Ranking(batches=names, on=on, n_tasks=len(tasks), warnings=warnings, designs=[])
    if not tasks:
        return ranking
    return _ranked(ranking, [batch.on(tasks) for batch in batches], points)


def _read(tx: Tx, selections: Sequence[Selection], on: str) -> tuple[list[_Batch], list[Said]]:
    """The batches that have the measure, each with the first one's ids for its tasks."""
    found, warnings, metrics = [], [], set[str]()
    for selection in selections:
        runs, scores = load(tx, selection)
        name, quality = str(selection.batch), Sample.under(all_figures()[PASS_RATE], runs)
        metrics |= scores.keys()
        if on != PASS_RATE:
            quality = scores[on].sample(runs) if on in scores else Sample.empty("score")
        if left_to_do(tx, selection):
            warnings.append(Said("{batch} is not finished.", batch=name))
        # Crashes alone are no grade: they would rank an ungraded batch last.
        is_measured = len(quality.values) and (
            on != PASS_RATE or (runs["errored"] == 1).all() or runs.count(GRADED_ANSWER)
        )
        if not is_measured:
            warnings.append(
                Said("{batch} has no {measure}, and is left out.", batch=name, measure=on)
            )
            continue
        found.append((selection, _Batch(name, runs, quality)))
        if (lacking := len(runs) - len(quality.values)) > 0:
            warnings.append(
                Said("{batch} has no {measure} for {n:run}.", batch=name, measure=on, n=lacking)
            )
    if on != PASS_RATE and on not in metrics:
        raise InputError(
            f"No batch has the metric '{on[:200]}'.{did_you_mean(on, metrics)} "
            f"They have: {joined([PASS_RATE, *sorted(metrics)])}."
        )
    if len(found) < 2:
        if metrics - {on}:
            others = joined(sorted(metrics - {on}))
            warnings.append(Said("Rank on a metric instead (--on): {metrics}.", metrics=others))
        return [], warnings
    (first, standard), *rest = found
    batches, graded = [standard], gradings(tx, first)
    for selection, batch in rest:
        pairs, two = pairing(tx, first, selection), (standard.name, batch.name)
        batches.append(replace(batch, runs=pairs.applied(batch.runs)))
        warnings += [
            Said("{batch}: {note}", batch=batch.name, note=str(note)) for note in pairs.notes
        ]
        if on == PASS_RATE:
            warnings += graded_otherwise(two, graded, gradings(tx, selection), pairs.renamed)
        elif ways := measured_otherwise(ways_in(tx, first), ways_in(tx, selection)).get(on):
            warnings.append(
                Said(
                    "{a} and {b} were judged differently ({one}; {other}).",
                    **dict(zip(("a", "b", "one", "other"), (*two, *ways), strict=True)),
                )
            )
    return batches, warnings


def _sharing(batches: list[_Batch], measured: list[set[str]], shared: int) -> Iterator[Said]:
    if shared < (in_any := len(set.union(*measured))):
        # To blame is the batch without which the others would share most.
        without = [
            len(set.intersection(*measured[:at], *measured[at + 1 :])) for at in range(len(batches))
        ]
        yield Said("The batches share only {n} of {all:task}.", n=shared, all=in_any)
        if len(batches) > 2 and max(without) > shared:
            odd = batches[int(np.argmax(without))].name
            yield Said("Without {batch}, they would share {n}.", batch=odd, n=max(without))
    if 0 < shared < paired.FEWEST_TASKS:
        yield Said(
            "With fewer than {n} tasks, no design can be told from another, so none is chosen.",
            n=paired.FEWEST_TASKS,
        )


def _ranked(ranking: Ranking, batches: list[_Batch], points: float) -> Ranking:
    batches = sorted(batches, key=lambda batch: -round(float(batch.means.mean()), 12))
    least, width = scale_of(*(batch.quality for batch in batches))
    best, pairs = batches[0], all_pairs((np.array([b.means for b in batches]) - least) / width)
    spent = {batch.name: costs(batch.runs) for batch in batches}
    waited = {batch.name: whole(batch.runs["latency_ms"], batch.runs) for batch in batches}
    prices = [Price(len(b.runs) / ranking.n_tasks, spent[b.name].value) for b in batches]
    is_enough = ranking.n_tasks >= paired.FEWEST_TASKS
    designs = []
    for at, batch in enumerate(batches):
        below, above = pairs.interval(at, 0)
        interval = (below * width, above * width) if at and is_enough else None
        beaten_by, settle = [batches[other].name for other in pairs.beating(at)], None
        if at and not beaten_by:
            samples, critical = (best.quality, batch.quality), critical_at_length(len(batches))
            spread, size = spread_between(*samples), points / 100 * width
            settle = settlement(
                size, ranking.unit, interval, spread, prices, samples=samples, critical=critical
            )
        low, high = interval or (None, None)
        designs.append(
            Design(
                batch=batch.name,
                quality=batch.estimate,
                cost_usd=spent[batch.name].estimate(),
                latency_ms=waited[batch.name].estimate(),
                difference=round(float(pairs.means[at] - pairs.means[0]) * width, 12) + 0.0,
                low=low,
                high=high,
                beaten_by=beaten_by,
                settle=settle,
            )
        )
    ranking = replace(ranking, designs=designs)
    if not is_enough:
        return ranking
    names = [design.batch for design in ranking.contenders]
    (cheapest, as_cheap), (fastest, as_fast) = _least(spent, names), _least(waited, names)
    warnings = list(ranking.warnings)
    if unpriced := [name for name in names if spent[name].value is None]:
        warnings.append(
            Said("Not priced in full, so never the cheapest: {batches}.", batches=joined(unpriced))
        )
    chosen: dict[str, Any] = {"cheapest": cheapest, "fastest": fastest}
    return replace(ranking, **chosen, as_cheap=as_cheap, as_fast=as_fast, warnings=warnings)


def _least(amounts: dict[str, Sample], names: list[str]) -> tuple[str | None, list[str]]:
    """The one that takes least, and those that cannot be told from it."""
    known = sorted(
        (name for name in names if amounts[name].value is not None),
        key=lambda name: amounts[name].value or 0,
    )
    if not known:
        return None, []

    def is_close(a: Sample, b: Sample) -> bool:
        both = np.intersect1d(a.tasks, b.tasks)
        sums = [np.bincount(s.tasks, part)[both] for s in (a, b) for part in (s.values, s.sizes)]
        return not len(both) or paired.ratio_change(*np.array(sums, float)).p_value > paired.ALPHA

    return known[0], [name for name in known[1:] if is_close(amounts[known[0]], amounts[name])]
