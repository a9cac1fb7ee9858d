"""Saved views: named choices of production traffic."""

from fastapi import Request

from pentad.production import choice
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import Ok, Strict, api_router, ok

router = api_router("Views")


class View(Strict):
    since: str | None = None
    until: str | None = None
    environment: str | None = None
    where: tuple[str, ...] = ()
    by: str | None = None


@router.get("/api/views")
def list_views(workspace: CallerWorkspace) -> Ok[shapes.runs.Views]:
    return ok({"views": choice.list_views(workspace)})


@router.put("/api/views/{name:path}")
def save_view(
    name: str, body: View, request: Request, workspace: CallerWorkspace
) -> Ok[shapes.runs.View]:
    """It replaces the view of that name. Boards and lists then take it as `view`."""
    saved = choice.save_view(workspace, name, choice.Choice(**body.model_dump()))
    return ok(
        saved,
        link=str(request.base_url.replace(path="/production").include_query_params(view=name)),
    )


@router.delete("/api/views/{name:path}")
def delete_view(name: str, workspace: CallerWorkspace) -> Ok[shapes.runs.Name]:
    return ok({"name": choice.delete_view(workspace, name)})
