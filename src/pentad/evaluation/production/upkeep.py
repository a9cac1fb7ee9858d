"""Bring stored traces, spans and threads up to the scores that are wanted of them.

Online and offline evaluation both end here. A second pass, later or at the same time, adds nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from pentad.evaluation.claims.cross_examine import cross_examine
from pentad.evaluation.on_demand import Owed, score_owed
from pentad.evaluation.production.watch import Wanted, cases_of
from pentad.evaluation.workspace import Workspace
from pentad.judges.judge import JudgeBusyError
from pentad.metrics.registry import all_metrics
from pentad.model.case import Case
from pentad.model.names import name_key
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.scores import (
    ScoreKey,
    Standing,
    item_key,
    item_of,
    save_scores,
    score_key,
    standing_scores,
)
from pentad.text.masking import mask

Choose = Callable[[Tx], list[Wanted]]


def without_repeats(wanted: Iterable[Wanted]) -> list[Wanted]:
    """An item has one score for each metric, so the first collection to ask for it has it."""
    taken: set[tuple[str, str]] = set()
    kept = []
    for one in wanted:
        item = _wanted_item(one)
        metrics = [m for m in one.collection.active if (item, name_key(m.metric)) not in taken]
        taken.update((item, name_key(setting.metric)) for setting in metrics)
        if metrics:
            kept.append(replace(one, collection=replace(one.collection, metrics=tuple(metrics))))
    return kept


async def keep_scored(workspace: Workspace, choose: Choose) -> list[Score]:
    """Make and save what is missing or out of date, and return that.

    A collection's own score is made again only if what its metric reads has changed. A score
    from elsewhere stays, unless `overwrite` is set.
    """
    project_id = workspace.project_id

    def read(tx: Tx) -> tuple[list[Wanted], dict[ScoreKey, Standing]]:
        wanted = choose(tx)
        return wanted, standing_scores(tx, project_id, map(_wanted_item, wanted))

    wanted, standing = await workspace.store.aread(read)
    if await _check_claims(workspace, wanted):
        wanted, standing = await workspace.store.aread(read)

    def owed(one: Wanted, case: Case) -> Owed:
        item, name = _wanted_item(one), one.collection.name
        metrics = tuple(
            setting
            for setting in one.collection.metrics
            if one.overwrite or not _is_anothers(standing.get((item, mask(setting.metric))), name)
        )
        return Owed(case, one.collection, metrics)

    made, failure = await score_owed(workspace, map(owed, wanted, cases_of(wanted)), skip_done=True)
    if made:
        made = await workspace.store.awrite(lambda tx: _save(tx, project_id, made, standing))
    if failure:  # only now, so that one collection's busy judge does not hold up another's scores
        raise failure
    return made


def _wanted_item(wanted: Wanted) -> str:
    run, span = wanted.item.runs[0], wanted.item.span
    span_id, visit_at = span.span_id if span else None, wanted.visit.at if wanted.visit else None
    return item_key(wanted.target, run.run_id, span_id, run.thread_id, visit_at)


def _is_anothers(score: Standing | None, collection: str) -> bool:
    return score is not None and score.status == "scored" and score.collection != collection


def _save(
    tx: Tx, project_id: int, made: Sequence[Score], before: dict[ScoreKey, Standing]
) -> list[Score]:
    standing = standing_scores(tx, project_id, map(item_of, made), to_change=True)

    def is_new(score: Score) -> bool:
        key = score_key(score)
        if (now := standing.get(key)) is None:
            return True
        if now != before.get(key) and _is_anothers(now, str(score.collection)):
            return False  # someone asked for that one meanwhile
        repeats = now.fingerprint == score.fingerprint and now.collection == score.collection
        return not (repeats and (now.status != "error" or score.status == "error"))

    new = list(filter(is_new, made))
    save_scores(tx, project_id, new)
    return new


async def _check_claims(workspace: Workspace, wanted: Sequence[Wanted]) -> bool:
    """Give verdicts, and so the board's entailment figures, to the traces whose collection asks
    the verifier anyway. Returns whether a run changed.
    """
    run_ids = {
        str(one.item.runs[0].run_id)
        for one in wanted
        if one.target == "run" and any(m.metric in _on_claims() for m in one.collection.metrics)
    }
    if not run_ids:
        return False
    selection = Selection(project_id=workspace.project_id, run_ids=sorted(run_ids))
    examined = await cross_examine(workspace, selection)
    if isinstance(examined.error, JudgeBusyError):
        raise examined.error
    return examined.runs > 0


@cache
def _on_claims() -> frozenset[str]:
    return frozenset(each.name for each in all_metrics() if each.verified and not each.judged)
