"""Scoring as a job: of what was asked for, or of what rules and sweeps want."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any

from pentad.evaluation.claims.cross_examine import cross_examine
from pentad.evaluation.on_demand import Items, note_scored
from pentad.evaluation.production.online import wanted_by_rules
from pentad.evaluation.production.watch import Wanted, cases_of
from pentad.evaluation.scoring.keep import Owed, keep_scored
from pentad.evaluation.scoring.plan import Step, steps_regardless
from pentad.evaluation.workspace import Workspace
from pentad.judges.judge import JudgeBusyError
from pentad.metrics.registry import all_metrics
from pentad.model.collection import Collection
from pentad.model.errors import NotFoundError
from pentad.model.selection import Selection
from pentad.store.database import Tx

Choose = Callable[[Tx], list[Wanted]]


async def score_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "score" job: by the collection that it carries, or else as the rules now stand."""
    store, project_id = workspace.store, workspace.project_id
    if "collection" not in payload:
        return await score_wanted(workspace, partial(wanted_by_rules, project_id, payload))
    collection = Collection.from_json(payload["collection"], "The job's collection")
    cases = await store.aread(partial(Items(**payload["items"]).cases, project_id))
    steps = await asyncio.to_thread(steps_regardless, workspace, collection)
    asked_at = datetime.fromisoformat(payload["asked_at"])
    await _score(workspace, [Owed(case, steps, payload["overwrite"], asked_at) for case in cases])
    if test_run_id := payload["test_run_id"]:
        with suppress(NotFoundError):  # it was deleted meanwhile
            await store.awrite(partial(note_scored, project_id, test_run_id))


async def score_wanted(workspace: Workspace, choose: Choose) -> None:
    await _score(workspace, await owed_to(workspace, choose))


async def _score(workspace: Workspace, owed: list[Owed]) -> None:
    async def one_page() -> AsyncIterator[list[Owed]]:
        yield owed

    steps = (step for one in owed for step in one.steps)
    await keep_scored(workspace, one_page(), steps, raise_busy=True)


async def owed_to(workspace: Workspace, choose: Choose) -> list[Owed]:
    """The chosen traces, spans or threads, once their claims are checked."""
    wanted = await workspace.store.aread(choose)
    if await _check_claims(workspace, wanted):
        wanted = await workspace.store.aread(choose)
    return await asyncio.to_thread(_planned, workspace, wanted)


def _planned(workspace: Workspace, wanted: Sequence[Wanted]) -> list[Owed]:
    """Items that are to have the same metrics share their steps."""
    plans: dict[tuple[str, ...], list[Step]] = {}
    owed = []
    for one, case in zip(wanted, cases_of(wanted), strict=True):
        key = (one.collection.name, *(setting.metric for setting in one.collection.metrics))
        if key not in plans:
            plans[key] = steps_regardless(workspace, one.collection)
        owed.append(Owed(case, plans[key], one.overwrite))
    return owed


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
