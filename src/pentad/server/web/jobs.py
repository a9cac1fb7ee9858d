"""The job queue, and the page on which to wait for one batch."""

from fastapi import Request, Response

from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import PAGE_SIZE, Number
from pentad.server.web.form import Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.words import _n
from pentad.store import jobs
from pentad.store.batches import find_batch
from pentad.store.queue_state import work_on
from pentad.store.workers import live_workers

router = page_router()


@router.get("/jobs")
def show(
    request: Request,
    workspace: CallerWorkspace,
    status: jobs.JobStatus | None = None,
    page: Number = 1,
) -> Response:
    project_id, offset = workspace.project_id, (page - 1) * PAGE_SIZE
    with workspace.store.read() as tx:
        found = jobs.list_jobs(tx, project_id, status=status, limit=PAGE_SIZE + 1, offset=offset)
        counts = jobs.count_jobs(tx, project_id)
        attended = workspace.settings.jobs.in_server or bool(live_workers(tx))
    return render(
        request,
        "project/jobs.html",
        jobs=[jobs.summary_of(job) for job in found[:PAGE_SIZE]],
        counts=counts,
        chosen=status or "all",
        page=page,
        more=len(found) > PAGE_SIZE,
        attended=attended,
    )


@router.post("/jobs/retry")
def retry(request: Request, workspace: CallerWorkspace, form: Posted) -> Response:
    """One job, or without an id every failed one."""
    chosen = [int(form.number("id", 1, 2**53) or 0)] if "id" in form else None
    with workspace.store.write() as tx:
        n = jobs.retry_failed(tx, workspace.project_id, chosen)
    return redirect(
        request, "/jobs", _n("{n} job is queued again.", "{n} jobs are queued again.", n)
    )


@router.get("/jobs/batch")
def wait_for(request: Request, workspace: CallerWorkspace, name: str = "") -> Response:
    with workspace.store.read() as tx:
        # The jobs first: once they are gone, the batch has all that they had to say.
        work = work_on(tx, workspace.project_id, [name])[name]
        batch = find_batch(tx, workspace.project_id, name)
    said = {key: (batch.details or {}).get(key, []) for key in ("upload_notices", "notices")}
    return render(request, "project/waiting.html", batch=batch.name, work=work, **said)
