"""`pentad board`."""

from pathlib import Path
from typing import Annotated

import typer

from pentad.board.build import build_board
from pentad.cli import options
from pentad.cli.board_view import print_board
from pentad.cli.output import print_json

_WHEN = "a time ago (30m, 24h, 7d), or an ISO date or time (UTC unless it names a zone)."

Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Also write a page that stands alone, to mail."),
]


def board(
    batch: Annotated[
        str | None, typer.Argument(metavar="[BATCH]", help="The latest one by default.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="GROUP", help="team, level, hops, model_name, environment, hour, day."
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every figure, tool and agent.")
    ] = False,
    production: Annotated[
        bool, typer.Option("--production", help="Show the traces that are in no batch.")
    ] = False,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"From {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help=f"Before {_WHEN}")] = None,
    environment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this environment's runs.")
    ] = None,
    html: Html = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Show the board of a stored batch, or of production traffic."""

    workspace = options.workspace(db, project)
    selection = workspace.selection(
        batch=batch, production=production, since=since, until=until, environment=environment
    )
    built = build_board(workspace.store, selection, workspace.settings, by=by)
    if html is not None:
        from pentad.server.web.standalone import write_board

        write_board(html, built, workspace)
    if as_json:
        print_json(built.to_json())
    else:
        print_board(built, everything=everything)
