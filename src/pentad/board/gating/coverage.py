"""How much of a batch a figure or a metric rests on, so that a gate does not pass on the rest."""

import math
from dataclasses import dataclass

import numpy as np

from pentad.board.metric_scores import MetricScores
from pentad.figures.figure import Figure
from pentad.figures.runs import Mask, Runs, numbered
from pentad.model.selection import Selection
from pentad.stats.intervals import Z
from pentad.store.engine.database import Tx
from pentad.store.runs.batches import CLAIMS_LEFT, CLAIMS_SAMPLE, is_scored_by_case, noted
from pentad.store.runs.records import answers_of
from pentad.text.claims import split_claims
from pentad.text.thinking import without_thinking
from pentad.text.wording import counted

_CLEARLY_FEWER = 0.9  # of the baseline's tasks


@dataclass(frozen=True, slots=True)
class Coverage:
    runs: int  # that it rests on
    due: int
    tasks: float  # that it rests on; one with half of its attempts measured is half a task
    sampled: float = 1.0  # the share of the runs that was chosen for it
    unscored: int = 0  # runs that a metric of the whole batch was never applied to

    @property
    def shortfall(self) -> str | None:
        if 2 * self.runs >= self.due:
            return None
        return f"rests on {self.runs:,} of the {counted(self.due, 'run')} that it was due on"

    def is_clearly_under(self, baseline: "Coverage", n_tasks: int) -> bool:
        """By over a tenth, and by more than two batches of `n_tasks` differ by chance."""
        sampled = min(self.sampled, baseline.sampled)  # as if both had drawn the smaller sample
        mine, theirs = (each.tasks * sampled / each.sampled for each in (self, baseline))
        drawn = max(n_tasks * sampled, mine, theirs, 1)
        share = (mine + theirs) / (2 * drawn)
        chance = Z * math.sqrt(2 * drawn * share * (1 - share))
        return mine < _CLEARLY_FEWER * theirs and theirs - mine > chance


@dataclass(frozen=True)
class Covered:
    """A batch, as far as coverage goes. Its runs were loaded with their `thread_id`."""

    runs: Runs
    scores: dict[str, MetricScores]
    blank: Mask  # of the runs with no verdicts on claims, those with an empty answer
    claimless: Mask  # and those with nothing to check, such as refusals
    sample: int | None  # of runs, for the verifier
    claims_left: int  # runs on which the verifier failed
    by_case: bool  # each case chose its own metrics

    def of_figure(self, figure: Figure) -> Coverage:
        runs = self.runs
        measured = runs.measured(figure)
        due = measured | runs.each(figure.due)
        sampled, n_due = 1.0, int(due.sum())
        if figure.of_claims:
            n_due = int((due & ~self.claimless).sum())
            claiming = int(((runs["has_sources"] == 1) & ~self.claimless & ~self.blank).sum())
            if self.sample and self.sample < claiming:
                sampled = self.sample / claiming
                n_due = round(n_due * sampled)
        return Coverage(int(measured.sum()), n_due, self._tasks(measured), sampled)

    def of_metric(self, name: str) -> Coverage:
        runs, scores = self.runs, self.scores.get(name)
        if scores is None:
            return Coverage(0, 0, 0.0)
        is_scored = ~np.isnan(scores.values)
        lacking = int((scores.errors == 1).sum() + (scores.missing_fields == 1).sum())
        unscored = 0 if self.by_case else int((~self._reached(scores)).sum())
        # A thread's score is on one of its runs, so a task counts by the results that it has.
        tasks = runs.tasks[scores.rows]
        results = np.bincount(tasks, minlength=runs.n_tasks)
        worth = float((is_scored / results[tasks]).sum())
        scored = int(is_scored.sum())
        return Coverage(scored, scored + lacking + unscored, worth, unscored=unscored)

    def _reached(self, scores: MetricScores) -> Mask:
        """By run: it has a result of any kind, or its thread has the only one."""
        reached = np.zeros(len(self.runs), dtype=bool)
        reached[scores.rows] = True
        thread_ids = self.runs.extra["thread_id"]
        threads, _ = numbered(thread_ids)
        in_thread = np.not_equal(thread_ids, np.array(None))
        has_one = np.bincount(threads, reached)[threads] == 1
        reached |= in_thread & has_one
        return reached

    def _tasks(self, measured: Mask) -> float:
        tasks = self.runs.tasks
        return float((measured / np.bincount(tasks)[tasks]).sum())


def covered(tx: Tx, selection: Selection, runs: Runs, scores: dict[str, MetricScores]) -> Covered:
    batch = (tx, selection.project_id, str(selection.batch))
    blank, claimless = np.zeros((2, len(runs)), dtype=bool)
    if selection.production:  # rules score a sample, so what they passed over was not due
        return Covered(runs, scores, blank, ~(runs["n_claims"] > 0), None, 0, by_case=True)
    # No fact tells a refusal from an answer that was not checked, so those answers are read.
    is_checked = runs["n_claims"] > 0
    rows = np.flatnonzero(~is_checked & is_checked.any())
    used_no_tool = (runs["has_steps"] == 1) & (runs["has_sources"] != 1)
    answers = answers_of(tx, selection.project_id, runs.ids(rows))
    for row, (question, answer) in zip(rows, answers, strict=True):
        if not without_thinking(answer or "").strip():
            blank[row] = True
        else:
            claimless[row] = used_no_tool[row] or not split_claims(answer or "", question)
    notes = (
        noted(*batch, CLAIMS_SAMPLE),
        noted(*batch, CLAIMS_LEFT) or 0,
        is_scored_by_case(*batch),
    )
    return Covered(runs, scores, blank, claimless, *notes)
