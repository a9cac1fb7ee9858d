"""Who is calling, and whether they may. A path needs a key unless it is listed here."""

import asyncio
import base64
import dataclasses
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import Scope

from pentad.server.refusal import RETRY_SOON, Refusal
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import ApiKey, key_by_secret, key_signed_in
from pentad.workspace import Workspace

SIGN_IN, SIGN_OUT, LANGUAGE = "/sign-in", "/sign-out", "/language"
LANGFUSE_PATH = "/api/public/otel/v1/traces"  # where its SDK sends OTLP, with the key as password
STATIC = {"/static/pentad.css", "/static/pentad.js", "/static/pentad.svg"}
OPEN_PATHS = {"/healthz", SIGN_IN, LANGUAGE, *STATIC}
LARGEST_OPEN_BODY = 1 << 14
SESSION_COOKIE = "pentad_session"
# The cookie opens pages only. Their forms carry a token against other sites; the API has none.
_API_PATH = re.compile(r"/(v\d+|api)(/|$)")
# Every other method is taken to write, and so is refused to a read-only key.
READING_METHODS = {"GET", "HEAD"}

KEY_HEADERS = (b"confident_api_key", b"confident-api-key", b"x-confident-api-key")
BURST_SECONDS = 2
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True, slots=True)
class Caller:
    key: ApiKey
    workspace: Workspace  # of the key's project


class Access:
    def __init__(self, workspace: Workspace, environment_key_id: str | None) -> None:
        self._workspace = workspace
        self._environment_key_id = environment_key_id
        self._rate = workspace.settings.server.requests_per_second
        self._allowances: dict[str, tuple[float, float]] = {}  # requests left, and as of when
        self._asking: dict[tuple[object, str], asyncio.Task[ApiKey | None]] = {}

    async def admit(self, scope: Scope) -> Caller | None:
        """None on an open path. Raises a Refusal for a request that may go no further."""
        headers = dict(scope["headers"])
        if scope["path"] in OPEN_PATHS:
            _refuse_large_body(headers)
            return None
        if secret := _secret_in(headers, scope["path"]):
            key = await self.find_key(secret)
        elif token := _session_in(scope):
            key = await self._look_up(key_signed_in, token)
        else:
            message = "Send a key in the CONFIDENT_API_KEY header, or as a bearer token."
            raise Refusal(401, message, _CHALLENGE)
        caller = self.caller_with(key)
        writing = scope["method"] not in READING_METHODS and scope["path"] != SIGN_OUT
        if caller.key.read_only and writing:
            raise Refusal(403, "This key is read-only. Use another to change anything.")
        return caller

    async def find_key(self, secret: str) -> ApiKey | None:
        return await self._look_up(key_by_secret, secret)

    async def _look_up(
        self, find: Callable[[Tx, str], ApiKey | None], secret: str
    ) -> ApiKey | None:
        """Asks the store every time, so that a revocation holds at once and in every process.

        Only requests that had all arrived before it was asked share an answer.
        """
        if (find, secret) not in self._asking:
            self._asking[find, secret] = asyncio.create_task(self._ask(find, secret))
        return await asyncio.shield(self._asking[find, secret])

    async def _ask(self, find: Callable[[Tx, str], ApiKey | None], secret: str) -> ApiKey | None:
        del self._asking[find, secret]
        store = self._workspace.store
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
        return Caller(key, dataclasses.replace(self._workspace, project_id=key.project_id))

    def _spend(self, key_id: str) -> None:
        most, moment = self._rate * BURST_SECONDS, time.monotonic()
        left, since = self._allowances.get(key_id, (most, moment))
        left = min(most, left + (moment - since) * self._rate)
        if left < 1:
            message = f"A key may make {self._rate} requests a second. Try again shortly."
            raise Refusal(429, message, RETRY_SOON)
        self._allowances[key_id] = (left - 1, moment)


def _secret_in(headers: dict[bytes, bytes], path: str) -> str:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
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
        raise Refusal(413, "That is longer than any key.")


def wants_page(scope: Scope) -> bool:
    accepted = dict(scope["headers"]).get(b"accept", b"")
    return b"text/html" in accepted and not _API_PATH.match(scope["path"])


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _workspace_of(request: Request) -> Workspace:
    return caller_of(request).workspace


# Annotate a route's parameter with this to be handed the workspace of the caller's project.
CallerWorkspace = Annotated[Workspace, Depends(_workspace_of)]
