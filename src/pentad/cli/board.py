"""`pentad board`."""

from pathlib import Path
from typing import Annotated

import typer

from pentad.board.build import build_board
from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.board_view import show_board
from pentad.workspace import Workspace

Html = Annotated[
    Path | None, option("FILE", "Also write a page that stands alone, to mail.", "--html")
]


def board(
    batch: Annotated[
        str | None, typer.Argument(metavar="[BATCH]", help="The latest one by default.")
    ] = None,
    by: options.By = None,
    everything: Annotated[bool, flag("--all", "Show every figure, tool and agent.")] = False,
    chosen: options.Chosen = options.CHOSEN,
    html: Html = None,
    as_json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Show the board of a stored batch, or of production traffic."""
    choice = chosen.choice(workspace, batch, by)
    built = build_board(
        workspace.store, choice.selection(workspace), workspace.settings, by=choice.by
    )
    if html is not None:
        from pentad.server.web.standalone import write_board

        write_board(html, built, workspace)
    show_board(built, as_json, everything=everything)
