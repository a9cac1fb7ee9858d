"""Do a request's work once, however often it is sent.

A caller says that two requests are one by `Idempotency-Key`. Confident AI's clients send no such
key, and resend the same bytes when a connection breaks. Those are known by their content, but only
while all that the first made still stands as it was left: otherwise the repeat means something.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Any

import orjson
from fastapi import Depends, Header, Request, Response

from pentad.model.errors import InputError, NotFoundError
from pentad.server.access import caller_of
from pentad.server.api.wire import Ok
from pentad.store.engine.database import Tx
from pentad.store.projects import requests
from pentad.text.masking import digest
from pentad.workspace import Workspace

KEY_LASTS, RESEND_LASTS = timedelta(hours=24), timedelta(minutes=10)
LONGEST_KEY = 255
REPLAYED = {"Idempotent-Replayed": "true"}
_PYTHON_CLIENTS = ("x-deepeval-version", "x-confident-sdk-version")

Work = Callable[[Tx], tuple[Ok[Any], Any]]  # the reply, and the ids of what it made
State = Callable[[Tx, Any], object]  # of what has those ids, and of all else that the work read


@dataclass(frozen=True, slots=True)
class _Once:
    workspace: Workspace
    key: str | None = None  # the caller's own
    sent: str = ""  # a hash of the whole request
    resender: str | None = None  # the id of its API key, if the client resends unasked

    def write(self, work: Callable[[Tx], Ok[Any]]) -> Ok[Any]:
        """In a transaction, unless its key has been answered."""
        return replace(self, resender=None).make(lambda tx: (work(tx), None), lambda tx, made: None)

    def make(self, work: Work, state: State) -> Ok[Any]:
        """The same, and a resend with no key is known too."""
        with self.workspace.store.write() as tx:
            if self.key is not None:
                return self._by_key(tx, work)
            return self._by_content(tx, work, state) if self.resender else work(tx)[0]

    def _by_key(self, tx: Tx, work: Work) -> Ok[Any]:
        project_id, key = self.workspace.project_id, _hash("key", str(self.key))
        if kept := requests.hold(tx, project_id, key):
            if kept["sent"] != self.sent:
                raise InputError(
                    "This Idempotency-Key was used for another request. Send the same bytes to "
                    "the same path again, or use a new key."
                )
            return _replayed(kept)
        reply, _ = work(tx)
        requests.keep(tx, project_id, key, _answer(reply, sent=self.sent), KEY_LASTS)
        return reply

    def _by_content(self, tx: Tx, work: Work, state: State) -> Ok[Any]:
        def now(made: Any) -> str | None:
            try:
                return digest(state(tx, made))
            except NotFoundError:
                return None

        project_id, key = self.workspace.project_id, _hash(str(self.resender), self.sent)
        kept = requests.hold(tx, project_id, key)
        if kept and now(kept["made"]) == kept["state"]:
            return _replayed(kept)
        reply, made = work(tx)
        requests.keep(tx, project_id, key, _answer(reply, made=made, state=now(made)), RESEND_LASTS)
        return reply


def _answer(reply: Response, **more: Any) -> dict[str, Any]:
    return {"reply": orjson.loads(reply.body), **more}


def _replayed(kept: dict[str, Any]) -> Ok[Any]:
    return Ok(orjson.dumps(kept["reply"]), headers=REPLAYED)


def _hash(about: str, content: str | bytes) -> str:
    hashed = hashlib.sha256(f"{about}\0".encode(errors="replace"))
    hashed.update(content.encode() if isinstance(content, str) else content)
    return hashed.hexdigest()


async def _once(
    request: Request,
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=LONGEST_KEY,
            description="For 24 hours, the same request with this key gets the first one's reply.",
        ),
    ] = None,
) -> _Once:
    caller, headers = caller_of(request), request.headers
    is_node = headers.get("user-agent", "").startswith("axios/") and "confident_api_key" in headers
    resends = is_node or any(name in headers for name in _PYTHON_CLIENTS)
    if key is None and not resends:
        return _Once(caller.workspace)
    asked = f"{request.method} {request.scope['path']} {request.scope['query_string']!r}"
    sent = _hash(asked, await request.body())
    return _Once(caller.workspace, key, sent, caller.workspace.author if resends else None)


# Annotate a route's parameter with this, and do the route's one write through it.
Once = Annotated[_Once, Depends(_once)]
