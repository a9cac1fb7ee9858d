"""Options that several commands share, and the workspace that they open."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pentad.workspace import Workspace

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
        help="local, local-large, local:HUB_NAME_OR_FOLDER, a judge, or none [PENTAD_VERIFIER].",
    ),
]
Batch = Annotated[
    str | None,
    typer.Option("--batch", metavar="NAME", help="The batch's name; by default, the file's."),
]
Collection = Annotated[
    str | None,
    typer.Option("--collection", metavar="NAME_OR_FILE", help="A metric collection to apply."),
]
Map = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="Read a field from another column."),
]
RequireFinalAnswer = Annotated[
    bool, typer.Option("--require-final-answer", help="Fail runs with no FINAL ANSWER: line.")
]
VerifySample = Annotated[
    int | None,
    typer.Option("--verify-sample", metavar="N", min=1, help="Verify a seeded sample of N runs."),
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
    # Loaded here, for the sake of the commands that share these options and open no store.
    from pentad.cli.output import TerminalProgress
    from pentad.workspace import open_workspace

    return open_workspace(
        db=db, project=project, judge=judge, verifier=verifier, progress=TerminalProgress()
    )
