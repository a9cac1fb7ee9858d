"""What a board is made from, and how that is read from the rows. `rollups/` has the other way."""

from collections.abc import Iterable
from dataclasses import dataclass

from pentad.board.causes import blamed_in
from pentad.board.findings import Signs, signs_in
from pentad.board.groups import Groups, Key, columns_for, grouped, places_in
from pentad.board.loading import Loaded, with_scores
from pentad.board.metric_scores import MetricSummary
from pentad.board.regression import Regression, find_regressions
from pentad.board.sample import Estimate, Sample, Sums, tenths
from pentad.board.series import TRAFFIC
from pentad.figures.figure import Count, Figure, all_figures
from pentad.figures.runs import Runs
from pentad.model.selection import Selection
from pentad.stats.intervals import Indices
from pentad.store.engine.database import Tx
from pentad.store.rollups.block import Columns
from pentad.store.runs.facts import load_facts, verifier_totals
from pentad.store.runs.lookups import count_marks
from pentad.store.runs.uses import USES_LENGTH, UseTotals, use_columns

ENTAILMENT = "citation_f1_entailment"  # the figure whose spread is shown beside the metrics'

Estimates = dict[str, Estimate]  # by figure


@dataclass(frozen=True, kw_only=True)
class BoardGroup:
    key: Key
    n_runs: int
    n_tasks: int
    figures: Estimates
    metrics: dict[str, MetricSummary]


@dataclass(frozen=True, kw_only=True)
class Summed:
    """What takes longest to work out, so that a batch's rollup keeps it."""

    figures: Estimates
    uses: UseTotals
    verifiers: list[tuple[str | None, str | None, int]]
    marks: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Totals(Summed):
    selection: Selection  # with its keys, where those were found first
    n_runs: int
    n_tasks: int
    count: Count
    metrics: dict[str, MetricSummary]
    results: dict[str, Sums]  # by metric
    tenths: dict[str, Indices]  # by metric
    entailment_tenths: Indices
    signs: Signs
    regressions: list[Regression]
    blamed: Columns
    groups: list[BoardGroup] | None  # None where they would be too many
    runs: Runs  # from rollups, a sample of them with a few facts
    from_rollups: bool = False

    def marked(self, *marks: str) -> int:
        """How many runs have any of these."""
        return sum(n for listed, n in self.marks.items() if any(mark in listed for mark in marks))


def read_with_uses(tx: Tx, selection: Selection, extra: Iterable[str]) -> tuple[Runs, UseTotals]:
    runs = load_facts(tx, selection, [*extra, "uses", USES_LENGTH])
    uses = use_columns(runs.extra.pop("uses"), runs.extra.pop(USES_LENGTH))
    return runs, UseTotals.of(uses, runs.extra["run_pk"])


def totals_of_rows(tx: Tx, selection: Selection, by: str | None) -> Totals:
    runs, uses = read_with_uses(tx, selection, TRAFFIC if selection.production else columns_for(by))
    loaded = with_scores(tx, selection, runs)
    return totals_of(tx, selection, by, loaded, sum_up(tx, selection, loaded[0], uses))


def sum_up(tx: Tx, selection: Selection, runs: Runs, uses: UseTotals) -> Summed:
    return Summed(
        figures=estimates_of(runs),
        uses=uses,
        verifiers=verifier_totals(tx, selection) if (runs["n_claims"] > 0).any() else [],
        marks=count_marks(tx, selection),
    )


def totals_of(
    tx: Tx, selection: Selection, by: str | None, loaded: Loaded, summed: Summed
) -> Totals:
    runs, scores = loaded
    return Totals(
        selection=selection,
        n_runs=len(runs),
        n_tasks=runs.n_tasks,
        count=runs.count,
        metrics={name: found.summary(runs) for name, found in scores.items()},
        results={name: found.results for name, found in scores.items()},
        tenths={name: tenths(found.values) for name, found in scores.items()},
        entailment_tenths=tenths(runs[ENTAILMENT]),
        signs=signs_in(runs),
        regressions=find_regressions(tx, runs, scores) if selection.production else [],
        blamed=blamed_in(runs),
        groups=[] if by is None else groups_of(loaded, summed.figures, grouped(tx, runs, by)),
        runs=runs,
        **vars(summed),
    )


def estimates_of(runs: Runs, figures: Iterable[Figure] | None = None) -> Estimates:
    figures = all_figures().values() if figures is None else figures
    found = {figure.name: Sample.under(figure, runs).estimate() for figure in figures}
    return dict.fromkeys(all_figures(), Estimate()) | found


def groups_of(loaded: Loaded, whole: Estimates, split: Groups | None) -> list[BoardGroup] | None:
    if split is None:
        return None
    (runs, scores), groups = loaded, []
    measured = [all_figures()[name] for name, found in whole.items() if found.value is not None]
    by_run = {name: places_in(found.rows, len(runs)) for name, found in scores.items()}
    for key, rows in split:
        part = runs.take(rows)
        metrics = {name: scores[name].take(by_run[name](rows)).summary(runs) for name in scores}
        figures = estimates_of(part, measured)
        groups.append(
            BoardGroup(
                key=key, n_runs=len(part), n_tasks=part.n_tasks, figures=figures, metrics=metrics
            )
        )
    return groups
