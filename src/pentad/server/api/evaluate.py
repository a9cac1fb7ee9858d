"""Remote evaluation. A request is committed and answered; its results are fetched later."""

from functools import partial
from typing import Any

from fastapi import Request

from pentad.ingest.test_runs import open_test_run, ready_for
from pentad.model.constraint import Many
from pentad.model.errors import NotFoundError
from pentad.scoring.on_demand import Items, check_fit, request_scores
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.case_input import WireCase
from pentad.server.api.collections import named_collection
from pentad.server.api.once import Once
from pentad.server.api.test_runs import start_once
from pentad.server.api.wire import BOTH, Id, Ok, Wire, api_router, ok
from pentad.store.runs.listing import find_thread, run_id_of_span
from pentad.store.runs.records import run_pks
from pentad.workspace import Workspace

router = api_router("Evaluation")


class Evaluation(Wire):
    metric_collection: Id
    test_cases: Many[WireCase] | None = None
    llm_test_cases: Many[WireCase] | None = None
    conversational_test_cases: Many[WireCase] | None = None
    identifier: str | None = None
    hyperparameters: dict[str, Any] | None = None


@router.post(f"{BOTH}/evaluate")
def evaluate(
    body: Evaluation, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Started]:
    """Start a test run. Poll GET /v2/test-runs/{id} for its results."""
    lists = (body.test_cases, body.llm_test_cases, body.conversational_test_cases)
    runs = [case.run() for cases in lists for case in cases or ()]
    collection = named_collection(workspace, body.metric_collection)
    opened = partial(
        open_test_run,
        workspace=workspace,
        collection=collection,
        identifier=body.identifier,
        details={"hyperparameters": body.hyperparameters},
    )
    cases = ready_for(collection, runs, workspace.settings)
    return start_once(once, request, cases, opened, collection.to_json())


class OnDemand(Wire):
    metric_collection: Id
    overwrite_metrics: bool | None = None


class OfThread(OnDemand):
    chatbot_role: str | None = None


@router.post(f"{BOTH}/evaluate/traces/{{uuid:path}}")
def evaluate_trace(uuid: str, body: OnDemand, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    """Score a stored trace. Without `overwriteMetrics`, only metrics with no score yet run."""
    with workspace.store.read() as tx:
        run_ids = list(run_pks(tx, workspace.project_id, [uuid]))
    if not run_ids:
        raise NotFoundError(f"There is no trace '{uuid}'. It may not have arrived yet.")
    _request(workspace, Items(run_ids), body, "a trace")
    return ok({"id": uuid})


@router.post(f"{BOTH}/evaluate/spans/{{uuid:path}}")
def evaluate_span(uuid: str, body: OnDemand, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    with workspace.store.read() as tx:
        run_id = run_id_of_span(tx, workspace.project_id, uuid)
    _request(workspace, Items([run_id], span_id=uuid), body, "a span")
    return ok({"id": uuid})


@router.post(f"{BOTH}/evaluate/threads/{{thread_id:path}}")
def evaluate_thread(thread_id: str, body: OfThread, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    """Score a thread as a conversation."""
    with workspace.store.read() as tx:
        find_thread(tx, workspace.project_id, thread_id)
    items = Items(thread_id=thread_id, chatbot_role=body.chatbot_role)
    _request(workspace, items, body, "a thread")
    return ok({"id": thread_id})


def _request(workspace: Workspace, items: Items, body: OnDemand, what: str) -> None:
    collection = named_collection(workspace, body.metric_collection)
    check_fit(collection, what, multi_turn=items.thread_id is not None)
    with workspace.store.write() as tx:
        overwrite = bool(body.overwrite_metrics)
        request_scores(tx, workspace.project_id, items, collection, overwrite=overwrite)
