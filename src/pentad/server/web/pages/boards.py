"""The list of batches, a batch's board, and the board of production."""

from datetime import timedelta

from fastapi import Request, Response

from pentad.metric_collections.stored import unknown_collections
from pentad.model.selection import Selection
from pentad.production.choice import list_views
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Choice, Chosen, Number, numbered
from pentad.server.web.form import Form
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.store.engine.paging import Paging
from pentad.store.runs.batches import find_batch, list_batches
from pentad.store.runs.listing import list_runs
from pentad.store.runs.lookups import batch_names, has_runs
from pentad.workspace import Workspace

HOURLY_UP_TO = timedelta(days=3)
DAILY_UP_TO = timedelta(days=1000)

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
        choice.narrow(find_batch(tx, workspace.project_id, name).name)
    return _board_page(request, workspace, choice, by)


@router.get("/production")
def production(
    request: Request, workspace: CallerWorkspace, choice: Chosen, by: str = ""
) -> Response:
    choice.narrow(None)
    by = by or choice.by or _period(workspace, choice.selection)
    return _board_page(request, workspace, choice, by)


def _period(workspace: Workspace, selection: Selection) -> str:
    """The one that suits the time that the traces span; none if a wrong clock makes that ages."""
    with workspace.store.read() as tx:
        pagings = (Paging(size=1), Paging(size=1, ascending=True))
        ends = [run.started_at for p in pagings for run in list_runs(tx, selection, p).items]
    span = ends[0] - ends[1] if ends and ends[0] and ends[1] else timedelta()
    return "hour" if span <= HOURLY_UP_TO else "day" if span <= DAILY_UP_TO else ""


def _board_page(request: Request, workspace: Workspace, choice: Choice, by: str) -> Response:
    from pentad.board.build import build_board
    from pentad.server.web.views.board_view import board_values

    board = build_board(workspace.store, choice.selection, workspace.settings, by=by or None)
    form = Form(request.query_params)
    views = [] if board.batch else [view["name"] for view in list_views(workspace)]
    unknown = [] if board.batch else unknown_collections(workspace, choice.selection)
    values = board_values(workspace.store, board, choice.query)
    values["unknown_collections"] = unknown
    return render("board.html", form=form, views=views, **values)
