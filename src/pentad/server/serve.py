"""Run the server as a process: its first key, its socket, its log and its end."""

import signal
import socket
import sys

import uvicorn

from pentad.ingest.memory import collect_seldom, keep_one_heap
from pentad.model.errors import InputError
from pentad.model.selection import DEFAULT_PROJECT
from pentad.server.app import create_app
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.projects.keys import adopt_key, create_key, list_keys
from pentad.text.log import log_to_stderr
from pentad.workspace import Workspace

SHUTDOWN_SECONDS = 10
# SQLite lets go of the interpreter for every row, and while a job computes, getting it back
# takes this long. Python's own 5 ms would make a page of 100 rows take half a second.
THREAD_SWITCH_SECONDS = 0.0002


def serve(workspace: Workspace, host: str, port: int, secret: str | None) -> None:
    """Returns after SIGINT or SIGTERM, once the requests in progress are answered."""
    keep_one_heap()
    with _listen(host, port) as listener:
        log_to_stderr(secret)
        app = create_app(workspace, environment_key_id=_settle_keys(workspace, secret))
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
        server = uvicorn.Server(config)
        # uvicorn raises the signal again when it has stopped. That must not end the process.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        collect_seldom()
        shown, port = f"[{host}]" if ":" in host else host, listener.getsockname()[1]
        print(f"Serving {workspace.store.name} at http://{shown}:{port}", flush=True)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port."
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


def _first_secret(tx: Tx) -> str | None:
    lock(tx, "first key")
    if any(not key.from_environment for key in list_keys(tx)):
        return None
    return create_key(tx, DEFAULT_PROJECT, name="first start")[1]
