"""Every account of the server, for its owners."""

from fastapi import Request, Response

from pentad.accounts import people
from pentad.model.errors import NotFoundError
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.sessions import link_for, with_revoked
from pentad.server.web.words import _
from pentad.store.accounts.people import Person, list_people, memberships
from pentad.store.engine.database import Tx
from pentad.store.projects.names import project_names
from pentad.workspace import Workspace

router = page_router()


@router.get("/people")
def show(workspace: CallerWorkspace) -> Response:
    return _page(workspace)


@router.post("/people/owner")
def set_owner(workspace: CallerWorkspace, form: Posted) -> Response:
    with workspace.store.write() as tx:
        revoked = people.set_owner(tx, _named(tx, form), form["owner"] == "yes")
    to = "/projects" if form["person"] == workspace.author else "/people"
    return redirect(to, with_revoked(_("Saved."), revoked))


@router.post("/people/reset")
def reset(request: Request, workspace: CallerWorkspace, form: Posted) -> Response:
    with workspace.store.write() as tx:
        token = people.reset_person(tx, _named(tx, form), workspace.author)
    return _page(workspace, link_for(request, token))


@router.post("/people/remove")
def remove(workspace: CallerWorkspace, form: Posted) -> Response:
    with workspace.store.write() as tx:
        revoked = people.remove_person(tx, _named(tx, form))
    return redirect("/people", with_revoked(_("They are removed and signed out."), revoked))


def _named(tx: Tx, form: Form) -> Person:
    people.lock_accounts(tx)
    for person in list_people(tx):
        if person.author == form["person"]:
            return person
    raise NotFoundError(_("There is no such account."))


def _page(workspace: Workspace, link: str = "") -> Response:
    with workspace.store.read() as tx:
        roles = {person: memberships(tx, person) for person in list_people(tx)}
        names = project_names(tx)
    return render("accounts/people.html", people=roles, names=names, link=link)
