"""Start here: how to send data, an upload, and the demo."""

from fastapi import Request, Response

from pentad.formats.runs.column_names import parse_map
from pentad.metric_collections.stored import resolve_collection
from pentad.model.options import Options
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted, lines
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.views.collection_form import collection_choices
from pentad.server.web.words import _
from pentad.store.projects.datasets import list_datasets
from pentad.store.runs.batches import check_batch_name
from pentad.workspace import Workspace

router = page_router()


@router.get("/start")
def show(request: Request, workspace: CallerWorkspace) -> Response:
    return _page(request, workspace, Form())


@router.post("/start/upload")
def upload(request: Request, workspace: CallerWorkspace, form: Posted) -> Response:
    from pentad.evaluation.upload import UploadedFile, ingest_upload

    file = form.file("file")
    with form.blaming("batch"):
        check_batch_name(form.text("batch") or "upload")
    with form.blaming("columns"):
        columns = parse_map(lines(form["columns"]))
    with form.blaming("collection"):
        if form["collection"]:
            resolve_collection(workspace, form["collection"], trusted=False)
    if file and not form.errors:
        with form.blaming("file"):
            uploaded = ingest_upload(
                workspace,
                [UploadedFile(file.filename, file.file)],
                Options(collection=form["collection"] or None, replace=form.checked("replace")),
                batch=form.text("batch") or None,
                tasks=form["tasks"] or None,
                columns=columns,
            )
            said = uploaded.notices[-1]  # the others stay with the batch
            return redirect(url("/jobs/batch", name=uploaded.batch), said)
    return _page(request, workspace, form)


@router.post("/start/demo")
def load_demo(workspace: CallerWorkspace) -> Response:
    """As an upload, so that the model is fetched by a job and no page waits for it."""
    from pentad.evaluation import demo
    from pentad.evaluation.upload import UploadedFile, ingest_upload

    with demo.RUNS.open("rb") as runs:
        ingest_upload(workspace, [UploadedFile(demo.RUNS.name, runs)], batch=demo.BATCH)
    said = _("The demo is loaded. Its runs are made up.")
    return redirect(url("/jobs/batch", name=demo.BATCH), said)


def _page(request: Request, workspace: Workspace, form: Form) -> Response:
    with workspace.store.read() as tx:
        datasets = [each.alias for each in list_datasets(tx, workspace.project_id)]
    return render(
        "project/start.html",
        form=form,
        address=str(request.base_url).rstrip("/"),
        collections=collection_choices(workspace),
        datasets=datasets,
        megabytes=workspace.settings.server.body_bytes >> 20,
    )
