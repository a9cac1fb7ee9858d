"""The job queue, in JSON and for Prometheus, and deletion."""

from typing import Annotated, get_args

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import ConfigDict, Field, StrictBool

from pentad import deletion
from pentad.jobs.work import KINDS
from pentad.judges.judge import Cause
from pentad.production.window import parse_time
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.queries import ListQuery
from pentad.server.api.replies import in_camel_case
from pentad.server.api.wire import Id, Ok, Wire, api_router, ok
from pentad.store.queue import jobs
from pentad.store.queue.state import QueueState, queue_by_kind, waits_of
from pentad.store.queue.workers import live_workers
from pentad.store.runs import arrivals

router = api_router("Operations")

STATES = ("waiting", "due", "running", "failed")


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus(workspace: CallerWorkspace) -> Response:
    """The depth and lag of the project's queue, in Prometheus' text format."""
    with workspace.store.read() as tx:
        found, workers = queue_by_kind(tx, workspace.project_id), len(live_workers(tx))
        unsettled = arrivals.unsettled(tx, arrivals.reach_of(tx, workspace.project_id))
        waits = waits_of(tx, workspace.project_id)
    held: dict[str, float] = {
        f'{{cause="{cause}"}}': sum(wait.jobs for wait in waits if wait.cause == cause)
        for cause in get_args(Cause)
    }
    queues = {kind: QueueState() for kind in KINDS} | found
    depths = {
        f'{{kind="{kind}",state="{state}"}}': getattr(queue, state)
        for kind, queue in queues.items()
        for state in STATES
    }
    lags = {f'{{kind="{kind}"}}': round(queue.lag_seconds, 3) for kind, queue in queues.items()}
    text = (
        _gauge("pentad_jobs", "Jobs that are not done.", depths)
        + _gauge("pentad_jobs_awaiting_judge", "Jobs that wait for a judge to return.", held)
        + _gauge("pentad_job_lag_seconds", "How long the oldest job in hand has been due.", lags)
        + _gauge("pentad_unsettled_spans", "Acknowledged, and in no trace yet.", {"": unsettled})
        + _gauge("pentad_workers", "Live `pentad worker` processes.", {"": workers})
    )
    return Response(text, media_type="text/plain; version=0.0.4")


def _gauge(name: str, meaning: str, values: dict[str, float]) -> str:
    samples = "".join(f"{name}{labels} {value}\n" for labels, value in values.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{samples}"


class JobQuery(ListQuery):
    status: jobs.JobStatus | None = None


@router.get("/v2/jobs")
def list_jobs(
    query: Annotated[JobQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.runs.Jobs]:
    """The jobs that are not done, oldest first."""
    with workspace.store.read() as tx:
        page = jobs.list_jobs(tx, workspace.project_id, query.paging, query.status)
        waits = waits_of(tx, workspace.project_id)
    return ok(query.reply("jobs", page.of(jobs.summary_of)) | {"waiting": waits})


JobId = Annotated[int, Field(ge=1, le=2**62)]


class Retry(Wire):
    ids: Annotated[list[JobId], Field(max_length=1000)] | None = None


@router.post("/v2/jobs/retry")
def retry_jobs(body: Retry, workspace: CallerWorkspace) -> Ok[shapes.runs.Retried]:
    """Queue these failed or waiting jobs again; with no `ids`, all of them."""
    with workspace.store.write() as tx:
        return ok({"retried": jobs.retry_failed(tx, workspace.project_id, body.ids)})


class WireDeletion(Wire):
    model_config = ConfigDict(extra="forbid")  # a misspelt condition would widen the deletion

    older_than: str | None = None
    user_id: Id | None = None
    thread_id: Id | None = None
    trace_uuid: Id | None = None
    batch: Id | None = None
    environment: Id | None = None
    keep_cache: bool = False
    confirm: StrictBool = False


@router.post("/v2/deletions")
def delete(body: WireDeletion, workspace: CallerWorkspace) -> Ok[shapes.runs.Deleted]:
    """Count the runs that meet every condition given. With `confirm`, delete them."""
    asked = deletion.Deletion(
        before=parse_time("olderThan", body.older_than),
        run_id=body.trace_uuid,
        **body.model_dump(exclude={"older_than", "trace_uuid", "confirm"}),
    )
    counts = (deletion.delete if body.confirm else deletion.preview)(workspace, asked)
    return ok({"deleted": body.confirm} | in_camel_case(counts))
