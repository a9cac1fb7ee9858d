"""A person's projects: switch between them, and make one."""

from fastapi import Request, Response

from pentad.accounts.people import set_role
from pentad.model.errors import NotFoundError
from pentad.model.names import LONGEST_NAME, check_name, name_key
from pentad.server.access import SESSION_COOKIE, CallerPerson, CallerWorkspace
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.words import _
from pentad.store.accounts.people import Person, roles_of
from pentad.store.accounts.sessions import move_session
from pentad.store.projects.names import ensure_project, project_names
from pentad.workspace import Workspace

router = page_router()


@router.get("/projects")
def show(workspace: CallerWorkspace, person: CallerPerson) -> Response:
    return _page(workspace, person, Form())


@router.post("/projects/switch")
def switch(
    request: Request, workspace: CallerWorkspace, person: CallerPerson, form: Posted
) -> Response:
    with workspace.store.write() as tx:
        theirs = {str(project_id): project_id for project_id in roles_of(tx, person)}
        if form["project"] not in theirs:
            raise NotFoundError(_("You have no such project."))
        move_session(tx, request.cookies[SESSION_COOKIE], theirs[form["project"]])
    return redirect("/")


@router.post("/projects/new")
def create(
    request: Request, workspace: CallerWorkspace, person: CallerPerson, form: Posted
) -> Response:
    name = form.text("name", required=True, longest=LONGEST_NAME)
    with form.blaming("name"):
        check_name("A project's", name)
    with workspace.store.write() as tx:
        if name_key(name) in map(name_key, project_names(tx).values()):
            form.refuse("name", _("A project has this name already."))
        if not form.errors:
            set_role(tx, project_id := ensure_project(tx, name), person, "admin")
            move_session(tx, request.cookies[SESSION_COOKIE], project_id)
            return redirect("/start", _("The project is made, and you are in it."))
    return _page(workspace, person, form)


def _page(workspace: Workspace, person: Person, form: Form) -> Response:
    with workspace.store.read() as tx:
        roles, names = roles_of(tx, person), project_names(tx)
    return render("accounts/projects.html", form=form, roles=roles, names=names)
