"""`pentad board`."""

from pathlib import Path
from typing import Annotated

import typer

from pentad.board.build import build_board
from pentad.cli import options
from pentad.cli.board_view import show_board
from pentad.cli.options import OPENED, flag, option
from pentad.workspace import Workspace

_WHEN = "a time ago (30m, 24h, 7d), or an ISO date or time (UTC unless it names a zone)."

Html = Annotated[
    Path | None, option("FILE", "Also write a page that stands alone, to mail.", "--html")
]


def board(
    batch: Annotated[
        str | None, typer.Argument(metavar="[BATCH]", help="The latest one by default.")
    ] = None,
    by: Annotated[
        str | None, option("GROUP", "team, level, hops, model_name, environment, hour, day.")
    ] = None,
    everything: Annotated[bool, flag("--all", "Show every figure, tool and agent.")] = False,
    production: Annotated[
        bool, flag("--production", "Show the traces that are in no batch.")
    ] = False,
    since: Annotated[str | None, option("WHEN", f"From {_WHEN}")] = None,
    until: Annotated[str | None, option("WHEN", f"Before {_WHEN}")] = None,
    environment: Annotated[str | None, option("NAME", "Only this environment's runs.")] = None,
    html: Html = None,
    as_json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Show the board of a stored batch, or of production traffic."""

    selection = workspace.selection(
        batch=batch, production=production, since=since, until=until, environment=environment
    )
    built = build_board(workspace.store, selection, workspace.settings, by=by)
    if html is not None:
        from pentad.server.web.standalone import write_board

        write_board(html, built, workspace)
    show_board(built, as_json, everything=everything)
