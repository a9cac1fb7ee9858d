"""Run the server as a process: its first key and link, its socket, its log and its end."""

import asyncio
import gc
import signal
import socket
import sys
from typing import TYPE_CHECKING, cast

import uvicorn
from fastapi import FastAPI

from pentad.accounts.joining import link_address, owner_link
from pentad.ingest.memory import collect_seldom, keep_one_heap
from pentad.model.errors import InputError
from pentad.model.selection import DEFAULT_PROJECT
from pentad.server.app import create_app
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.projects.keys import adopt_key, create_key, list_keys
from pentad.text.log import log_to_stderr
from pentad.workspace import Workspace

if TYPE_CHECKING:
    import grpc

# The port, and whether the operator chose it. None for no gRPC.
GrpcPort = tuple[int, bool] | None

SHUTDOWN_SECONDS = 10
# SQLite lets go of the interpreter for every row, and while a job computes, getting it back
# takes this long. Python's own 5 ms would make a page of 100 rows take half a second.
THREAD_SWITCH_SECONDS = 0.0002


def serve(
    workspace: Workspace, host: str, port: int, secret: str | None, grpc_port: GrpcPort
) -> None:
    """Returns after SIGINT or SIGTERM, once the requests in progress are answered."""
    keep_one_heap()
    with _listen(host, port) as listener:
        log_to_stderr()
        app = create_app(workspace, environment_key_id=_settle_keys(workspace, secret))
        _offer_ownership(workspace, host, listener.getsockname()[1])
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than proxies and clients keep an idle connection
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        server = _Server(config)
        # uvicorn raises the signal again when it has stopped. That must not end the process.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        gc.freeze()  # what is loaded by now stays, and need not lengthen each collection
        collect_seldom()
        asyncio.run(server.serve_both(workspace.store.name, host, listener, grpc_port))


class _Server(uvicorn.Server):
    _grpc: "grpc.aio.Server | None" = None

    async def serve_both(
        self, store: str, host: str, listener: socket.socket, grpc_port: GrpcPort
    ) -> None:
        shown = f"[{host}]" if ":" in host else host
        reached = socket.gethostname() if host in ("0.0.0.0", "::") else shown
        watcher = cast(FastAPI, self.config.app).state.watcher
        watcher.own_address = f"http://{reached}:{listener.getsockname()[1]}"
        said = await self._start_grpc(host, shown, *grpc_port) if grpc_port else ""
        print(f"{said}Serving {store} at http://{shown}:{listener.getsockname()[1]}", flush=True)
        await self.serve([listener])

    async def _start_grpc(self, host: str, shown: str, port: int, is_chosen: bool) -> str:
        from pentad.server.otlp_grpc import start_grpc

        try:
            _listen(host, port, "--grpc-port").close()  # gRPC's own error names no cause
            self._grpc, port = await start_grpc(cast(FastAPI, self.config.app), f"{shown}:{port}")
        except (InputError, RuntimeError) as error:
            if is_chosen:
                raise InputError(str(error)) from error
            return f"Port {port} is taken, so OTLP over gRPC is off. Give --grpc-port another.\n"
        return f"OTLP over gRPC: {shown}:{port}\n"

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._grpc:  # first, so that what it still takes is settled too
            await self._grpc.stop(SHUTDOWN_SECONDS)
        await super().shutdown(sockets)


def _listen(host: str, port: int, option: str = "--port") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Give another --host or {option}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _settle_keys(workspace: Workspace, secret: str | None) -> str | None:
    """Returns the id of PENTAD_API_KEY, if that is set."""
    with workspace.store.write() as tx:
        adopted = adopt_key(tx, secret) if secret else None
        first = None if secret else _first_secret(tx)
    if first:
        print(f"Your key, shown only this once: {first}", flush=True)
    if adopted and adopted.revoked_at:
        raise InputError("PENTAD_API_KEY holds a key that was revoked. Change it, or unset it.")
    return adopted.id if adopted else None


def _offer_ownership(workspace: Workspace, host: str, port: int) -> None:
    with workspace.store.write() as tx:
        token = owner_link(tx)
    if token:
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        own = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        link = link_address(workspace.settings.server.url or own, token)
        print(f"Make the owner's account within an hour: {link}", flush=True)


def _first_secret(tx: Tx) -> str | None:
    lock(tx, "first key")
    if any(not key.from_environment for key in list_keys(tx)):
        return None
    return create_key(tx, DEFAULT_PROJECT, name="first start")[1]
