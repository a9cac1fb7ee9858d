"""The scores that are owed to the traces, spans and threads that rules and sweeps want."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cache

from pentad.judge_calls.waiting import CLAIMS, Waiting
from pentad.metric_collections.plan import Step, steps_regardless
from pentad.metrics.registry import all_metrics
from pentad.model.case import Case
from pentad.production.wanted import Wanted, cases_of
from pentad.scoring.keep import Owed, keep_page_scored
from pentad.store.engine.database import Tx
from pentad.verification.cross_examine import cross_examine
from pentad.workspace import Workspace

Choose = Callable[[Tx], list[Wanted]]


async def score_wanted(workspace: Workspace, choose: Choose, waiting: Waiting) -> None:
    await keep_page_scored(workspace, await owed_to(workspace, choose, waiting), waiting)


async def owed_to(workspace: Workspace, choose: Choose, waiting: Waiting) -> list[Owed]:
    """The chosen traces, spans or threads, once their claims are checked. While those wait for a
    judge, so do the metrics that rest on them.
    """
    wanted, before = await workspace.store.aread(choose), waiting.counts[CLAIMS]
    if await _check_claims(workspace, wanted, waiting):
        wanted = await workspace.store.aread(choose)
    owed = await asyncio.to_thread(_planned, workspace, wanted)
    if waiting.counts[CLAIMS] == before:
        return owed
    return [one if _has_verdicts(one.case) else _without_claims(one) for one in owed]


def _has_verdicts(case: Case) -> bool:
    return bool(case.run and case.run.verdicts)


def _without_claims(owed: Owed) -> Owed:
    return owed._replace(steps=[s for s in owed.steps if s.metric.name not in _on_claims()])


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


async def _check_claims(workspace: Workspace, wanted: Sequence[Wanted], waiting: Waiting) -> bool:
    """Give verdicts, and so the board's entailment figures, to the traces whose collection asks
    the verifier anyway. Returns whether a run changed.
    """
    run_ids = {
        str(one.item.run.run_id)
        for one in wanted
        if one.target == "run" and any(m.metric in _on_claims() for m in one.collection.metrics)
    }
    if not run_ids:
        return False
    examined = await cross_examine(workspace, workspace.runs(sorted(run_ids)), waiting=waiting)
    return examined.runs > 0


@cache
def _on_claims() -> frozenset[str]:
    return frozenset(each.name for each in all_metrics() if each.verified and not each.judged)
