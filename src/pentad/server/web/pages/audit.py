"""The audit log of a project, and that of the server's accounts."""

import re
from dataclasses import replace

from fastapi import Response

from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import Number, numbered
from pentad.server.web.frame import page_router, render
from pentad.store.accounts.audit import list_entries
from pentad.store.accounts.people import author_names
from pentad.workspace import Workspace

# Only where a page of accounts named them, or anyone could have a number spelt out as an address.
_OF_ACCOUNTS = ("POST /members/role", "POST /members/remove", "POST /people/", "pentad users ")
_PERSON = re.compile(r'(?<=^person=")[^"]+')

router = page_router()


@router.get("/audit")
def of_project(workspace: CallerWorkspace, page: Number = 1, by: str = "") -> Response:
    return _page(workspace, workspace.project_id, page, by)


@router.get("/people/audit")
def of_server(workspace: CallerWorkspace, page: Number = 1, by: str = "") -> Response:
    return _page(workspace, None, page, by)


def _page(workspace: Workspace, project_id: int | None, page: int, by: str) -> Response:
    with workspace.store.read() as tx:
        found, names = list_entries(tx, project_id, numbered(page), by), author_names(tx)
    entries = [
        replace(each, about=_PERSON.sub(lambda at: names.get(at[0], at[0]), each.about))
        if each.about and each.action.startswith(_OF_ACCOUNTS)
        else each
        for each in found.items
    ]
    values = {"entries": entries, "names": names, "page": page, "more": found.next_cursor}
    return render("accounts/audit.html", status=0, of_server=project_id is None, by=by, **values)
