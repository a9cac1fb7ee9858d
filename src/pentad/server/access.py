"""Who is calling, and whether they may. A path needs a key unless it is listed here."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import Scope

from pentad.evaluation.workspace import Workspace
from pentad.server.errors import RETRY_SOON, Refusal
from pentad.store.keys import ApiKey, key_by_secret

OPEN_PATHS = {"/healthz"}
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

    async def admit(self, scope: Scope) -> Caller | None:
        """None on an open path. Raises a Refusal for a request that may go no further."""
        if scope["path"] in OPEN_PATHS:
            return None
        secret = _secret_in(dict(scope["headers"]))
        if not secret:
            message = "Send a key in the CONFIDENT_API_KEY header, or as a bearer token."
            raise Refusal(401, message, _CHALLENGE)
        caller = self.caller_with(await self.find_key(secret))
        if caller.key.read_only and scope["method"] not in READING_METHODS:
            raise Refusal(403, "This key is read-only. Use another to change anything.")
        return caller

    async def find_key(self, secret: str) -> ApiKey | None:
        """Asks the store every time, so that a revocation holds at once and in every process."""
        store = self._workspace.store
        if not store.is_sqlite:
            return await store.aread(lambda tx: key_by_secret(tx, secret))
        with store.read() as tx:  # it never waits, and takes less time than a change of thread
            return key_by_secret(tx, secret)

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


def _secret_in(headers: dict[bytes, bytes]) -> str:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    bearer = token if scheme.lower() == b"bearer" else b""
    found = next((headers[name] for name in KEY_HEADERS if headers.get(name)), bearer)
    return found.decode(errors="replace").strip()


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _workspace_of(request: Request) -> Workspace:
    return caller_of(request).workspace


# Annotate a route's parameter with this to be handed the workspace of the caller's project.
CallerWorkspace = Annotated[Workspace, Depends(_workspace_of)]
