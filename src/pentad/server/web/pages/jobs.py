"""The job queue, and the page on which to wait for one batch."""

from urllib.parse import urlencode

from fastapi import Response

from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Number, numbered
from pentad.server.web.form import Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.words import _n
from pentad.store.queue import jobs
from pentad.store.queue.state import waits_of, work_on
from pentad.store.queue.workers import live_workers
from pentad.store.runs.batches import find_batch

router = page_router()


@router.get("/jobs")
def show(
    workspace: CallerWorkspace, status: jobs.JobStatus | None = None, page: Number = 1
) -> Response:
    with workspace.store.read() as tx:
        found = jobs.list_jobs(tx, workspace.project_id, numbered(page), status)
        counts = jobs.count_jobs(tx, workspace.project_id)
        waits = waits_of(tx, workspace.project_id)
        attended = workspace.settings.jobs.in_server or bool(live_workers(tx))
    return render(
        "project/jobs.html",
        jobs=found.of(jobs.summary_of).items,
        counts=counts,
        waits=waits,
        chosen=status or "all",
        page=page,
        more=found.next_cursor,
        attended=attended,
    )


@router.post("/jobs/retry")
def retry(workspace: CallerWorkspace, form: Posted) -> Response:
    """A batch's jobs, one job, or every one that has failed or waits for a judge."""
    if "batch" in form:
        with workspace.store.write() as tx:
            batch = find_batch(tx, workspace.project_id, form.text("batch")).name
            jobs.retry_failed(tx, workspace.project_id, batch_id=batch)
        return redirect(f"/jobs/batch?{urlencode({'name': batch})}")
    chosen = [int(form.number("id", 1, 2**53) or 0)] if "id" in form else None
    with workspace.store.write() as tx:
        n = jobs.retry_failed(tx, workspace.project_id, chosen)
    return redirect("/jobs", _n("{n} job is queued again.", "{n} jobs are queued again.", n))


@router.get("/jobs/batch")
def wait_for(workspace: CallerWorkspace, name: str = "") -> Response:
    with workspace.store.read() as tx:
        # The jobs first: once they are gone, the batch has all that they had to say.
        work = work_on(tx, workspace.project_id, [name])[name]
        batch = find_batch(tx, workspace.project_id, name)
    said = {key: (batch.details or {}).get(key, []) for key in ("upload_notices", "notices")}
    return render("project/waiting.html", batch=batch.name, work=work, **said)
