"""Offline evaluation: a collection applied to stored traffic by filter and time range."""

from typing import Annotated

from pydantic import ConfigDict, Field

from pentad.model.filter import Filter
from pentad.model.rule import AnyCase, DataModel
from pentad.model.run import SpanType
from pentad.production import offline
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.collections import named_collection
from pentad.server.api.wire import Id, Instant, Ok, Wire, api_router, ok
from pentad.store.queue.jobs import BULK_KIND
from pentad.store.queue.state import queue_by_kind, waits_of

router = api_router("Evaluation")


class WireSweep(Wire):
    model_config = ConfigDict(extra="forbid")  # a misspelt condition would be paid for

    metric_collection: Id
    data_model: DataModel = Field("TRACE", validate_default=True)
    span_type: Annotated[SpanType, AnyCase] | None = None
    filters: Filter | None = None
    environment: Id | None = None
    start: Instant | None = None
    end: Instant | None = None
    overwrite_metrics: bool = False
    dry_run: bool = False


@router.post("/v2/evaluate/stored")
def evaluate_stored(
    body: WireSweep, workspace: CallerWorkspace
) -> Ok[shapes.runs.Sweep | shapes.runs.SweepEstimate]:
    """Score every stored trace, span or thread that matches. `dryRun` only counts and estimates."""
    sweep = offline.Sweep(
        collection=named_collection(workspace, body.metric_collection),
        target=body.data_model,
        span_type=body.span_type,
        filters=body.filters,
        overwrite=body.overwrite_metrics,
        environment=body.environment,
        since=body.start,
        until=body.end,
    )
    if body.dry_run:
        matched, expected = offline.estimate_sweep(workspace, sweep)
        return ok({"matched": matched, "judgeCalls": expected.calls, "estimate": str(expected)})
    sweep_id, in_range = offline.queue_sweep(workspace, sweep)
    return ok({"id": sweep_id, "inRange": in_range})


@router.get("/v2/evaluate/stored")
def stored_progress(
    workspace: CallerWorkspace, id: Id | None = None
) -> Ok[shapes.runs.SweepProgress]:
    """The jobs that are left of one such request, or of all. None are once it is done."""
    with workspace.store.read() as tx:
        queue = queue_by_kind(tx, workspace.project_id, id).get(BULK_KIND)
        waits = waits_of(tx, workspace.project_id, kind=BULK_KIND, batch_id=id)
    left, failed = (queue.waiting + queue.due + queue.running, queue.failed) if queue else (0, 0)
    return ok({"jobsLeft": left, "jobsFailed": failed, "waiting": waits})
