"""Lists of runs and threads, and the page of one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import Depends, Request, Response

from pentad.metrics.facts.usage import known_cost
from pentad.model.annotation import FROM_CLIENTS
from pentad.model.filter import FAILED, PASSED, containing, equal
from pentad.model.run import UNREAD, Run
from pentad.model.selection import Selection
from pentad.prompts.use import used_by_run
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import PAGE_SIZE, Chosen, Number, on_page
from pentad.server.web.form import Form
from pentad.server.web.frame import page_router, render
from pentad.server.web.links import named_by
from pentad.store.accounts.people import author_names
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Paging
from pentad.store.review.annotations import load_annotations
from pentad.store.review.causes import known_causes
from pentad.store.runs.failures import faults_of
from pentad.store.runs.listing import find_thread, list_runs, list_threads, previews
from pentad.store.runs.lookups import batch_names, claim_counts, environments
from pentad.store.runs.records import find_run, load_runs
from pentad.store.scoring.scores import load_scores, thread_scores
from pentad.workspace import Workspace

if TYPE_CHECKING:
    from pentad.server.web.views.counted_runs import CountedRuns

MOST_ATTEMPTS = 20
BEHIND = ("group", "finding", "figure", "metric", "tool", "cause", "by")
RESULTS = {
    "passed": PASSED,
    "failed": FAILED,
    "crashed": equal({"Trace Status": "ERRORED"}),
    "running": equal({"Progress": "RUNNING"}),
    **{mark: equal({"Mark": mark}) for mark in UNREAD},
}

router = page_router()


Result = Literal["", "passed", "failed", "crashed", "running", "no_question", "no_answer", "paused"]


class Listed:
    """The runs that a list's address means: those behind a number, or those that a search finds."""

    def __init__(self, request: Request, choice: Chosen, q: str = "", result: Result = "") -> None:
        self.asked, self._chosen = request.query_params, choice.selection
        self.selection = choice.selection.where(RESULTS.get(result), containing(q.strip()[:500]))

    def behind(self, tx: Tx, workspace: Workspace) -> "CountedRuns | None":
        if not any(self.asked.get(name) for name in BEHIND):
            return None
        from pentad.server.web.views.counted_runs import runs_behind

        return runs_behind(tx, workspace, self._chosen, self.asked)


@router.get("/runs")
def runs(
    workspace: CallerWorkspace,
    wanted: Annotated[Listed, Depends()],
    cursor: str = "",
    page: Number = 1,
) -> Response:
    project_id, next_cursor = workspace.project_id, None
    with workspace.store.read() as tx:
        if behind := wanted.behind(tx, workspace):
            listed = _previews(tx, workspace, on_page(behind.run_ids, page))
        else:
            found = list_runs(tx, wanted.selection, Paging(size=PAGE_SIZE, cursor=cursor))
            listed, next_cursor = found.items, found.next_cursor
        run_ids = [str(run.run_id) for run in listed]
        return render(
            "runs.html",
            runs=listed,
            claims=claim_counts(tx, workspace.runs(run_ids)),
            faults=faults_of(tx, project_id, run_ids),
            batches=batch_names(tx, project_id),
            environments=environments(tx, project_id),
            behind=behind,
            page=page,
            more=behind is not None and len(behind.run_ids) > page * PAGE_SIZE,
            next_cursor=next_cursor,
            form=Form(wanted.asked),
        )


def _previews(tx: Tx, workspace: Workspace, run_ids: list[str]) -> list[Run]:
    by_id = {run.run_id: run for run in previews(tx, workspace.runs(run_ids))}
    return [by_id[run_id] for run_id in run_ids]


@router.get("/runs/{reference:path}")
def run(
    workspace: CallerWorkspace,
    reference: str,
    page: Number = 1,
    show: Literal["", "problems", "tools", "messages", "all"] = "",
    step: Number | None = None,
) -> Response:
    from pentad.metrics.facts.cascade import passage_of
    from pentad.review.labels import is_own
    from pentad.server.web.views.claims import claims_of
    from pentad.server.web.views.timeline import timeline_of

    with workspace.store.read() as tx:
        found = find_run(tx, workspace.project_id, named_by(reference))
        scores = load_scores(tx, workspace.runs([str(found.run_id)]))
        said = load_annotations(tx, workspace.runs([str(found.run_id)]))
        labels = [each for each in said if each.source != FROM_CLIENTS]
        authors = author_names(tx) if labels else {}
        (faults,) = faults_of(tx, workspace.project_id, [str(found.run_id)]).values()
        causes = known_causes(tx, workspace.project_id)
        prompts_used = used_by_run(tx, workspace.project_id, found)
        attempts = []
        if found.batch_id is not None:
            batch = workspace.batch(found.batch_id)
            attempts = previews(tx, batch.where(equal({"Task Id": found.task_id})))
    return render(
        "run.html",
        run=found,
        labels=labels,
        own_labels={each.id for each in labels if is_own(workspace, each)},
        authors=authors,
        faults=faults,
        causes=causes,
        prompts_used=prompts_used,
        scores=scores,
        cost=known_cost(found, workspace.settings) if found.cost_usd is None else found.cost_usd,
        attempts=sorted(attempts, key=lambda attempt: attempt.attempt or 0)[:MOST_ATTEMPTS],
        passage=passage_of(found, workspace.settings),
        answer=claims_of(found, workspace.settings),
        timeline=timeline_of(found, show, page, step),
        show=show,
        page=page,
        whole=step is not None,
    )


@router.get("/threads")
def threads(
    request: Request, workspace: CallerWorkspace, choice: Chosen, q: str = "", cursor: str = ""
) -> Response:
    with workspace.store.read() as tx:
        paging = Paging(size=PAGE_SIZE, cursor=cursor)
        found = list_threads(tx, choice.selection, paging, where=containing(q.strip()[:500]))
    return render("threads.html", threads=found, form=Form(request.query_params))


@router.get("/threads/{thread_id:path}")
def thread(workspace: CallerWorkspace, thread_id: str, cursor: str = "") -> Response:
    mine, thread_id = Selection(project_id=workspace.project_id), named_by(thread_id)
    with workspace.store.read() as tx:
        found = find_thread(tx, mine.project_id, thread_id)
        paging = Paging(size=PAGE_SIZE, cursor=cursor, ascending=True)
        listed = list_runs(tx, replace(mine, thread_id=thread_id), paging)
        ids = [str(run.run_id) for run in listed.items]
        whole = load_runs(tx, replace(mine, run_ids=ids), with_spans=False)
        scores = thread_scores(tx, mine.project_id, thread_id)
    return render(
        "thread.html",
        thread=found,
        runs=sorted(whole, key=lambda run: ids.index(str(run.run_id))),
        next_cursor=listed.next_cursor,
        scores=scores,
    )
