"""Scoring as a job: of what was asked for, or of what rules want."""

import asyncio
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from pentad.metric_collections.plan import steps_regardless
from pentad.model.collection import Collection
from pentad.model.errors import NotFoundError
from pentad.production.online import wanted_by_rules
from pentad.production.owed import score_wanted
from pentad.scoring.keep import Owed, keep_page_scored
from pentad.scoring.on_demand import Items, note_scored
from pentad.workspace import Workspace


async def score_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "score" job: by the collection that it carries, or else as the rules now stand."""
    store, project_id = workspace.store, workspace.project_id
    if "collection" not in payload:
        return await score_wanted(workspace, partial(wanted_by_rules, project_id, payload))
    collection = Collection.from_json(payload["collection"], "The job's collection")
    cases = await store.aread(partial(Items(**payload["items"]).cases, project_id))
    steps = await asyncio.to_thread(steps_regardless, workspace, collection)
    asked_at = datetime.fromisoformat(payload["asked_at"])
    owed = [Owed(case, steps, payload["overwrite"], asked_at) for case in cases]
    await keep_page_scored(workspace, owed)
    if test_run_id := payload["test_run_id"]:
        with suppress(NotFoundError):  # it was deleted meanwhile
            await store.awrite(partial(note_scored, project_id, test_run_id))
