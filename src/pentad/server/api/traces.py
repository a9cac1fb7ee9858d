"""Traces, spans and threads: take a trace as JSON, and list and show what is stored."""

import asyncio
import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import ValidationError

from pentad.ingest.record import prepare, record
from pentad.ingest.test_runs import ReadyCase, add_cases
from pentad.model.errors import InputError, NotFoundError
from pentad.model.filter import LONGEST_KEY, Condition, Filter, equal
from pentad.model.problems import problems, refusal
from pentad.model.records import grouped_by
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.server.access import LANGFUSE_PATH, CallerWorkspace, caller_of
from pentad.server.api import replies, shapes
from pentad.server.api.parts import reported_scores
from pentad.server.api.queries import CursorQuery
from pentad.server.api.trace_input import SpanSetup, WireSpanType, WireTrace
from pentad.server.api.wire import BOTH, Ok, api_router, ok
from pentad.server.errors import LOGS_PATH, OTLP_PATH
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Paging
from pentad.store.review.annotations import load_annotations, thread_annotations
from pentad.store.runs import listing
from pentad.store.scoring.scores import load_scores, save_scores, thread_scores
from pentad.text.masking import mask
from pentad.workspace import Workspace

router = api_router("Traces")

Exported = Annotated[Response, shapes.traces.Exported]  # with no envelope

MOST_TRACES_IN_A_THREAD = 100
MOST_METADATA_FILTERS = 20
_ORDERS: dict[str, Any] = {
    "createdAt": "started",
    "endedAt": "ended",
    "lastActivity": "last_activity",
}


@router.post(OTLP_PATH)
async def receive_traces(request: Request) -> Exported | Ok[shapes.traces.StoredTrace]:
    """Store an OTLP export request, in protobuf or JSON. Or one trace, as JSON with the keys of
    POST /v2/traces or in deepeval's layout.
    """
    from pentad.server.api import otlp

    workspace, sent = caller_of(request).workspace, await otlp.sent_in(request)
    if otlp.is_export(sent):
        return await otlp.receive(request, workspace, sent)
    try:
        trace = WireTrace.model_validate(sent)
    except ValidationError as error:
        raise refusal("The trace", problems(error.errors())) from None
    return await create_trace(trace, workspace)


@router.post(LANGFUSE_PATH)
async def receive_from_langfuse(request: Request, workspace: CallerWorkspace) -> Exported:
    """Store an OTLP export request of the Langfuse SDK. The key may be Basic auth's password."""
    from pentad.server.api import otlp

    sent = await otlp.sent_in(request)
    if not otlp.is_export(sent):
        raise InputError('This is not OTLP JSON, which reads {"resourceSpans": […]}.')
    return await otlp.receive(request, workspace, sent)


@router.post(LOGS_PATH)
async def receive_logs(request: Request) -> Exported:
    """Join the GenAI messages of an OTLP export request to their spans. Drop other records."""
    from pentad.server.api import otlp

    sent = await otlp.sent_in(request)
    return await otlp.receive(request, caller_of(request).workspace, sent, otlp.LOGS)


@router.post("/v2/traces")
async def create_trace(
    trace: WireTrace, workspace: CallerWorkspace
) -> Ok[shapes.traces.StoredTrace]:
    """Store one trace. Sending its uuid again replaces it."""
    case = await asyncio.to_thread(_prepared, trace, workspace)
    await workspace.store.awrite(lambda tx: _save(tx, workspace, case, trace.test_run_id))
    return ok({"uuid": trace.uuid, "id": trace.uuid})


def _prepared(trace: WireTrace, workspace: Workspace) -> ReadyCase:
    scores = reported_scores(trace.metrics_data, trace.uuid) + trace.span_scores()
    return ReadyCase(prepare(trace.run(), workspace.settings), scores)


def _save(tx: Tx, workspace: Workspace, case: ReadyCase, test_run_id: str | None) -> None:
    if test_run_id:
        return add_cases(tx, workspace, test_run_id, [case])
    record(tx, workspace, [case.prepared])
    if case.reported:
        save_scores(tx, workspace.project_id, case.reported)


class TraceQuery(CursorQuery):
    sort_by: Literal["createdAt", "endedAt"] = "createdAt"


@router.get(f"{BOTH}/traces")
def list_traces(
    request: Request, query: Annotated[TraceQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.traces.Traces]:
    """Traces that are in no test run. `metadata[key]=value` filters them too."""
    metadata = [
        Condition(category="Metadata", key=found[1], condition="Is", value=value)
        for name, value in request.query_params.items()
        if (found := re.fullmatch(r"metadata\[(.*)\]", name, re.DOTALL))
    ]
    longest = max((len(str(each.key)) for each in metadata), default=0)
    if len(metadata) > MOST_METADATA_FILTERS or longest > LONGEST_KEY:
        raise InputError(
            f"Filter by at most {MOST_METADATA_FILTERS} metadata keys, of {LONGEST_KEY} characters."
        )
    selection = query.selection(workspace.project_id).where(Filter.of(*metadata))
    with workspace.store.read() as tx:
        page = listing.list_runs(tx, selection, query.paging, _ORDERS[query.sort_by])
    return ok({"traces": list(map(replies.trace_row, page.items)), "nextCursor": page.next_cursor})


def find_trace(tx: Tx, project_id: int, uuid: str) -> Run:
    for run in listing.whole_runs(tx, project_id, [uuid]):
        return run
    raise NotFoundError(f"There is no trace '{uuid}'. It may not have arrived yet.")


def _details(tx: Tx, project_id: int, runs: list[Run]) -> list[replies.Reply]:
    selection = Selection(project_id=project_id, run_ids=[str(run.run_id) for run in runs])
    scores = grouped_by("run_id", load_scores(tx, selection))
    notes = grouped_by("run_id", load_annotations(tx, selection))
    return [replies.trace_detail(run, scores[run.run_id], notes[run.run_id]) for run in runs]


@router.get(f"{BOTH}/traces/{{uuid:path}}")
def get_trace(uuid: str, workspace: CallerWorkspace) -> Ok[shapes.traces.Trace]:
    """A trace with its spans and their results."""
    with workspace.store.read() as tx:
        run = find_trace(tx, workspace.project_id, uuid)
        return ok(_details(tx, workspace.project_id, [run])[0])


class SpanQuery(SpanSetup, CursorQuery):
    sort_by: Literal["createdAt", "endedAt", "cost", "duration", "name"] = "createdAt"
    trace_uuid: str | None = None
    type: WireSpanType | None = None
    name: str | None = None
    has_error: bool | None = None
    model: str | None = None

    @property
    def filter(self) -> Filter | None:
        by_category = {
            "Span Type": "SPAN" if self.type == "BASE" else self.type,
            "Span Status": {True: "ERRORED", False: "SUCCESS", None: None}[self.has_error],
            "Top-K": self.top_k,
        }
        named = self.model_dump(include={"name", "model", *SpanSetup.model_fields} - {"top_k"})
        return equal(by_category | {name.replace("_", " ").title(): v for name, v in named.items()})


@router.get(f"{BOTH}/spans")
def list_spans(
    query: Annotated[SpanQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.traces.Spans]:
    """Spans, by the time of their trace. With `traceUuid`, the trace may be of any age."""
    selection = query.selection(workspace.project_id).where(query.filter)
    if query.trace_uuid is not None:
        selection = replace(
            selection, run_ids=[query.trace_uuid], production=False, since=query.start
        )
    order = _ORDERS.get(query.sort_by, query.sort_by)
    with workspace.store.read() as tx:
        page = listing.list_spans(tx, selection, query.paging, order)
    spans = [replies.span_row(item.run_id, item.span) for item in page.items]
    return ok({"spans": spans, "nextCursor": page.next_cursor})


@router.get(f"{BOTH}/spans/{{uuid:path}}")
def get_span(uuid: str, workspace: CallerWorkspace) -> Ok[shapes.traces.TraceSpan]:
    project_id = workspace.project_id
    with workspace.store.read() as tx:
        run = find_trace(tx, project_id, listing.run_id_of_span(tx, project_id, uuid))
        run.spans = [span for span in run.spans if span.span_id == mask(uuid)]
        return ok(_details(tx, project_id, [run])[0]["spans"][0])


class ThreadQuery(CursorQuery):
    sort_by: Literal["lastActivity", "createdAt"] = "lastActivity"


@router.get(f"{BOTH}/threads")
def list_threads(
    query: Annotated[ThreadQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.traces.Threads]:
    selection, order = query.selection(workspace.project_id), _ORDERS[query.sort_by]
    with workspace.store.read() as tx:
        page = listing.list_threads(tx, selection, query.paging, order=order)
    threads = list(map(replies.thread_row, page.items))
    return ok({"threads": threads, "nextCursor": page.next_cursor})


@router.get(f"{BOTH}/threads/{{thread_id:path}}")
def get_thread(thread_id: str, workspace: CallerWorkspace) -> Ok[shapes.traces.Thread]:
    """A thread with its results and its first 100 traces."""
    project_id = workspace.project_id
    selection = Selection(project_id=project_id, thread_id=thread_id)
    oldest = Paging(size=MOST_TRACES_IN_A_THREAD, ascending=True)
    with workspace.store.read() as tx:
        thread = listing.find_thread(tx, project_id, thread_id)
        run_ids = [str(run.run_id) for run in listing.list_runs(tx, selection, oldest).items]
        traces = _details(tx, project_id, listing.whole_runs(tx, project_id, run_ids))
        scores = thread_scores(tx, project_id, thread_id)
        annotations = thread_annotations(tx, project_id, thread_id)
    detail = {
        "metricCollectionName": scores[-1].collection if scores else None,
        "metricsData": [replies.metric_data(score) for score in scores],
        "annotations": list(map(replies.annotation_reply, annotations)),
        "traces": traces,
    }
    return ok(replies.thread_row(thread) | detail)
