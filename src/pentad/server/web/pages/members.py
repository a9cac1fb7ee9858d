"""The project's members, and those who are invited."""

from fastapi import Request, Response

from pentad.accounts.joining import invite
from pentad.accounts.people import clean_email, lock_accounts, set_role
from pentad.model.errors import NotFoundError
from pentad.model.settings import ROLES, Role
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.sessions import link_for, telling, with_revoked
from pentad.server.web.words import _
from pentad.store.accounts.links import drop_links, find_links
from pentad.store.accounts.people import members_of
from pentad.store.projects.keys import ApiKey
from pentad.workspace import Workspace

router = page_router()


@router.get("/members")
def show(workspace: CallerWorkspace) -> Response:
    return _page(workspace, Form({"role": "viewer"}))


@router.post("/members/invite")
def invite_one(request: Request, workspace: CallerWorkspace, form: Posted) -> Response:
    """No redirect: the link is in this one reply, and in no cookie or address."""
    role = form.one_of("role", ROLES)
    with telling(form, "email"), workspace.store.write() as tx:
        token = invite(tx, workspace.project_id, clean_email(form["email"]), role, workspace.author)
    if form.errors:
        return _page(workspace, form)
    return _page(workspace, Form({"role": role}), link_for(request, token))


@router.post("/members/withdraw")
def withdraw(workspace: CallerWorkspace, form: Posted) -> Response:
    with workspace.store.write() as tx:
        drop_links(tx, project_id=workspace.project_id, email=form["email"])
    return redirect("/members", _("The invitation is withdrawn."))


@router.post("/members/role")
def change_role(workspace: CallerWorkspace, form: Posted) -> Response:
    role = form.one_of("role", ROLES)
    revoked = _set_role(workspace, form, role)
    is_own = form["person"] == workspace.author and role != "admin"
    return redirect("/projects" if is_own else "/members", with_revoked(_("Saved."), revoked))


@router.post("/members/remove")
def remove(workspace: CallerWorkspace, form: Posted) -> Response:
    revoked = _set_role(workspace, form, None)
    return redirect("/members", with_revoked(_("They are removed and signed out."), revoked))


def _set_role(workspace: Workspace, form: Form, role: Role | None) -> list[ApiKey]:
    with workspace.store.write() as tx:
        lock_accounts(tx)
        members = {person.author: person for person in members_of(tx, workspace.project_id)}
        if form["person"] not in members:
            raise NotFoundError(_("They are no member of this project."))
        return set_role(tx, workspace.project_id, members[form["person"]], role)


def _page(workspace: Workspace, form: Form, link: str = "") -> Response:
    with workspace.store.read() as tx:
        members = members_of(tx, workspace.project_id)
        invited = find_links(tx, project_id=workspace.project_id)
    return render("accounts/members.html", form=form, members=members, invited=invited, link=link)
