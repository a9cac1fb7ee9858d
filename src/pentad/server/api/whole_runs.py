"""Production runs that arrive whole, in the run file's shape, as `pentad.trace_team` sends them."""

from typing import Any

from pydantic import BaseModel

from pentad.formats.runs.run_file import run_from_mapping
from pentad.ingest.record import prepare, record
from pentad.model.errors import InputError, TooLargeError
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import Ok, api_router, ok

router = api_router("Traces")

_LONGEST_ID = 256


class WholeRuns(BaseModel):
    runs: list[dict[str, Any]]


@router.post("/api/runs")
def receive_runs(body: WholeRuns, workspace: CallerWorkspace) -> Ok[shapes.runs.RunIds]:
    """Each needs a `run_id`, and replaces the production run that has it."""
    if len(body.runs) > (most := workspace.settings.server.cases_per_request):
        raise TooLargeError(f"Send at most {most:,} runs in one request.")
    prepared = []
    for number, sent in enumerate(body.runs, start=1):
        run = run_from_mapping(sent, f"Run {number}", trusted=False)
        if not run.run_id or len(run.run_id) > _LONGEST_ID or run.batch_id is not None:
            raise InputError(
                f"Run {number} needs a run_id of up to {_LONGEST_ID} characters, and no batch_id. "
                "Send a batch to /api/batches."
            )
        prepared.append(prepare(run, workspace.settings))
    run_ids = [str(each.run.run_id) for each in prepared]
    with workspace.store.write() as tx:
        record(tx, workspace, prepared)
    return ok({"run_ids": run_ids})
