"""The list of batches, a batch's board, and the board of production."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from pentad.metric_collections.stored import unknown_collections
from pentad.model.names import LONGEST_NAME
from pentad.production.choice import delete_view, list_views, save_view
from pentad.prompts.use import used_by_batch
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Choice, Chosen, Number, numbered
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import named_by, url
from pentad.server.web.words import _
from pentad.store.runs.batches import find_batch, list_batches
from pentad.store.runs.lookups import batch_names, environments, has_runs
from pentad.workspace import Workspace

router = page_router()


@router.get("/")
def first_page(workspace: CallerWorkspace) -> Response:
    with workspace.store.read() as tx:
        names = batch_names(tx, workspace.project_id, 2)
        traces = has_runs(tx, workspace.traces)
    if names:
        return redirect("/batches" if names[1:] else url("/batches", names[0]))
    return redirect("/production" if traces else "/start")


@router.get("/batches")
def batches(workspace: CallerWorkspace, page: Number = 1) -> Response:
    with workspace.store.read() as tx:
        found = list_batches(tx, workspace.project_id, numbered(page))
    return render("batches.html", batches=found.items, page=page, more=found.next_cursor)


@router.get("/batches/{name:path}")
def batch(
    request: Request, workspace: CallerWorkspace, choice: Chosen, name: str, by: str = ""
) -> Response:
    with workspace.store.read() as tx:
        choice.narrow(find_batch(tx, workspace.project_id, named_by(name)).name)
    return _board_page(request, workspace, choice, by)


@router.get("/production")
def production(
    request: Request, workspace: CallerWorkspace, choice: Chosen, by: str = ""
) -> Response:
    choice.narrow(None)
    return _production(request, workspace, choice, by, Form())


@router.post("/production/views")
def keep_view(
    request: Request, workspace: CallerWorkspace, choice: Chosen, form: Posted, by: str = ""
) -> Response:
    """Save what the address chooses under a name, or delete the view that is named."""
    if form["delete"]:
        name = delete_view(workspace, form["delete"])
        return redirect("/production", _("Deleted {name}.", name=name))
    name = form.text("name", required=True, longest=LONGEST_NAME)
    if not form.errors:
        with form.blaming("name"):
            save_view(workspace, name, replace(choice.typed, by=by or choice.typed.by))
            return redirect(url("/production", view=name), _("Saved."))
    choice.narrow(None)
    return _production(request, workspace, choice, by, form)


def _production(
    request: Request, workspace: Workspace, choice: Choice, by: str, view_form: Form
) -> Response:
    from pentad.server.web.views.trends import period_for

    with workspace.store.read() as tx:
        known = environments(tx, workspace.project_id)
    return _board_page(
        request,
        workspace,
        choice,
        by or choice.typed.by or period_for(workspace, choice.selection) or "",
        view_form=view_form,
        environments=known,
        status=422 if view_form.errors else 0,
    )


def _board_page(
    request: Request, workspace: Workspace, choice: Choice, by: str, **more: Any
) -> Response:
    from pentad.board.build import build_board
    from pentad.server.web.views.board_view import board_values

    board = build_board(workspace.store, choice.selection, workspace.settings, by=by or None)
    form = Form(request.query_params)
    views = [] if board.batch else [view["name"] for view in list_views(workspace)]
    unknown = [] if board.batch else unknown_collections(workspace, board.totals.selection)
    values = board_values(workspace.store, board, choice.query)
    values["unknown_collections"] = unknown
    if board.batch:
        with workspace.store.read() as tx:
            values["prompts_used"] = used_by_batch(tx, workspace.project_id, board.batch)
    return render("board.html", form=form, views=views, **values, **more)
