"""Who is calling, and whether they may. `permissions.py` has the table."""

import asyncio
import base64
import dataclasses
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.types import Scope

from pentad.model.settings import Role
from pentad.server import permissions
from pentad.server.permissions import Right, Rights
from pentad.server.refusal import RETRY_SOON, Refusal
from pentad.store.accounts.people import Person
from pentad.store.accounts.sessions import PERSONAL, Session, find_session
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import ApiKey, key_by_secret, key_signed_in
from pentad.workspace import Workspace

SIGN_IN, SIGN_OUT, LANGUAGE = "/sign-in", "/sign-out", "/language"
LANGFUSE_PATH = "/api/public/otel/v1/traces"  # where its SDK sends OTLP, with the key as password
STATIC = {"/static/pentad.css", "/static/pentad.js", "/static/pentad.svg"}
LARGEST_OPEN_BODY = 1 << 14
SESSION_COOKIE = "pentad_session"
# The cookie opens pages only. Their forms carry a token against other sites; the API has none.
_API_PATH = re.compile(r"/(v\d+|api)(/|$)")
READING_METHODS = {"GET", "HEAD"}

KEY_HEADERS = (b"confident_api_key", b"confident-api-key", b"x-confident-api-key")
BURST_SECONDS = 2
_CHALLENGE = {"WWW-Authenticate": "Bearer"}

READ_ONLY = "This key is read-only. Use another to change anything."
NEEDS_A_PERSON = "A key cannot do this. Sign in with an account."
NO_MEMBER = "You are not a member of this project. Choose another under Projects."
NOT_IN_ROLE = "Your role does not allow this. Ask an admin."
NOT_LISTED = "This route is closed to everyone, since server/permissions.py does not list it."
NO_PROJECT = 0  # the id of none
_AS_KEY, _AS_READ_ONLY_KEY = {permissions.KEY}, {permissions.READ_ONLY_KEY}

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    """A key, or else a person."""

    workspace: Workspace  # of their project, with them as its author
    standing: set[str]  # what they are, in the words of `permissions`
    key: ApiKey | None = None
    person: Person | None = None
    role: Role | None = None

    def refusal(self, right: Right) -> str | None:
        """Why they may not, or None if they may."""
        if not right.holders.isdisjoint(self.standing):
            return None
        if right is permissions.CLOSED:
            return NOT_LISTED
        if self.key:
            return READ_ONLY if permissions.KEY in right.holders else NEEDS_A_PERSON
        return NOT_IN_ROLE if self.role else NO_MEMBER


class Access:
    def __init__(
        self, workspace: Workspace, environment_key_id: str | None, rights: Rights
    ) -> None:
        self.workspace = workspace  # of no caller: for those who are not signed in yet
        self.rights = rights
        self._environment_key_id = environment_key_id
        self._rate = workspace.settings.server.requests_per_second
        self._allowances: dict[str, tuple[float, float]] = {}  # requests left, and as of when
        self._asking: dict[tuple[object, str], asyncio.Task[Any]] = {}

    async def admit(self, scope: Scope) -> None:
        """Puts into the scope the `right` that it needs, and its `caller`, None on an open route.

        Raises for a request that may go no further.
        """
        headers = dict(scope["headers"])
        scope["caller"] = None
        scope["right"] = right = self.rights.needed(scope["method"], scope["path"])
        if right is permissions.OPEN:
            return _refuse_large_body(headers)
        if secret := _secret_in(headers, scope["path"]):
            caller = self.caller_with(await self.find_key(secret))
        elif not (token := _session_in(scope)):
            message = "Send a key in the CONFIDENT_API_KEY header, or as a bearer token."
            raise Refusal(401, message, _CHALLENGE)
        elif token.startswith(PERSONAL):
            caller = self._caller_in(await self._look_up(find_session, token))
        else:
            caller = self.caller_with(await self._look_up(key_signed_in, token))
        scope["caller"] = caller
        if right is None:
            raise self.rights.no_route(scope["path"])
        if refusal := caller.refusal(right):
            raise Refusal(403, refusal)

    async def find_key(self, secret: str) -> ApiKey | None:
        return await self._look_up(key_by_secret, secret)

    async def _look_up(self, find: Callable[[Tx, str], T], secret: str) -> T:
        """Asks the store every time, so that a revocation holds at once and in every process.

        Only requests that had all arrived before it was asked share an answer.
        """
        if (find, secret) not in self._asking:
            self._asking[find, secret] = asyncio.create_task(self._ask(find, secret))
        found: T = await asyncio.shield(self._asking[find, secret])
        return found

    async def _ask(self, find: Callable[[Tx, str], T], secret: str) -> T:
        del self._asking[find, secret]
        store = self.workspace.store
        if not store.is_sqlite:
            return await store.aread(lambda tx: find(tx, secret))
        with store.read() as tx:  # it never waits, and takes less time than a change of thread
            return find(tx, secret)

    def caller_with(self, key: ApiKey | None) -> Caller:
        """Refuses a key that is unknown, revoked, or over its rate."""
        if key is None or (key.from_environment and key.id != self._environment_key_id):
            raise Refusal(401, "This key is not known. `pentad keys create` makes one.", _CHALLENGE)
        if key.revoked_at:
            raise Refusal(401, "This key is revoked. `pentad keys create` makes one.", _CHALLENGE)
        self._spend(key.id)
        workspace = dataclasses.replace(self.workspace, project_id=key.project_id, author=key.id)
        return Caller(workspace, _AS_READ_ONLY_KEY if key.read_only else _AS_KEY, key)

    def _caller_in(self, session: Session | None) -> Caller:
        if session is None:
            raise Refusal(401, "This session has ended. Sign in again.", _CHALLENGE)
        person, role = session.person, session.role
        self._spend(person.author)
        project_id = (role and session.project_id) or NO_PROJECT
        workspace = dataclasses.replace(self.workspace, project_id=project_id, author=person.author)
        standing = (permissions.PERSON, role, permissions.OWNER if person.is_owner else None)
        return Caller(workspace, set(filter(None, standing)), person=person, role=role)

    def _spend(self, key_id: str) -> None:
        most, moment = self._rate * BURST_SECONDS, time.monotonic()
        left, since = self._allowances.get(key_id, (most, moment))
        left = min(most, left + (moment - since) * self._rate)
        if left < 1:
            message = f"A key may make {self._rate} requests a second. Try again shortly."
            raise Refusal(429, message, RETRY_SOON)
        self._allowances[key_id] = (left - 1, moment)


def _secret_in(headers: dict[bytes, bytes], path: str) -> str:
    """Some frameworks pass on OTEL_EXPORTER_OTLP_HEADERS without undoing its `%20`."""
    scheme, _, token = headers.get(b"authorization", b"").replace(b"%20", b" ", 1).partition(b" ")
    bearer = token if scheme.lower() == b"bearer" else b""
    # A browser would repeat Basic credentials by itself, so they open no other path.
    if scheme.lower() == b"basic" and path == LANGFUSE_PATH:
        with suppress(ValueError):
            bearer = base64.b64decode(token).partition(b":")[2]
    found = next((headers[name] for name in KEY_HEADERS if headers.get(name)), bearer)
    return found.decode(errors="replace").strip()


def _session_in(scope: Scope) -> str | None:
    return None if _API_PATH.match(scope["path"]) else Request(scope).cookies.get(SESSION_COOKIE)


def _refuse_large_body(headers: dict[bytes, bytes]) -> None:
    """Someone with no key may not make the server hold more than a sign-in form."""
    unsized = b"transfer-encoding" in headers or b"content-encoding" in headers
    if unsized or int(headers.get(b"content-length", 0)) > LARGEST_OPEN_BODY:
        raise Refusal(413, "That is longer than any key or password.")


def wants_page(scope: Scope) -> bool:
    accepted = dict(scope["headers"]).get(b"accept", b"")
    return b"text/html" in accepted and not _API_PATH.match(scope["path"])


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _workspace_of(request: Request) -> Workspace:
    return caller_of(request).workspace


async def _person_of(request: Request) -> Person:
    person = caller_of(request).person
    assert person, "the route's right is one that a key has"
    return person


CallerPerson = Annotated[Person, Depends(_person_of)]
# Annotate a route's parameter with this to be handed the workspace of the caller's project.
CallerWorkspace = Annotated[Workspace, Depends(_workspace_of)]
