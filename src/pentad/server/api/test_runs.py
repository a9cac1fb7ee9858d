"""Test runs: upload those that a client scored, open an empty one, and read them all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query, Request
from pydantic import Field

from pentad.ingest.record import prepare
from pentad.ingest.test_runs import ReadyCase, add_cases, open_test_run
from pentad.model.constraint import Many
from pentad.model.errors import InputError
from pentad.model.records import grouped_by
from pentad.model.run import REPORTED, Run
from pentad.model.score import Score
from pentad.model.test_run import CaseResult, Summary, TestRun, judging_cost, summarise
from pentad.scoring.on_demand import check_fit
from pentad.server.access import CallerWorkspace
from pentad.server.api import replies, shapes
from pentad.server.api.case_input import ScoredCase
from pentad.server.api.collections import named_collection
from pentad.server.api.once import Once
from pentad.server.api.queries import ListQuery
from pentad.server.api.wire import BOTH, Amount, Count, Id, Ok, Wire, api_router, ok
from pentad.store.engine.database import Tx
from pentad.store.queue.state import setbacks_of, work_on
from pentad.store.runs.records import count_runs, load_runs
from pentad.store.scoring import test_runs
from pentad.store.scoring.score_listing import list_scores
from pentad.store.scoring.scores import load_scores
from pentad.workspace import Workspace

router = api_router("Test runs")

MOST_CONTESTANTS = 100


def created(test_run_id: str, request: Request, **more: int) -> Ok[Any]:
    """With a link to the board, which deepeval opens in a browser."""
    return ok({"id": test_run_id, **more}, link=f"{request.base_url}batches/{test_run_id}")


def start_once(
    once: Once,
    request: Request,
    cases: Sequence[ReadyCase],
    opened: Callable[[Tx], TestRun],
    read: object = None,
    **more: int,
) -> Ok[Any]:
    """Open a test run with these cases. `read` is what it rests on besides the request."""
    workspace = once.workspace

    def start(tx: Tx) -> tuple[Ok[Any], str]:
        test_run = opened(tx)
        add_cases(tx, workspace, test_run.id, cases)
        return created(test_run.id, request, **more), test_run.id

    def state(tx: Tx, test_run_id: str) -> object:
        batch = test_runs.find_test_run(tx, workspace.project_id, test_run_id).batch
        return [read, sum(count_runs(tx, workspace.batch(batch)).values())]

    return once.make(start, state)


class ScoredCases(Wire):
    test_cases: Many[ScoredCase] | None = None
    conversational_test_cases: Many[ScoredCase] | None = None

    def ready(self, workspace: Workspace) -> list[ReadyCase]:
        cases = [*(self.test_cases or ()), *(self.conversational_test_cases or ())]
        places = [case.place for case in cases if case.place]
        if len(set(places)) < len(places):
            raise InputError("Two test cases have the same `order`. Number them apart.")
        settings = workspace.settings
        return [ReadyCase(prepare(c.run(), settings), c.scores(), c.place) for c in cases]


class Upload(ScoredCases):
    test_passed: Count | None = None
    test_failed: Count | None = None
    run_duration: Amount | None = None
    identifier: str | None = None
    hyperparameters: dict[str, Any] | None = None
    test_file: str | None = None
    dataset_alias: str | None = None
    dataset_id: str | None = None
    dataset_version: str | None = None

    def cases(self, workspace: Workspace) -> list[ReadyCase]:
        if cases := self.ready(workspace):
            return cases
        raise InputError("There are no testCases or conversationalTestCases. Send at least one.")

    def open(self, workspace: Workspace, cases: Sequence[ReadyCase], tx: Tx) -> TestRun:
        kept = {"hyperparameters", "test_file", "dataset_alias", "dataset_id", "dataset_version"}
        return open_test_run(
            tx,
            workspace,
            None,
            identifier=self.identifier,
            details={name: value for name, value in self if name in kept},
            multi_turn=any(case.prepared.run.turns for case in cases),
            cases_awaited=(self.test_passed or 0) + (self.test_failed or 0),
            seconds=self.run_duration or 0.0,
        )


class MoreCases(ScoredCases):
    test_run_id: Id


@router.post("/v1/test-run")
def upload_test_run(
    body: Upload, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Started]:
    """Store results that deepeval computed. The totals say how many cases are still to come."""
    return start_once(
        once, request, cases := body.cases(workspace), partial(body.open, workspace, cases)
    )


class Experiment(Wire):
    test_runs: Annotated[Many[Upload], Field(min_length=1, max_length=MOST_CONTESTANTS)]


@router.post("/v1/experiment")
def upload_experiment(
    body: Experiment, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Contestants]:
    """Store what deepeval's `compare()` found, as a test run for each contestant."""
    for case in (case for each in body.test_runs for case in each.test_cases or ()):
        # deepeval marks the loser a success too, and tells them apart only by the score.
        for result in case.metrics_data or ():
            case.success = result.success = None if result.score is None else result.score > 0
    contestants = [(each, each.cases(workspace)) for each in body.test_runs]

    def store(tx: Tx) -> tuple[Ok[Any], list[str]]:
        ids = []
        for each, cases in contestants:
            ids.append(each.open(workspace, cases, tx).id)
            add_cases(tx, workspace, ids[-1], cases)
        query = urlencode(
            dict(zip("ab", ids, strict=True)) if len(ids) == 2 else {"batch": ids}, True
        )
        return ok({"testRunIds": ids}, link=f"{request.base_url}compare?{query}"), ids

    def state(tx: Tx, ids: list[str]) -> object:
        return [test_runs.find_test_run(tx, workspace.project_id, id_).batch for id_ in ids]

    return once.make(store, state)


@router.put("/v1/test-run")
def extend_test_run(
    body: MoreCases, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Started]:
    """Add cases. One with the `order` of a stored case replaces it."""
    cases = body.ready(workspace)

    def extend(tx: Tx) -> Ok[Any]:
        add_cases(tx, workspace, body.test_run_id, cases)
        return created(body.test_run_id, request)

    return once.write(extend)


class Opening(Wire):
    metric_collection: Id | None = None
    identifier: str | None = None


@router.post(f"{BOTH}/test-runs")
def create_test_run(
    body: Opening, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Started]:
    """Open an empty test run. Each trace that is sent with its `testRunId` becomes a case."""
    collection = None
    if body.metric_collection:
        collection = named_collection(workspace, body.metric_collection)
        check_fit(collection, "traces", multi_turn=False)

    def open_empty(tx: Tx) -> Ok[Any]:
        test_run = open_test_run(tx, workspace, collection, identifier=body.identifier)
        return created(test_run.id, request)

    # With no key, a resend cannot be told from a second test run, whose cases must stay apart.
    return once.write(open_empty)


class TestRunQuery(ListQuery):
    sort_by: Literal["createdAt", "runDuration"] = "createdAt"
    ascending: bool = False
    status: Literal["IN_PROGRESS", "COMPLETED", "ERRORED", "CANCELLED"] | None = None
    multi_turn: bool | None = None


@router.get(f"{BOTH}/test-runs")
def list_test_runs(
    query: Annotated[TestRunQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.cases.TestRuns]:
    with workspace.store.read() as tx:
        page = test_runs.list_test_runs(
            tx,
            workspace.project_id,
            query.paging,
            query.period,
            status=query.status and query.status.lower(),
            multi_turn=query.multi_turn,
            order="created_at" if query.sort_by == "createdAt" else "seconds",
        )
    return ok(query.reply("testRuns", page.of(lambda each: _test_run_reply(*each))))


@router.get(f"{BOTH}/test-runs/{{test_run_id}}")
def get_test_run(test_run_id: str, workspace: CallerWorkspace) -> Ok[shapes.cases.TestRun]:
    """A test run with its cases, and the results that are in so far."""
    with workspace.store.read() as tx:
        test_run = test_runs.find_test_run(tx, workspace.project_id, test_run_id)
        selection = workspace.batch(test_run.batch)
        runs = load_runs(tx, selection, with_spans=False)
        scores = grouped_by("run_id", load_scores(tx, selection))
        work = work_on(tx, workspace.project_id, [test_run.batch])[test_run.batch]
    summary = summarise([_result(run, scores[run.run_id]) for run in runs])
    cases = [_case_reply(test_run, run, scores[run.run_id], n) for n, run in enumerate(runs)]
    more = {"error": setbacks_of(work).failure, "waiting": work.waiting, "testCases": cases}
    return ok(_test_run_reply(test_run, summary) | more)


def _result(run: Run, scores: Sequence[Score]) -> CaseResult:
    return CaseResult(run.success if run.graded_by == REPORTED else None, scores)


def _test_run_reply(test_run: TestRun, summary: Summary) -> replies.Reply:
    details = test_run.details or {}
    return {
        "id": test_run.id,
        "batch": test_run.batch,
        "createdAt": test_run.created_at,
        "identifier": test_run.identifier,
        "status": test_run.status.upper(),
        "multiTurn": test_run.multi_turn,
        "testsPassed": summary.passed,
        "testsFailed": summary.failed,
        "totalTests": summary.cases,
        "metricsScores": [row | {"errorType": None} for row in summary.metrics],
        "expectationsScores": None,
        "runDuration": test_run.seconds,
        "evaluationCost": summary.cost_usd,
        "hyperparameters": details.get("hyperparameters"),
        "datasetAlias": details.get("dataset_alias"),
        "testFile": details.get("test_file"),
        "summary": None,
    }


def _case_reply(test_run: TestRun, run: Run, scores: Sequence[Score], place: int) -> replies.Reply:
    case: replies.Reply = {
        "id": run.run_id,
        "name": run.name or f"test_case_{place}",
        "success": _result(run, scores).passed,
        "runDuration": replies.extra(run, "run_duration", int, float),
        "evaluationCost": judging_cost(scores),
        "comments": replies.extra(run, "comments", str),
        "additionalMetadata": replies.own_metadata(run),
        "metricsData": [
            replies.metric_data(score, test_run_id=test_run.id, multi_turn=test_run.multi_turn)
            for score in scores
        ],
        "expectationsData": None,
    }
    if not run.turns:
        fields = replies.evaluation_fields(run)
        return case | {"input": run.input, "actualOutput": run.output} | fields
    return case | {
        "turns": [replies.turn_reply(turn) for turn in run.turns],
        "scenario": run.scenario,
        "expectedOutcome": run.expected_outcome,
        "userDescription": run.user_description,
        "context": run.context,
    }


class MetricsDataQuery(ListQuery):
    multi_turn: bool | None = None
    search_term: str | None = None


@router.get(f"{BOTH}/metrics-data")
def list_metrics_data(
    query: Annotated[MetricsDataQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.traces.MetricsData]:
    """The current results of every case, trace, span and thread, newest first."""
    asked = (query.start, query.end), query.search_term, query.multi_turn
    with workspace.store.read() as tx:
        page = list_scores(tx, workspace.project_id, query.paging, *asked)
    return ok(query.reply("metricsData", page.of(lambda each: replies.metric_data(*each))))
