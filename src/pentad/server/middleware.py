"""What every request passes before any route: the caller, the limits, and the logs.

This is plain ASGI, since trace ingestion pays its cost on every request.
"""

import asyncio
import logging
import time
from dataclasses import replace

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pentad.ingest.waiting import caught_up
from pentad.server.access import READING_METHODS, Access, Caller, wants_page
from pentad.server.audit import Change
from pentad.server.body import Bodies
from pentad.server.errors import error_response
from pentad.store.runs.arrivals import reach_of

log = logging.getLogger("pentad.server")


class Admission:
    def __init__(self, app: ASGIApp, access: Access, bodies: Bodies) -> None:
        self._app = app
        self._access = access
        self._bodies = bodies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        began, status = time.perf_counter(), 0
        change: Change | None = None

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if change and "status" in message:
                await change.end(status)
            await send(message)

        try:
            await self._access.admit(scope)
            is_reading = scope["caller"] and scope["method"] in READING_METHODS
            if is_reading and (engine := scope["app"].state.engine):
                engine.give_way()
            with self._bodies.one() as body:
                data = await body.read(scope, receive)
                if data and scope["caller"] and scope["caller"].person:
                    await self._access.admit(scope)  # a slow body must not outlast their removal
                if scope["caller"] and self._access.rights.waits(scope["method"], scope["path"]):
                    await _catch_up(scope)
                change = await Change.begin(scope, data)
                await self._app(scope, _replay(data, receive), send_noting_status)
        except ClientDisconnect:
            return None
        except Exception as error:
            if status:
                raise  # too late to answer
            await error_response(error, scope)(scope, receive, send_noting_status)
        if scope["path"] != "/healthz" or status != 200:
            log_request(scope, status, time.perf_counter() - began)


async def _catch_up(scope: Scope) -> None:
    """A page says what it lacks. A program would not notice, so it is asked to come back."""
    caller: Caller = scope["caller"]
    project_id = caller.workspace.project_id
    if await caller.workspace.store.aread(lambda tx: reach_of(tx, project_id)) is None:
        return  # without queueing for a thread behind those who must wait
    workspace = await asyncio.to_thread(caught_up, caller.workspace)
    if not wants_page(scope):
        workspace.require_settled()
    scope["caller"] = replace(caller, workspace=workspace)


def _replay(data: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": data}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def log_request(scope: Scope, status: int, seconds: float) -> None:
    """No header, query or body: any of them can hold a secret."""
    caller = scope.get("caller")
    who = f"{' key' if caller.key else ''} {caller.workspace.author}" if caller else ""
    path = scope["raw_path"][:300].decode("ascii", errors="replace")
    log.info("%s %s %d %.0f ms%s", scope["method"], path, status, seconds * 1000, who)
