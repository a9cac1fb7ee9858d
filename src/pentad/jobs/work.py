"""The one job function, which every engine calls. Each kind of job is safe to run twice."""

import dataclasses
import pkgutil
from typing import Any

from pentad.evaluation.workspace import Workspace
from pentad.model.errors import InputError

# Each is `async def (workspace, payload) -> None`. They are named and not imported, so that an
# idle server has loaded no metric.
KINDS = {
    "score": "pentad.evaluation.on_demand:score_items",
    "summary": "pentad.evaluation.on_demand:keep_summary",
    "settle_trace": "pentad.evaluation.merge:settle_job",
}


async def run_job(
    workspace: Workspace, project_id: int, kind: str, payload: dict[str, Any]
) -> None:
    """An InputError means that another attempt would end the same way."""
    if kind not in KINDS:
        raise InputError(f"This pentad has no job of the kind '{kind}'. Upgrade it, then retry.")
    work = pkgutil.resolve_name(KINDS[kind])
    await work(dataclasses.replace(workspace, project_id=project_id), payload)
