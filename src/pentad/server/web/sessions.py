"""What the pages that sign someone in have in common."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

from pentad.accounts.joining import link_address
from pentad.accounts.passwords import Guesser, TooManyGuesses, browser_mark
from pentad.accounts.people import lock_accounts
from pentad.model.errors import InputError
from pentad.server.access import SESSION_COOKIE
from pentad.server.refusal import Refusal
from pentad.server.web.form import WHOLE_FORM, Form
from pentad.server.web.frame import redirect
from pentad.server.web.links import local
from pentad.server.web.visitor import Visitor
from pentad.server.web.words import _
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import Person, find_person, roles_of
from pentad.store.accounts.sessions import begin_session, end_session
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import LIFETIME, ApiKey, end_sign_in
from pentad.workspace import Workspace

BROWSER_COOKIE = "pentad_browser"
YEAR = 365 * 24 * 3600

# A hash takes 64 MiB and a core. However many are asked for, they keep no other request waiting.
_hashing = ThreadPoolExecutor(2)


async def with_password(work: Callable[[], Response]) -> Response:
    return await asyncio.get_running_loop().run_in_executor(_hashing, copy_context().run, work)


def unsigned(request: Request) -> Workspace:
    """For an open page, which has no caller."""
    workspace: Workspace = request.app.state.access.workspace
    return workspace


def guesser_of(request: Request) -> Guesser:
    address = request.client.host if request.client else ""
    return Guesser(address, request.cookies.get(BROWSER_COOKIE, ""))


@contextmanager
def telling(form: Form, name: str = WHOLE_FORM) -> Iterator[None]:
    """As `Form.blaming`, in the visitor's language."""
    try:
        yield
    except InputError as error:
        form.refuse(name, _(str(error)))
    except TooManyGuesses as error:
        said = _(
            "Too many wrong passwords. Try again in {n} min, or ask the owner for a reset.",
            n=error.minutes,
        )
        raise Refusal(429, said, {"Retry-After": str(60 * error.minutes)}) from None


def checked_next(address: str) -> str:
    if address and local(address) != address:
        raise Refusal(400, _("This link would lead on to another site, and so is refused."))
    return local(address)


def link_for(request: Request, token: str) -> str:
    """It is shown only to whoever asked, so a false Host would mislead only its own sender."""
    return link_address(unsigned(request).settings.server.url or str(request.base_url), token)


def with_revoked(said: str, keys: Sequence[ApiKey]) -> str:
    names = ", ".join(key.name or key.id for key in keys)
    return f"{said} {_('Keys that they made are revoked: {names}.', names=names)}" if keys else said


def end_current(tx: Tx, request: Request) -> None:
    """Whatever session the browser came with. A sign-in never keeps one."""
    if token := request.cookies.get(SESSION_COOKIE):
        end_session(tx, token)
        end_sign_in(tx, token)


def enter(
    tx: Tx,
    request: Request,
    person: Person,
    to: str = "/",
    *,
    project_id: int | None = None,
    lasting: timedelta = LIFETIME,
    by_password: bool = True,
    flash: str = "",
) -> Response:
    """Sign in one who has shown who they are."""
    lock_accounts(tx)
    now = find_person(tx, id=person.id)
    if not now or now.removed_at or (by_password and now.password_hash != person.password_hash):
        raise InputError(_("This account has just been changed. Sign in again."))
    end_current(tx, request)
    token = begin_session(tx, person, lasting, project_id)
    address = guesser_of(request).address
    add_entry(
        tx, "signed in" if by_password else "signed on", person.author, about=f"address={address}"
    )
    response, visitor = redirect(to if roles_of(tx, person) else "/projects"), Visitor(request)
    visitor.set_cookie(response, SESSION_COOKIE, token, int(lasting.total_seconds()))
    if flash:
        visitor.secret = token
        visitor.leave_flash(response, flash)
    if by_password and person.password_hash:
        visitor.set_cookie(response, BROWSER_COOKIE, browser_mark(person.password_hash), YEAR)
    return response
