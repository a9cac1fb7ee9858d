"""Bring stored items up to the scores that they are owed: read what stands, score, and save.

Batches, test runs, requests, rules and sweeps all end here. A second pass, later or at the same
time, adds nothing.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from pentad.board.wording import shown
from pentad.judge_calls.parallel import each_in_parallel
from pentad.judge_calls.waiting import GRADE, SCORE, Waiting
from pentad.metric_collections.plan import Step
from pentad.metrics.graders import AWAITING_JUDGE
from pentad.metrics.graders.default import AWAITING_MODEL
from pentad.metrics.shapes.replies import together
from pentad.model.case import Case
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.model.usage import Usage
from pentad.scoring.step import Outcome, ScoringTask, perform, tasks_for
from pentad.store.engine.database import Tx
from pentad.store.scoring.scores import (
    Standing,
    item_of,
    retire_elsewhere_in_thread,
    save_scores,
    standing_scores,
)
from pentad.text.masking import mask
from pentad.text.wording import counted
from pentad.workspace import Workspace

_SCORES_A_WRITE = 500
_SECONDS_BETWEEN_WRITES = 1.0  # what a kill loses in between, the judges' cache still has
_REASONS_KEPT = 20


class Owed(NamedTuple):
    """One item, and the metrics that it should have scores for."""

    case: Case
    steps: Sequence[Step]
    overwrite: bool = False  # also in place of a score that came from elsewhere
    asked_at: datetime | None = None  # where someone asked for this very item to be scored
    among: Selection | None = None  # the runs of a batch, if it stands for a thread of them


class Due(NamedTuple):
    """One score of an `Owed`. It waits to be saved, and so holds no case, which can be large."""

    collection: str
    fingerprint: str
    before: Standing | None
    overwrite: bool
    asked_at: datetime | None
    among: Selection | None

    def is_met_by(self, old: Standing) -> bool:
        """A collection makes its own score again only if what its metric reads has changed. A
        request leaves any value as it is, unless it overwrites: then it leaves none.
        """
        overwrite, asked_at = self.overwrite, self.asked_at
        if asked_at and (overwrite or old.created_at >= asked_at):
            return old.created_at >= asked_at
        if not overwrite and old.status == "scored" and (asked_at or self._is_anothers(old)):
            return True
        return old.fingerprint == self.fingerprint and old.status != "error"

    def is_needless(self, made: Score, now: Standing) -> bool:
        """As things stand when it is to be saved."""
        if self.is_met_by(now):
            return True
        if self.asked_at:
            return False
        if now != self.before and now.status == "scored" and self._is_anothers(now):
            return True  # someone asked for that one meanwhile
        as_before = (now.fingerprint, now.reason) == (made.fingerprint, mask(made.reason or ""))
        return as_before and made.status == "error"

    def _is_anothers(self, score: Standing) -> bool:
        return score.collection != self.collection


@dataclass
class ScoreCounts:
    """What one pass did. Scores that were there already are not counted."""

    matched: int = 0  # items
    scored: int = 0
    skipped: int = 0
    errors: int = 0
    usage: Usage = field(default_factory=Usage)
    why_errors: Counter[str] = field(default_factory=Counter)
    why_skipped: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        status, reason = outcome.score.status, outcome.score.reason or ""
        self.scored += status == "scored"
        self.skipped += status == "skipped"
        self.errors += status == "error"
        self.usage.add(outcome.usage)
        reasons = self.why_errors
        if status == "skipped":
            reasons, reason = self.why_skipped, f"{outcome.score.metric} skipped: {reason}"
        if status != "scored" and (reason in reasons or len(reasons) < _REASONS_KEPT):
            reasons[reason] += 1

    def __str__(self) -> str:
        if not self.scored + self.skipped + self.errors:
            return "nothing new to score."
        said = f"{self.scored:,} scored, {self.skipped:,} skipped, {counted(self.errors, 'error')}"
        if calls := self.usage.calls:
            spent = self.usage.cost_usd
            cost = "cost unknown" if spent is None else shown(spent, "usd")
            said += f"; {counted(calls, 'judge call')}, {cost}"
        commonest = self.why_errors.most_common(3) + self.why_skipped.most_common(3)
        return "\n  ".join([f"{said}.", *(f"{n:,} × {reason}" for reason, n in commonest)])


def due_in(workspace: Workspace, page: Sequence[Owed]) -> Iterator[list[tuple[ScoringTask, Due]]]:
    """For each item that has any, the scores that are missing or out of date."""
    items = [item_of(owed.case) for owed in page]
    with workspace.store.read() as tx:
        standing = standing_scores(tx, workspace.project_id, items)
    for item, owed in zip(items, page, strict=True):
        missing, terms = [], (owed.overwrite, owed.asked_at, owed.among)
        for task in tasks_for(owed.case, owed.steps):
            before = standing.get((item, task.step.stored_name))
            due = Due(task.step.collection, task.fingerprint, before, *terms)
            if before is None or not due.is_met_by(before):
                missing.append((task, due))
        if missing:
            yield missing


async def keep_scored(
    workspace: Workspace,
    pages: AsyncIterable[Sequence[Owed]],
    steps: Iterable[Step],
    waiting: Waiting,
    *,
    advance: Callable[[int], None] = lambda scores: None,
) -> ScoreCounts:
    """Make what is due, and save as it goes. `steps` are all that the pages hold.

    A score whose judge cannot be had is left to `waiting`, and all others are still made.
    """
    summary = ScoreCounts()
    unsaved: list[tuple[Due, Score]] = []
    saved_at = time.monotonic()

    async def all_due() -> AsyncIterator[list[tuple[ScoringTask, Due]]]:
        async for page in pages:
            summary.matched += len(page)
            missing = await asyncio.to_thread(list, due_in(workspace, page))
            advance(sum(len(owed.steps) for owed in page) - sum(map(len, missing)))
            for of_item in missing:
                yield of_item

    async def work(of_item: list[tuple[ScoringTask, Due]]) -> None:
        """An item's scores are saved together, and so are listed in their collection's order."""
        outcomes = await together(perform(task) for task, _ in of_item)
        advance(len(outcomes))
        for (_, due), outcome in zip(of_item, outcomes, strict=True):
            if not _waits(outcome, waiting):
                summary.add(outcome)
                unsaved.append((due, outcome.score))
        if len(unsaved) >= _SCORES_A_WRITE or time.monotonic() > saved_at + _SECONDS_BETWEEN_WRITES:
            await save()

    async def save() -> None:
        nonlocal unsaved, saved_at
        made, unsaved, saved_at = unsaved, [], time.monotonic()
        if made:
            await workspace.store.awrite(partial(_save, workspace.project_id, made))

    try:
        await each_in_parallel(all_due(), work, _width(steps))
    finally:
        await save()
    return summary


def _waits(outcome: Outcome, waiting: Waiting) -> bool:
    """For its own judge, or for the grade that it rests on."""
    score = outcome.score
    lacks = score.reason if score.status == "error" else None
    if lacks == AWAITING_MODEL and waiting.ungraded is not None and score.run_id:
        waiting.ungraded.add(score.run_id)
        return True
    is_graded_later = lacks == AWAITING_JUDGE and waiting.counts[GRADE] > 0
    return waiting.holds(waiting.error if is_graded_later else outcome.busy, SCORE)


async def keep_page_scored(workspace: Workspace, owed: list[Owed], waiting: Waiting) -> None:
    """A job's one page."""

    async def one_page() -> AsyncIterator[list[Owed]]:
        yield owed

    steps = (step for one in owed for step in one.steps)
    await keep_scored(workspace, one_page(), steps, waiting)


def _width(steps: Iterable[Step]) -> int:
    """Enough items in hand that each judge's next call is ready when a slot comes free."""
    asked = Counter(step.judge.config for step in set(steps) if step.judge)
    return max(32, sum(2 * config.concurrency // each for config, each in asked.items()))


def _save(project_id: int, made: Sequence[tuple[Due, Score]], tx: Tx) -> None:
    due_of = {id(score): due for due, score in made}
    scores = [score for _, score in made]
    save_scores(tx, project_id, scores, lambda new, now: due_of[id(new)].is_needless(new, now))
    for due, score in made:
        if due.among and score.target == "run":
            retire_elsewhere_in_thread(tx, replace(due.among, thread_id=score.thread_id), score)
