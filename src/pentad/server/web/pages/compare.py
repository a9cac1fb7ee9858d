"""Two batches compared, or several ranked."""

from typing import Annotated, Any

from fastapi import Query, Response

from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Number
from pentad.server.web.form import Form
from pentad.server.web.frame import page_router, render
from pentad.store.runs.batches import find_batch
from pentad.store.runs.lookups import batch_names

router = page_router()


@router.get("/compare")
def compare_page(
    workspace: CallerWorkspace,
    batch: Annotated[list[str], Query(default_factory=list)],
    a: str = "",
    b: str = "",
    on: str = "",
    detect: str = "",
    page: Number = 1,
) -> Response:
    from pentad.board.compare import compare
    from pentad.board.ranking import rank
    from pentad.server.web.views.compare_view import comparison_values
    from pentad.server.web.views.ranking_view import ranking_values

    project_id = workspace.project_id
    with workspace.store.read() as tx:
        a, b = (name and find_batch(tx, project_id, name).name for name in (a, b))
        batch = [find_batch(tx, project_id, name).name for name in batch]
        names = list(dict.fromkeys(filter(None, [*batch_names(tx, project_id), a, b, *batch])))
    values: dict[str, Any] = {"comparison": None, "ranking": None}
    shown_b = b or next((name for name in names if name != a), "")
    shown_a = a or next((name for name in names if name != shown_b), "")
    form = Form({"a": shown_a, "b": shown_b, "batch": batch, "on": on, "detect": detect})
    points = form.number("detect", 0.1, 100)
    if batch:
        with form.blaming():
            chosen = list(map(workspace.batch, batch))
            ranking = rank(workspace.store, chosen, on=on.strip(), detect=points)
            values |= ranking_values(ranking, linked=True)
    elif a and b:
        comparison = compare(workspace.store, *map(workspace.batch, (a, b)))
        values |= comparison_values(comparison, workspace, page, linked=True, detect=points)
    return render("compare.html", names=names, form=form, **values)
