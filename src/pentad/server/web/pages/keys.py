"""The project's keys."""

from fastapi import Response

from pentad.accounts.keys import revoke_outlived_keys
from pentad.accounts.people import lock_accounts
from pentad.model.names import LONGEST_NAME
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.words import _
from pentad.store.accounts.people import author_names
from pentad.store.projects.keys import create_key, list_keys, revoke_key
from pentad.workspace import Workspace

router = page_router()


@router.get("/keys")
def show(workspace: CallerWorkspace) -> Response:
    return _page(workspace, Form())


@router.post("/keys")
def create(workspace: CallerWorkspace, form: Posted) -> Response:
    """No redirect: the secret is in this one reply, and in no cookie or address."""
    name, read_only = form.text("name", longest=LONGEST_NAME) or None, form.checked("read_only")
    if form.errors:
        return _page(workspace, form)
    with workspace.store.write() as tx:
        lock_accounts(tx)
        secret = create_key(
            tx, workspace.project_id, name=name, read_only=read_only, author=workspace.author
        )[1]
        revoke_outlived_keys(tx)  # its maker may have been removed since they were let in
    return _page(workspace, Form(), secret)


@router.post("/keys/{key_id}/revoke")
def revoke(workspace: CallerWorkspace, key_id: str) -> Response:
    with workspace.store.write() as tx:
        revoke_key(tx, key_id, workspace.project_id)
    return redirect("/keys", _("The key is revoked."))


def _page(workspace: Workspace, form: Form, secret: str = "") -> Response:
    with workspace.store.read() as tx:
        keys, names = list_keys(tx, workspace.project_id), author_names(tx)
    return render("project/keys.html", form=form, keys=keys, names=names, secret=secret)
