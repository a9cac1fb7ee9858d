"""Datasets: the list, one dataset's tasks, and adding a file or a run to one."""

from fastapi import Response

from pentad.formats.runs.column_names import parse_map
from pentad.model.names import LONGEST_NAME
from pentad.model.records import grouped_by
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import PAGE_SIZE, Number, on_page
from pentad.server.web.form import LONGEST_TEXT, Form, Posted, lines
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.words import _, in_page_words
from pentad.store.projects import datasets
from pentad.store.projects.dataset_changes import list_changes, next_change, undo
from pentad.store.runs.records import find_run
from pentad.tasks.datasets import add_run
from pentad.tasks.from_runs import next_commands
from pentad.workspace import Workspace

router = page_router()


@router.get("/datasets")
def show_all(workspace: CallerWorkspace) -> Response:
    return _listing(workspace, Form())


@router.post("/datasets")
def upload(workspace: CallerWorkspace, form: Posted) -> Response:
    from pentad.evaluation.upload import UploadedFile, import_upload

    alias = form.text("dataset", required=True, longest=LONGEST_NAME)
    with form.blaming("columns"):
        columns = parse_map(lines(form["columns"]))
    if (file := form.file("file")) and not form.errors:
        with form.blaming("file"):
            given = UploadedFile(file.filename, file.file)
            (added, updated), notices = import_upload(workspace, alias, given, columns)
            said = _("Tasks added: {added}. Updated: {updated}.", added=added, updated=updated)
            return redirect("/datasets", " ".join([said, *map(in_page_words, notices)]))
    return _listing(workspace, form)


def _listing(workspace: Workspace, form: Form) -> Response:
    with workspace.store.read() as tx:
        found = datasets.list_datasets(tx, workspace.project_id)
        changes = list_changes(tx, workspace.project_id)
    gone = grouped_by("alias", changes)
    for dataset in found:
        gone.pop(dataset.alias, None)
    return render(
        "project/datasets.html",
        datasets=found,
        # Each was deleted, or its creation was undone.
        gone=[next_change(its, redo=True) or its[0] for its in gone.values()],
        form=form,
    )


@router.post("/datasets/undo")
def take_back(workspace: CallerWorkspace, form: Posted) -> Response:
    """Only the change that the page showed, whatever has been done since."""
    redo, project_id = form.checked("redo"), workspace.project_id
    with workspace.store.write() as tx:
        change = undo(tx, project_id, form["dataset"], redo=redo, change_id=form["change"])
        left = [
            each.id for each in datasets.list_datasets(tx, project_id) if each.alias == change.alias
        ]
    said = _("The change is made again.") if redo else _("The change is undone.")
    return redirect(url("/datasets", *left), said)


@router.post("/datasets/add-run")
def add(workspace: CallerWorkspace, form: Posted) -> Response:
    with workspace.store.read() as tx:
        run = find_run(tx, workspace.project_id, form["run"])
    alias = form.text("dataset", required=True, longest=LONGEST_NAME)
    expected = form.text("expected", longest=LONGEST_TEXT) or None
    if not form.errors:
        with form.blaming("dataset"):
            add_run(workspace, alias, str(run.run_id), expected=expected)
            return redirect(url("/runs", run.run_id), _("Added to {name}.", name=alias))
    return render("review/refused.html", status=422, run=run, form=form, which="dataset")


@router.get("/datasets/{reference}")
def show(
    workspace: CallerWorkspace, reference: str, version: str | None = None, page: Number = 1
) -> Response:
    end = page * PAGE_SIZE
    with workspace.store.read() as tx:
        dataset = datasets.find_dataset(tx, workspace.project_id, reference)
        found = datasets.load_goldens(tx, dataset, version, finalized=None, limit=end + 1)
        versions = [each.version for each in datasets.list_versions(tx, dataset)]
        changes = list_changes(tx, workspace.project_id, dataset.alias)
    return render(
        "project/dataset.html",
        offered=[next_change(changes), next_change(changes, redo=True)],
        dataset=dataset,
        commands=next_commands(dataset.alias, [golden.task for golden in found]),
        goldens=on_page(found, page),
        versions=versions,
        form=Form({"version": version}),
        page=page,
        more=len(found) > end,
    )


@router.post("/datasets/{reference}/delete")
def delete(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    """One task, or without a `golden` the whole dataset."""
    with workspace.store.write() as tx:
        dataset = datasets.find_dataset(tx, workspace.project_id, reference, to_change=True)
        if "golden" in form:
            datasets.delete_goldens(tx, dataset, form["golden"])
            return redirect(url("/datasets", dataset.id), _("The task is removed."))
        datasets.delete_dataset(tx, dataset)
    return redirect("/datasets", _("Deleted {name}.", name=dataset.alias))
