"""Two batches, compared."""

from typing import Any

from fastapi import Response

from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Number
from pentad.server.web.form import Form
from pentad.server.web.frame import page_router, render
from pentad.store.runs.batches import find_batch
from pentad.store.runs.lookups import batch_names

router = page_router()


@router.get("/compare")
def compare_page(
    workspace: CallerWorkspace, a: str = "", b: str = "", page: Number = 1
) -> Response:
    from pentad.board.compare import compare
    from pentad.server.web.views.compare_view import comparison_values

    project_id = workspace.project_id
    with workspace.store.read() as tx:
        a, b = (name and find_batch(tx, project_id, name).name for name in (a, b))
        names = list(dict.fromkeys(filter(None, [*batch_names(tx, project_id), a, b])))
    values: dict[str, Any] = {"comparison": None}
    if a and b:
        sides = map(workspace.batch, (a, b))
        values = comparison_values(compare(workspace.store, *sides), workspace, page, linked=True)
    b = b or next((name for name in names if name != a), "")
    a = a or next((name for name in names if name != b), "")
    return render("compare.html", names=names, form=Form({"a": a, "b": b}), **values)
