"""Scoring as a job: of what was asked for, or of what rules want."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from pentad.grading.model_grades import grade_with_model
from pentad.judge_calls.waiting import Waiting
from pentad.metric_collections.plan import steps_regardless
from pentad.model.collection import Collection
from pentad.model.errors import NotFoundError
from pentad.production.offline import score_part
from pentad.production.online import wanted_after_scores, wanted_by_rules
from pentad.production.owed import score_wanted
from pentad.scoring.keep import Owed, keep_page_scored
from pentad.scoring.on_demand import Items, note_scored
from pentad.workspace import Workspace


async def score_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "score" job: by the collection that it carries, or else as the rules now stand."""
    store, project_id = workspace.store, workspace.project_id
    if "collection" not in payload:
        choose = partial(wanted_by_rules, project_id, payload)
        await _with_grades(workspace, partial(score_wanted, workspace, choose))
        choose = partial(wanted_after_scores, project_id, payload)
        if await store.aread(choose):
            await _with_grades(workspace, partial(score_wanted, workspace, choose))
        return
    await _with_grades(workspace, partial(_score_asked, workspace, payload))
    if test_run_id := payload["test_run_id"]:
        with suppress(NotFoundError):  # it was deleted meanwhile
            await store.awrite(partial(note_scored, project_id, test_run_id))


async def sweep_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "stored" job."""
    await _with_grades(workspace, partial(score_part, workspace, payload))


async def _score_asked(workspace: Workspace, payload: dict[str, Any], waiting: Waiting) -> None:
    collection = Collection.from_json(payload["collection"], "The job's collection")
    items = Items(**payload["items"])
    cases = await workspace.store.aread(partial(items.cases, workspace.project_id))
    steps = await asyncio.to_thread(steps_regardless, workspace, collection)
    asked_at = datetime.fromisoformat(payload["asked_at"])
    owed = [Owed(case, steps, payload["overwrite"], asked_at) for case in cases]
    await keep_page_scored(workspace, owed, waiting)


async def _with_grades(workspace: Workspace, score: Callable[[Waiting], Awaitable[None]]) -> None:
    """Grading prose gives way to scoring, so a score that rests on a grade has it made here."""
    await score(waiting := Waiting(is_job=True, ungraded=set()))
    if waiting.ungraded:
        await grade_with_model(workspace, workspace.runs(sorted(waiting.ungraded)))
        await score(waiting := Waiting(is_job=True))
    waiting.raise_any()
