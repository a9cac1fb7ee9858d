"""A project that has no rule yet has its traces' claims checked, for as long as they are few."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from pentad.model.run import Run
from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import NewJob, enqueue
from pentad.store.runs.lookups import has_more_traces_since
from pentad.store.runs.records import Prepared
from pentad.store.schema.columns import now
from pentad.store.scoring.rules import load_rules
from pentad.text.masking import digest
from pentad.workspace import Workspace


def queue_checks(tx: Tx, workspace: Workspace, prepared: Sequence[Prepared]) -> None:
    """For runs that have just been saved. Only the local model is asked, which costs nothing."""
    if not workspace.settings.verifies_locally:
        return
    ids = [
        str(each.run.run_id)
        for each in prepared
        if each.derived and each.derived.facts.has_sources and _is_left_to_us(each.run)
    ]
    are_few = 0 < len(ids) <= workspace.settings.online.light_traffic
    if are_few and _is_light(workspace, tx) and not load_rules(tx, workspace.project_id):
        job = NewJob(
            "check", digest(ids), {"run_ids": ids}, workspace.settings.online.quiet_seconds
        )
        enqueue(tx, workspace.project_id, [job])


def _is_left_to_us(run: Run) -> bool:
    return run.batch_id is None and run.is_whole and not (run.verdicts or run.metric_collection)


def _is_light(workspace: Workspace, tx: Tx) -> bool:
    most, since = workspace.settings.online.light_traffic, now() - timedelta(minutes=1)
    return most > 0 and not has_more_traces_since(tx, workspace.project_id, most, since)


async def check_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "check" job. These may have been only the first traces of a flood."""
    from pentad.verification.cross_examine import cross_examine

    is_light = await workspace.store.aread(lambda tx: _is_light(workspace, tx))
    if is_light and workspace.settings.verifies_locally:
        # Nobody asked for this, so no judge splits its sentences or gives a second opinion.
        local = workspace.settings.verifier.partition("+")[0]
        free = replace(workspace, settings=replace(workspace.settings, judge=None, verifier=local))
        await cross_examine(free, workspace.runs(payload["run_ids"]))
