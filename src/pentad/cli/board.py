"""`pentad board`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import Place
from pentad.cli.terminal.board_view import show_board
from pentad.cli.terminal.output import write_out
from pentad.server.commands import figures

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
    place: Place = OPENED,
) -> None:
    """Show the board of a stored batch, or of production traffic."""
    built, page = place.do(figures.board, choice=chosen.typed(batch, by), language=language(html))
    write_page(html, page, place)
    show_board(built, as_json, everything=everything)


def language(html: Path | None) -> str | None:
    """Of the page, if one is wanted: that of the shell's locale."""
    return None if html is None else os.environ.get("LC_ALL") or os.environ.get("LANG", "")


def write_page(html: Path | None, page: str | None, place: Place) -> None:
    if html is not None and page is not None:
        write_out(html, [page.encode()])
        place.progress.say(f"Wrote {html}.")
