"""Options that several commands share, and the workspace that they open."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pentad.evaluation.workspace import Workspace

Db = Annotated[
    str | None,
    typer.Option("--db", metavar="DB", help="A SQLite file or a postgresql:// URL [PENTAD_DB]."),
]
Project = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="The project, if not the default one."),
]
Judge = Annotated[
    str | None,
    typer.Option(
        "--judge",
        metavar="JUDGE",
        help="openai:MODEL, anthropic:MODEL, command:CMD or a name in pentad.toml [PENTAD_JUDGE].",
    ),
]
Verifier = Annotated[
    str | None,
    typer.Option(
        "--verifier",
        metavar="VERIFIER",
        help="local, local:HUB_NAME_OR_FOLDER, a judge, or none [PENTAD_VERIFIER].",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def workspace(
    db: str | None,
    project: str | None = None,
    *,
    judge: str | None = None,
    verifier: str | None = None,
) -> "Workspace":
    """Open the store, with progress and notices going to standard error."""
    from pentad.cli.output import TerminalProgress
    from pentad.evaluation.workspace import open_workspace

    return open_workspace(
        db=db, project=project, judge=judge, verifier=verifier, progress=TerminalProgress()
    )
