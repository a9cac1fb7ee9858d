"""`pentad serve`."""

import os
from contextlib import closing
from typing import Annotated

import typer

from pentad.cli import options
from pentad.ingest.memory import loading
from pentad.model.settings import USUAL_PORT

GRPC_PORT = 4317


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = USUAL_PORT,
    grpc_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"For OTLP over gRPC; {GRPC_PORT} if that is free."),
    ] = None,
    no_grpc: Annotated[bool, options.flag("--no-grpc", "Take OTLP over HTTP alone.")] = False,
    db: options.Db = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
) -> None:
    """Serve the API and the web pages, and work off queued evaluations."""
    with loading():  # which the server ends once it is up
        from pentad.formats.settings_file import load_settings
        from pentad.server import serve as server
        from pentad.store.engine.store import Store
        from pentad.workspace import Workspace

        settings = load_settings(db=db, judge=judge, verifier=verifier)
        secret = os.environ.get("PENTAD_API_KEY", "").strip() or None
        with closing(Store(settings.db, lock_wait=settings.server.busy_seconds)) as store:
            grpc = (GRPC_PORT, False) if grpc_port is None else (grpc_port, True)
            server.serve(Workspace(store, settings), host, port, secret, None if no_grpc else grpc)
