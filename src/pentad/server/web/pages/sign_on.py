"""Single sign-on: to the provider, and back."""

import asyncio
import hmac
from datetime import timedelta
from urllib.parse import parse_qsl, quote, unquote, urlencode

from fastapi import Request, Response
from starlette.responses import RedirectResponse

from pentad.accounts.joining import find_link
from pentad.accounts.provider import CALLBACK, Provider
from pentad.accounts.sign_on import person_signed_on
from pentad.model.errors import InputError, NotFoundError
from pentad.server.refusal import Refusal
from pentad.server.web.frame import HEADERS, page_router
from pentad.server.web.sessions import checked_next, enter, unsigned
from pentad.server.web.visitor import Visitor
from pentad.server.web.words import _

# It ties the provider's answer to the browser that asked, whichever server that reaches.
FLOW_COOKIE = "pentad_sign_on"
FLOW_SECONDS = 600
LONGEST_NEXT = 1000  # a cookie holds 4 KiB
LIFETIME = timedelta(hours=12)  # and so long may one whom the provider has dropped stay

router = page_router()


def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if provider is None:
        raise NotFoundError(_("Single sign-on is not set up here."))
    return provider


@router.get("/sign-on")
async def begin(request: Request, next: str = "/", token: str = "") -> Response:
    to = checked_next(next)
    flow = await _provider(request).begin()
    response = RedirectResponse(flow.pop("url"), 303, HEADERS)
    flow |= {"next": to if len(to) <= LONGEST_NEXT else "/", "token": token[:100]}
    Visitor(request).set_cookie(response, FLOW_COOKIE, quote(urlencode(flow)), FLOW_SECONDS)
    return response


@router.get(CALLBACK)
async def finish(request: Request, state: str = "", code: str = "") -> Response:
    provider, workspace = _provider(request), unsigned(request)
    flow = dict(parse_qsl(unquote(request.cookies.get(FLOW_COOKIE, ""))))
    if not state or not hmac.compare_digest(state.encode(), flow.get("state", "").encode()):
        raise Refusal(
            400, _("This sign-on did not begin in this browser, or took too long. Start again.")
        )
    if not code:
        raise Refusal(403, _("The provider did not sign you on."))

    def let_in() -> Response:
        with workspace.store.write() as tx:
            invitation = flow.get("token", "")
            project_id = find_link(tx, invitation).project_id if invitation else None
            person = person_signed_on(tx, workspace.settings.sign_on, claims, invitation)
            to = flow.get("next", "/")
            return enter(
                tx, request, person, to, project_id=project_id, lasting=LIFETIME, by_password=False
            )

    try:
        claims = await provider.claims(code, flow.get("nonce", ""), flow.get("code_verifier", ""))
        response = await asyncio.to_thread(let_in)
    except InputError as error:
        raise Refusal(403, str(error)) from None
    response.delete_cookie(FLOW_COOKIE)
    return response
