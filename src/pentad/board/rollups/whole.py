"""What a board is made from, out of rollups."""

from collections import defaultdict

import numpy as np

from pentad.board.causes import MOST_RUN_IDS
from pentad.board.findings import Signs
from pentad.board.groups import PERIOD_SECONDS, grouped, period_of, require_few
from pentad.board.rollups.days import Rollups
from pentad.board.rollups.falls import regressions_in
from pentad.board.rollups.summary import Summary, added
from pentad.board.rollups.tally import Tally, runs_of
from pentad.board.sample import TENTHS
from pentad.board.series import iso_time
from pentad.board.totals import ENTAILMENT, BoardGroup, Estimates, Totals, groups_of
from pentad.figures.runs import Runs
from pentad.stats.intervals import Indices
from pentad.stats.sampling import drawn
from pentad.stats.shift import DAY
from pentad.store.rollups.block import joined, taken
from pentad.store.runs.bulk import values_by_pk
from pentad.store.runs.uses import UseTotals


def totals_of_rollups(rollups: Rollups, by: str | None) -> Totals:
    summary = rollups.summary
    tallies, figures, uses = (
        [t for t in summary.tallies if t.n_runs],
        summary.figures(),
        UseTotals(),
    )
    for tally in tallies:
        uses.add(tally.uses)
    claims = added(
        {(verifier, language): n} for t in tallies for verifier, language, n in t.verifiers
    )
    return Totals(
        selection=rollups.selection,
        n_runs=summary.n_runs,
        n_tasks=summary.n_runs,
        count=summary.count,
        figures=figures,
        metrics=summary.metrics(),
        results=summary.results(),
        tenths={name: _tenths(summary, ways) for name, ways in summary.ways_by("name").items()},
        entailment_tenths=_tenths(summary, [ENTAILMENT]),
        signs=_signs(rollups, tallies),
        regressions=regressions_in(rollups),
        blamed=joined([tally.blamed for tally in tallies]),
        uses=uses,
        verifiers=[(*by_whom, n) for by_whom, n in claims.items()],
        marks=added(tally.marks for tally in tallies),
        groups=[] if by is None else _groups(rollups, by, figures),
        runs=_sample(tallies, summary.is_graded),
        from_rollups=True,
    )


def _tenths(summary: Summary, names: list[str]) -> Indices:
    each = (t.tenths[name] for t in summary.tallies for name in names if name in t.tenths)
    return sum(each, np.zeros(TENTHS + 1, np.int64))


def _signs(rollups: Rollups, tallies: list[Tally]) -> Signs:
    sums, behind = added(tally.signs for tally in tallies), {}
    for code in tallies[0].behind:
        pks = np.concatenate([tally.behind[code] for tally in tallies])[-MOST_RUN_IDS:]
        behind[code] = values_by_pk(rollups.tx, pks, "run_id")
    if not rollups.summary.is_graded:  # a crash is then no wrong answer
        sums["wrong answers seen"] = 0
    return Signs(sums, behind)


def _sample(tallies: list[Tally], is_graded: bool) -> Runs:
    """The same share of each day's."""
    share = min(len(tally.sample["run_pk"]) / tally.n_runs for tally in tallies)
    some = [taken(t.sample, drawn(t.sample["run_pk"], round(share * t.n_runs))) for t in tallies]
    return runs_of({n: c for n, c in joined(some).items() if is_graded or n != "success"})


def _groups(rollups: Rollups, by: str, whole: Estimates) -> list[BoardGroup] | None:
    if PERIOD_SECONDS.get(by, 0) < DAY:
        runs, scores = rollups.load()
        return groups_of((runs, scores), whole, grouped(rollups.tx, runs, by, rollups.like_runs))
    by_start = defaultdict(list)
    for tally in rollups.summary.tallies:
        by_start[int(period_of(np.array(tally.day * DAY), by))].append(tally)
    parts = {start: rollups.summary.part(tallies) for start, tallies in sorted(by_start.items())}
    unmeasured = {name: found for name, found in whole.items() if found.value is None}
    require_few(by, len(parts))
    return [
        BoardGroup(
            key=iso_time(start),
            n_runs=part.n_runs,
            n_tasks=part.n_runs,
            figures=part.figures() | unmeasured,
            metrics=part.metrics(),
        )
        for start, part in parts.items()
        if part.n_runs
    ]
