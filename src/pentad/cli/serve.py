"""`pentad serve`."""

import gc
import os
from contextlib import closing
from typing import Annotated

import typer

from pentad.cli import options


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8700,
    db: options.Db = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
) -> None:
    """Serve the API and the web pages, and work off queued evaluations."""
    gc.disable()  # until the server is up: loading makes many objects and hardly any garbage
    try:
        from pentad.formats.settings_file import load_settings
        from pentad.server import serve as server
        from pentad.store.engine.store import Store
        from pentad.workspace import Workspace

        settings = load_settings(db=db, judge=judge, verifier=verifier)
        secret = os.environ.get("PENTAD_API_KEY", "").strip() or None
        with closing(Store(settings.db, lock_wait=settings.server.busy_seconds)) as store:
            server.serve(Workspace(store, settings), host, port, secret)
    finally:
        gc.enable()
