"""Signing in and out, the choice of language, and the assets."""

from fastapi import Request, Response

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
from pentad.server.web.visitor import LANGUAGE_COOKIE, Visitor
from pentad.server.web.words import LANGUAGES, _
from pentad.store.projects.keys import LIFETIME, begin_sign_in, end_sign_in

YEAR = 365 * 24 * 3600

router = page_router()


@router.get(SIGN_IN)
def sign_in_form(next: str = "/") -> Response:
    return render("sign_in.html", form=Form({"next": next}))


@router.post(SIGN_IN)
async def sign_in(request: Request, form: Posted) -> Response:
    access: Access = request.app.state.access
    try:
        caller = access.caller_with(await access.find_key(form.text("key")))
    except Refusal as refusal:
        if refusal.status != 401:
            raise
        form.refuse("key", _("This key is unknown or revoked. Check it, or make another."))
        return render("sign_in.html", status=422, form=form)
    token = await caller.workspace.store.awrite(lambda tx: begin_sign_in(tx, caller.key.id))
    response = redirect(form["next"])
    Visitor(request).set_cookie(response, SESSION_COOKIE, token, int(LIFETIME.total_seconds()))
    return response


@router.post(SIGN_OUT)
async def sign_out(request: Request) -> Response:
    token = request.cookies[SESSION_COOKIE]  # the form's token was checked against it
    await request.scope["caller"].workspace.store.awrite(lambda tx: end_sign_in(tx, token))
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
