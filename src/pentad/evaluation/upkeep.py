"""Bring stored traces, spans and threads up to the scores that are wanted of them.

Online and offline evaluation both end here. A second pass, later or at the same time, adds nothing.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from pentad.evaluation.cross_examine import cross_examine
from pentad.evaluation.on_demand import score_or_explain
from pentad.evaluation.watch import Wanted, cases_of
from pentad.evaluation.workspace import Workspace
from pentad.judges.judge import JudgeBusyError
from pentad.metrics.registry import all_metrics, name_key
from pentad.model.case import Case
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.history import Standing, standing_scores, stored_threads
from pentad.store.scores import item_key, save_scores
from pentad.text.masking import mask

Choose = Callable[[Tx], list[Wanted]]


def without_repeats(wanted: Iterable[Wanted]) -> list[Wanted]:
    """An item has one score for each metric, so the first collection to ask for it has it."""
    taken: set[tuple[str, str]] = set()
    kept = []
    for one in wanted:
        item = _item_of(one)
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

    def read(tx: Tx) -> tuple[list[Wanted], dict[tuple[str, str], Standing]]:
        wanted = choose(tx)
        return wanted, standing_scores(tx, project_id, map(_item_of, wanted))

    wanted, standing = await workspace.store.aread(read)
    if await _check_claims(workspace, wanted):
        wanted, standing = await workspace.store.aread(read)

    alike: dict[tuple[str, ...], tuple[Wanted, list[Case]]] = {}
    for one, case in zip(wanted, cases_of(wanted), strict=True):
        item, name = _item_of(one), one.collection.name
        owed = tuple(
            setting
            for setting in one.collection.metrics
            if one.overwrite or not _is_anothers(standing.get((item, mask(setting.metric))), name)
        )
        if owed:
            narrowed = replace(one, collection=replace(one.collection, metrics=owed))
            key = (name, *(setting.metric for setting in owed))
            alike.setdefault(key, (narrowed, []))[1].append(case)
    scoring = [
        score_or_explain(workspace, cases, one.collection, one.collection.metrics, skip_done=True)
        for one, cases in alike.values()
    ]
    results = await asyncio.gather(*scoring, return_exceptions=True)
    made = [score for some in results if isinstance(some, list) for score in some]
    if made:
        made = await workspace.store.awrite(lambda tx: _save(tx, project_id, made, standing))
    # Only now, so that one collection's busy judge does not hold up another's scores.
    for failure in results:
        if isinstance(failure, BaseException):
            raise failure
    return made


def _item_of(wanted: Wanted) -> str:
    run, span = wanted.item.runs[0], wanted.item.span
    return item_key(wanted.target, run.run_id, span.span_id if span else None, run.thread_id)


def _is_anothers(score: Standing | None, collection: str) -> bool:
    return score is not None and score.status == "scored" and score.collection != collection


def _save(
    tx: Tx, project_id: int, made: Sequence[Score], before: dict[tuple[str, str], Standing]
) -> list[Score]:
    keys = [(item_key(s.target, s.run_id, s.span_id, s.thread_id), mask(s.metric)) for s in made]
    standing = standing_scores(tx, project_id, {item for item, _ in keys}, to_change=True)
    threads = {str(score.thread_id) for score in made if score.target == "thread"}
    gone = threads - stored_threads(tx, project_id, threads)

    def is_new(score: Score, key: tuple[str, str]) -> bool:
        if score.target == "thread" and score.thread_id in gone:
            return False
        if (now := standing.get(key)) is None:
            return True
        if now != before.get(key) and _is_anothers(now, str(score.collection)):
            return False  # someone asked for that one meanwhile
        repeats = now.fingerprint == score.fingerprint and now.collection == score.collection
        return not (repeats and (now.status != "error" or score.status == "error"))

    new = [score for score, key in zip(made, keys, strict=True) if is_new(score, key)]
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
