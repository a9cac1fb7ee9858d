"""What every page is made with: its router, its reply, and its errors."""

import hmac
from collections.abc import AsyncIterator, Callable, Mapping
from contextvars import ContextVar

from fastapi import APIRouter, Depends
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from pentad.accounts.joining import JOIN
from pentad.server.access import SIGN_IN
from pentad.server.refusal import Refusal
from pentad.server.web import words
from pentad.server.web.form import WHOLE_FORM, Form
from pentad.server.web.links import local, url
from pentad.server.web.templating import fill
from pentad.server.web.visitor import FLASH_COOKIE, GUEST_COOKIE, Visitor
from pentad.server.web.words import _, later

MOST_FIELDS = 5000
LONGEST_FIELD = 16 << 20

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_HEADINGS = {
    403: later("That is not allowed"),
    404: later("There is nothing here"),
    409: later("That cannot be done as things stand"),
    413: later("That is too large"),
    429: later("Wait a little"),
    500: later("Something went wrong"),
    503: later("The server is busy"),
}


# Whoever asked for the page that is being made, so that no route need pass its request along.
_visitor: ContextVar[Visitor] = ContextVar("visitor")


def page_router() -> APIRouter:
    """Its routes speak the visitor's language, and refuse a POST that no page of ours sent."""
    return APIRouter(include_in_schema=False, dependencies=[Depends(_enter)])


async def _enter(request: Request) -> AsyncIterator[None]:
    _visitor.set(visitor := Visitor(request))
    words.language.set(visitor.language)
    if request.method in ("GET", "HEAD"):
        yield
        return
    async with request.form(max_fields=MOST_FIELDS, max_part_size=LONGEST_FIELD) as posted:
        _check_token(visitor, posted)
        request.scope["posted"] = posted  # for the audit log
        yield


def _check_token(visitor: Visitor, posted: FormData) -> None:
    if not hmac.compare_digest(str(posted.get("csrf", "")).encode(), visitor.csrf.encode()):
        message = _("This form is out of date, or came from another site. Reload it and try again.")
        raise Refusal(403, message)


def render(template: str, /, *, status: int = 0, **values: object) -> Response:
    """By default the status is 200, or 422 with a `form` that has errors."""
    status = status or (422 if getattr(values.get("form"), "errors", None) else 200)
    visitor = _visitor.get()
    page = fill(template, visitor.language, {"visitor": visitor, **values})
    response = HTMLResponse(page, status, HEADERS)
    if FLASH_COOKIE in visitor.request.cookies:
        response.delete_cookie(FLASH_COOKIE)
    if visitor.caller is None and visitor.request.scope["path"] in (SIGN_IN, JOIN):
        visitor.set_cookie(response, GUEST_COOKIE, visitor.secret, None)
    return response


def redirect(address: str, flash: str | None = None) -> Response:
    """Never leads off this server. `flash` is shown once, on the page that it leads to."""
    response = RedirectResponse(local(address), 303, HEADERS)
    if flash:
        _visitor.get().leave_flash(response, flash)
    return response


def deleted_meanwhile(form: Form, create: Callable[[], Response]) -> Response:
    """An edit of what is gone comes back as the form that creates it, with all that was typed."""
    form.refuse(WHOLE_FORM, _("This has been deleted meanwhile. Save to create it again."))
    response = create()
    response.status_code = 404
    return response


def error_page(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None
) -> Response:
    _visitor.set(visitor := Visitor(request))  # it may not have reached any router
    if status == 503:
        visitor.project = "pentad"  # to ask the store for its name could stall every request
    if status == 401:
        return redirect(url(SIGN_IN, next=None if visitor.here == "/" else visitor.here))
    if status == 405 and request.method == "GET":  # a refused form's address, come back to
        return redirect(request.url.path.rpartition("/")[0] or "/")
    if message.startswith("pentad does not offer"):  # advice meant for callers of the API
        message = later("No page has this address.")
    heading = _HEADINGS.get(status, later("That did not work"))
    response = render("error.html", status=status, code=status, heading=heading, message=message)
    response.headers.update(headers or {})
    return response
