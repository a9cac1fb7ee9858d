"""The one job function, which every engine calls. Each kind of job is safe to run twice."""

import dataclasses
import logging
import os
import pkgutil
import secrets
import socket
from typing import Any

from pentad.jobs.watch import awaited_by
from pentad.judges.judge import CAN_COME_BACK, JudgeBusyError, JudgeDefeated
from pentad.model.errors import BusyError, InputError, PentadError
from pentad.store.queue import jobs
from pentad.store.queue.jobs import Job
from pentad.workspace import Workspace

log = logging.getLogger("pentad.jobs")

LONGEST_BACKOFF_SECONDS = 600.0
LONGEST_WAIT_FOR_STORE_SECONDS = 10.0
_LISTS = ("run_ids", "ids")  # where a payload names the items that share its job

# Each is `async def (workspace, payload) -> None`. They are named and not imported, so that an
# idle server has loaded no metric.
KINDS = {
    "score": "pentad.jobs.score:score_job",
    jobs.BULK_KIND: "pentad.jobs.score:sweep_job",
    "assess": "pentad.evaluation.upload:assess_upload",
    jobs.GRADE_KIND: "pentad.grading.model_grades:grade_job",
    "summary": "pentad.scoring.on_demand:keep_summary",
    "settle_trace": "pentad.ingest.settle:settle_job",
    "check": "pentad.production.light_traffic:check_job",
    "match": "pentad.production.wanted:match_traces",
}


async def run_job(
    workspace: Workspace, project_id: int, kind: str, payload: dict[str, Any]
) -> None:
    """An InputError means that another attempt would end the same way."""
    if kind not in KINDS:
        raise InputError(f"This pentad has no job of the kind '{kind}'. Upgrade it, then retry.")
    work = pkgutil.resolve_name(KINDS[kind])
    await work(dataclasses.replace(workspace, project_id=project_id), payload)


def new_worker_name() -> str:
    return f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(3)}"


async def work_off(workspace: Workspace, job: Job) -> None:
    """Run a claimed job, and write how it ended. Raises only if that cannot be written."""
    CAN_COME_BACK.set(True)
    try:
        await run_job(workspace, job.project_id, job.kind, job.payload)
    except Exception as error:
        await record_failure(workspace, job, error)
    else:
        await workspace.store.awrite(lambda tx: jobs.finish(tx, job))


class Crash(PentadError):
    """A job ended the process that it had to itself."""


async def record_failure(workspace: Workspace, job: Job, error: Exception) -> None:
    """Only a fault of the job's own counts against it, and only against the item at fault."""
    store, settings = workspace.store, workspace.settings.jobs
    expected = isinstance(error, PentadError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    if isinstance(error, JudgeBusyError) and error.judges and not isinstance(error, JudgeDefeated):
        awaited, cause = awaited_by(workspace.settings, error), error.cause
        return await store.awrite(lambda tx: jobs.wait(tx, job, message, awaited, cause))
    is_unexplained = not expected or isinstance(error, Crash | JudgeDefeated)
    if is_unexplained and len(parts := _item_by_item(job.payload)) > 1:
        log.warning("Job %s: %s (Its items go on one by one)", job.job_id, message)
        return await store.awrite(lambda tx: jobs.split(tx, job, parts))
    if is_unexplained and (ids := _ids_in(job.payload)):
        message = f"On {ids[0]}: {message}"
    counts = not isinstance(error, BusyError)
    spent = counts and job.attempts + 1 >= settings.attempts
    backoff = min(settings.retry_seconds * 4**job.attempts, LONGEST_BACKOFF_SECONDS)
    backoff = backoff if counts else min(backoff, LONGEST_WAIT_FOR_STORE_SECONDS)
    retry_in = None if spent or isinstance(error, InputError) else backoff
    then = "It is kept as failed" if retry_in is None else f"Next attempt in {retry_in:g} s"
    log.warning("Job %s: %s (%s)", job.job_id, message, then, exc_info=not expected)
    await store.awrite(lambda tx: jobs.fail(tx, job, message, retry_in=retry_in, counts=counts))


def _ids_in(payload: dict[str, Any]) -> list[str]:
    return [id_ for name in _LISTS for id_ in payload.get("items", payload).get(name, ())]


def _item_by_item(payload: dict[str, Any]) -> list[dict[str, Any]]:
    if "items" in payload:
        return [payload | {"items": each} for each in _item_by_item(payload["items"])]
    return [payload | {name: [id_]} for name in _LISTS for id_ in payload.get(name, ())]
