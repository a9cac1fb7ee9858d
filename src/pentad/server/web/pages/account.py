"""Following a link to an account, and changing one's password."""

from fastapi import Request, Response

from pentad.accounts import joining, passwords
from pentad.accounts.people import clean_email, current_person
from pentad.model.errors import InputError
from pentad.server.access import caller_of
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, render
from pentad.server.web.sessions import enter, guesser_of, telling, unsigned, with_password
from pentad.server.web.words import _
from pentad.store.accounts.links import Link
from pentad.store.accounts.people import Person, find_person
from pentad.store.projects.names import project_names

router = page_router()


@router.get(joining.JOIN)
def join_form(request: Request, token: str = "") -> Response:
    """Looking does not use the link up, since chat programs fetch what is pasted into them."""
    return _join_page(request, Form({"token": token}))


@router.post(joining.JOIN)
async def join(request: Request, form: Posted) -> Response:
    return await with_password(lambda: _join(request, form))


def _join(request: Request, form: Form) -> Response:
    store, token, password = unsigned(request).store, form["token"], form["password"]
    link, known = _opened(request, token)
    with telling(form, "email"):
        email = link.email or clean_email(form["email"])
    if not form.errors:
        with telling(form, "password"):
            if known:
                known = passwords.person_with(store, email, password, guesser_of(request))
            else:
                hashed = _new_hash(form, email)
    if form.errors:
        return _join_page(request, form)
    with store.write() as tx:
        if known:
            joining.accept(tx, token, known)
        person = known or joining.choose_password(tx, token, email, hashed)
        return enter(tx, request, person, project_id=link.project_id)


def _opened(request: Request, token: str) -> tuple[Link, Person | None]:
    """With the account that an invitation is for, if there is one already."""
    with unsigned(request).store.read() as tx:
        link = joining.find_link(tx, token)
        known = find_person(tx, email=link.email) if link.kind == "invitation" else None
    return link, known if known and not known.removed_at else None


def _join_page(request: Request, form: Form) -> Response:
    link, known = _opened(request, form["token"])
    with unsigned(request).store.read() as tx:
        project = project_names(tx).get(link.project_id or 0)
    sign_on = link.kind == "invitation" and request.app.state.provider is not None
    values = {"link": link, "known": bool(known), "project": project, "sign_on": sign_on}
    return render("accounts/join.html", status=0, form=form, **values)


def _new_hash(form: Form, email: str) -> str:
    if form["password"] != form["again"]:
        raise InputError(_("The two passwords differ."))
    return passwords.hash_password(form["password"], email)


@router.get("/account")
def show() -> Response:
    return render("accounts/account.html", form=Form())


@router.post("/account")
async def change_password(request: Request, form: Posted) -> Response:
    return await with_password(lambda: _change_password(request, form))


def _change_password(request: Request, form: Form) -> Response:
    caller = caller_of(request)
    store, person = caller.workspace.store, caller.person
    assert person
    with telling(form, "current"):
        passwords.person_with(store, person.email, form["current"], guesser_of(request))
    with telling(form, "password"):
        hashed = _new_hash(form, person.email)
    if form.errors:
        return render("accounts/account.html", form=form)
    with store.write() as tx:
        if current_person(tx, id=person.id).password_hash != person.password_hash:
            raise InputError(_("This account has just been changed. Sign in again."))
        joining.set_password(tx, person, hashed)
        changed, project_id = current_person(tx, id=person.id), caller.workspace.project_id
        said = _("Your password is changed, and your other sessions have ended.")
        return enter(tx, request, changed, "/account", project_id=project_id, flash=said)
