"""Signing in and out, the choice of language, and the assets."""

import asyncio

from fastapi import Request, Response

from pentad.accounts.passwords import person_with
from pentad.accounts.people import clean_email
from pentad.server.access import (
    LANGUAGE,
    SESSION_COOKIE,
    SIGN_IN,
    SIGN_OUT,
    STATIC,
    Access,
    CallerWorkspace,
)
from pentad.server.refusal import Refusal
from pentad.server.web.assets import MEDIA_TYPES, asset
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import HEADERS, page_router, redirect, render
from pentad.server.web.sessions import (
    YEAR,
    checked_next,
    end_current,
    enter,
    guesser_of,
    telling,
    unsigned,
    with_password,
)
from pentad.server.web.visitor import LANGUAGE_COOKIE, Visitor
from pentad.server.web.words import LANGUAGES, _
from pentad.store.accounts.people import has_people
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import LIFETIME, begin_sign_in

router = page_router()


@router.get(SIGN_IN)
def sign_in_form(request: Request, next: str = "/") -> Response:
    return _page(request, Form({"next": checked_next(next)}))


@router.post(SIGN_IN)
async def sign_in(request: Request, form: Posted) -> Response:
    if "email" in form:
        return await with_password(lambda: _sign_in_person(request, form))
    access: Access = request.app.state.access
    try:
        workspace = access.caller_with(await access.find_key(form.text("key"))).workspace
    except Refusal as refusal:
        if refusal.status != 401:
            raise
        form.refuse("key", _("This key is unknown or revoked. Check it, or make another."))
        return await asyncio.to_thread(_page, request, form)

    def begin(tx: Tx) -> str:
        end_current(tx, request)
        return begin_sign_in(tx, str(workspace.author))

    token, response = await workspace.store.awrite(begin), redirect(form["next"])
    Visitor(request).set_cookie(response, SESSION_COOKIE, token, int(LIFETIME.total_seconds()))
    return response


def _sign_in_person(request: Request, form: Form) -> Response:
    store = unsigned(request).store
    with telling(form, "email"):
        email = clean_email(form["email"])
    if not form.errors:
        with telling(form, "password"):
            person = person_with(store, email, form["password"], guesser_of(request))
            with store.write() as tx:
                return enter(tx, request, person, form["next"])
    return _page(request, form)


def _page(request: Request, form: Form) -> Response:
    with unsigned(request).store.read() as tx:
        any_people = has_people(tx)
    sign_on = request.app.state.provider is not None
    return render("sign_in.html", form=form, has_people=any_people, sign_on=sign_on)


@router.post(SIGN_OUT)
async def sign_out(request: Request, workspace: CallerWorkspace) -> Response:
    await workspace.store.awrite(lambda tx: end_current(tx, request))
    response = redirect(SIGN_IN)
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/form-token")
def form_token(request: Request, workspace: CallerWorkspace) -> Response:
    """For a form that was opened under an earlier sign-in. No other site can read it."""
    token = f"{workspace.project_id} {Visitor(request).csrf}"
    return Response(token, headers=HEADERS, media_type="text/plain")


@router.get(LANGUAGE)
async def choose_language(request: Request, to: str = "", next: str = "/") -> Response:
    response = redirect(next)
    if to in LANGUAGES:
        Visitor(request).set_cookie(response, LANGUAGE_COOKIE, to, YEAR)
    return response


async def static_file(request: Request) -> Response:
    kind = request.scope["path"].rpartition(".")[2]
    headers = HEADERS | {"Cache-Control": f"public, max-age={YEAR}, immutable"}
    return Response(asset(kind).text, headers=headers, media_type=MEDIA_TYPES[kind])


for _path in sorted(STATIC):
    router.add_route(_path, static_file, include_in_schema=False)
