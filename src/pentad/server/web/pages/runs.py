"""Lists of runs and threads, and the page of one."""

from dataclasses import replace
from typing import Literal

from fastapi import Request, Response

from pentad.metrics.facts.usage import known_cost
from pentad.model.annotation import FROM_CLIENTS
from pentad.model.filter import containing, equal
from pentad.model.run import UNREAD, Run
from pentad.model.selection import Selection
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import PAGE_SIZE, Chosen, Number
from pentad.server.web.form import Form
from pentad.server.web.frame import page_router, render
from pentad.store.accounts.people import author_names
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Paging
from pentad.store.review.annotations import load_annotations
from pentad.store.runs.listing import find_thread, list_runs, list_threads, previews
from pentad.store.runs.lookups import batch_names, claim_counts
from pentad.store.runs.records import find_run, load_runs
from pentad.store.scoring.scores import load_scores, thread_scores
from pentad.workspace import Workspace

MOST_ATTEMPTS = 20
BEHIND = ("finding", "figure", "metric", "tool", "cause", "by")
RESULTS = {
    "passed": equal({"Grade": "PASSED"}),
    "failed": equal({"Grade": "FAILED"}),
    "crashed": equal({"Trace Status": "ERRORED"}),
    "running": equal({"Progress": "RUNNING"}),
    **{mark: equal({"Mark": mark}) for mark in UNREAD},
}

router = page_router()


@router.get("/runs")
def runs(
    request: Request,
    workspace: CallerWorkspace,
    choice: Chosen,
    q: str = "",
    result: Literal[
        "", "passed", "failed", "crashed", "running", "no_question", "no_answer", "paused"
    ] = "",
    cursor: str = "",
    page: Number = 1,
) -> Response:
    asked, project_id = request.query_params, workspace.project_id
    behind, next_cursor = None, None
    with workspace.store.read() as tx:
        if any(asked.get(name) for name in BEHIND):
            from pentad.server.web.views.counted_runs import runs_behind

            behind = runs_behind(tx, choice.selection, workspace.settings, asked)
            listed = _previews(tx, workspace, behind.run_ids[(page - 1) * PAGE_SIZE :][:PAGE_SIZE])
        else:
            chosen = choice.selection.where(RESULTS.get(result), containing(q.strip()[:500]))
            found = list_runs(tx, chosen, Paging(size=PAGE_SIZE, cursor=cursor))
            listed, next_cursor = found.items, found.next_cursor
        return render(
            "runs.html",
            runs=listed,
            claims=claim_counts(tx, project_id, [str(run.run_id) for run in listed]),
            batches=batch_names(tx, project_id),
            behind=behind,
            page=page,
            more=behind is not None and len(behind.run_ids) > page * PAGE_SIZE,
            next_cursor=next_cursor,
            form=Form(asked),
        )


def _previews(tx: Tx, workspace: Workspace, run_ids: list[str]) -> list[Run]:
    by_id = {run.run_id: run for run in previews(tx, workspace.runs(run_ids))}
    return [by_id[run_id] for run_id in run_ids]


@router.get("/runs/{reference:path}")
def run(
    workspace: CallerWorkspace,
    reference: str,
    page: Number = 1,
    show: Literal["", "problems", "tools", "messages"] = "",
    step: Number | None = None,
) -> Response:
    from pentad.metrics.facts.cascade import passage_of
    from pentad.server.web.views.claims import claims_of
    from pentad.server.web.views.timeline import timeline_of

    with workspace.store.read() as tx:
        found = find_run(tx, workspace.project_id, reference)
        scores = load_scores(tx, workspace.runs([str(found.run_id)]))
        said = load_annotations(tx, workspace.runs([str(found.run_id)]))
        labels = [each for each in said if each.source != FROM_CLIENTS]
        authors = author_names(tx) if labels else {}
        attempts = []
        if found.batch_id is not None:
            batch = workspace.batch(found.batch_id)
            attempts = previews(tx, batch.where(equal({"Task Id": found.task_id})))
    return render(
        "run.html",
        run=found,
        labels=labels,
        authors=authors,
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
    mine = Selection(project_id=workspace.project_id)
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
