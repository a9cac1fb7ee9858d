"""Options that several commands share, and the workspace that they open."""

import inspect
import os
import sys
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pentad.model.selection import Selection
    from pentad.production.choice import Choice
    from pentad.workspace import Workspace


def option(metavar: str, help: str, *names: str) -> Any:
    """One that takes a value. With no names, it has its parameter's."""
    return typer.Option(*names, metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Db = Annotated[
    str | None, option("DB", "A SQLite file or a postgresql:// URL [PENTAD_DB].", "--db")
]
Project = Annotated[str | None, option("NAME", "The project, if not the default one.", "--project")]
Server = Annotated[
    str | None,
    option("URL", "Work on this server, with PENTAD_API_KEY [PENTAD_SERVER].", "--server"),
]
Judge = Annotated[
    str | None,
    option(
        "JUDGE",
        "openai:MODEL, anthropic:MODEL, command:CMD or a name in pentad.toml [PENTAD_JUDGE].",
        "--judge",
    ),
]
Verifier = Annotated[
    str | None,
    option(
        "VERIFIER",
        "local, local-large, local:HUB_NAME_OR_FOLDER, a judge, or none [PENTAD_VERIFIER].",
        "--verifier",
    ),
]
Batch = Annotated[
    str | None, option("NAME", "The batch's name; by default, the file's.", "--batch")
]
Collection = Annotated[
    str | None, option("NAME_OR_FILE", "A metric collection to apply.", "--collection")
]
Map = Annotated[
    list[str] | None, option("FIELD=COLUMN", "Read a field from another column.", "--map")
]
RequireFinalAnswer = Annotated[
    bool, flag("--require-final-answer", "Fail runs with no FINAL ANSWER: line.")
]
VerifySample = Annotated[
    int | None,
    typer.Option("--verify-sample", metavar="N", min=1, help="Verify a seeded sample of N runs."),
]
_WHEN = "a time ago (30m, 24h, 7d), or an ISO date or time (UTC unless it names a zone)."
Production = Annotated[bool, flag("--production", "The traces that are in no batch.")]
Since = Annotated[str | None, option("WHEN", f"From {_WHEN}", "--since")]
Until = Annotated[str | None, option("WHEN", f"Before {_WHEN}", "--until")]
Environment = Annotated[str | None, option("NAME", "Only this environment's.", "--environment")]
Where = Annotated[
    list[str] | None, option("FILTER", "Such as tags=vip or 'metadata.tier>=2'.", "--where")
]
View = Annotated[str | None, option("NAME", "A saved view of production.", "--view")]
By = Annotated[
    str | None,
    option(
        "GROUP",
        "hour, day, week, team, escalated, model, prompt_version, release, tags, metadata.KEY, "
        "or another category of --where.",
        "--by",
    ),
]
Against = Annotated[
    str | None, option("previous", "Against as long a time just before --since.", "--against")
]
Json = Annotated[bool, flag("--json", "Print one JSON value and nothing else.")]


def workspace(
    db: str | None,
    project: str | None = None,
    *,
    judge: str | None = None,
    verifier: str | None = None,
) -> "Workspace":
    """Open the store, with progress and notices going to standard error."""
    # Loaded here, for the sake of the commands that share these options and open no store.
    from pentad.cli.terminal.output import TerminalProgress
    from pentad.ingest.waiting import caught_up
    from pentad.workspace import UNSETTLED, open_workspace

    progress = TerminalProgress()
    opened = caught_up(
        open_workspace(db=db, project=project, judge=judge, verifier=verifier, progress=progress)
    )
    if opened.unsettled:
        progress.say(UNSETTLED.format(count=opened.unsettled))
    return opened


@dataclass(frozen=True)
class Chosen:
    """The options that choose runs. A command with a parameter of this type takes them all."""

    production: Production = False
    since: Since = None
    until: Until = None
    environment: Environment = None
    where: Where = None
    view: View = None

    def typed(self, batch: str | None = None, by: str | None = None) -> "Choice":
        from pentad.production.choice import Choice

        return replace(Choice(batch=batch, by=by, **asdict(self)), where=self.where or ())

    def selection(self, workspace: "Workspace", batch: str | None) -> "Selection":
        return self.typed(batch).resolved(workspace).selection(workspace)


CHOSEN = Chosen()


def with_chosen(command: Any) -> Any:
    parameters = list(inspect.signature(command).parameters.values())
    at = next((at for at, each in enumerate(parameters) if each.annotation is Chosen), None)
    if at is None:
        return command
    name, parts = parameters[at].name, inspect.signature(Chosen).parameters

    @wraps(command)
    def choosing(**arguments: Any) -> None:
        chosen = Chosen(**{part: arguments.pop(part) for part in parts})
        command(**{name: chosen}, **arguments)

    parameters[at : at + 1] = parts.values()
    choosing.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return choosing


# The default of a command's `place`, or of its `workspace` if it has nothing to refuse before a
# store is made.
OPENED: Any = object()


def with_workspace(command: Any) -> Any:
    """In place of `workspace` it takes --db and --project, and has the store open for the call."""
    parameters = inspect.signature(command).parameters
    if "workspace" not in parameters:
        return command

    @wraps(command)
    def opening(db: str | None, project: str | None, **arguments: Any) -> None:
        opened = workspace(db, project, **_models(arguments))
        with closing(opened.store):
            command(workspace=opened, **arguments)

    return _taking(opening, "workspace", db=Db, project=Project)


def with_place(command: Any) -> Any:
    """In place of `place` it takes --server, --db and --project.

    A command that has none says so to a user who has named a server.
    """
    parameters = inspect.signature(command).parameters

    @wraps(command)
    def staying(**arguments: Any) -> None:
        if os.environ.get("PENTAD_SERVER"):
            print("This command works on the local store, not on PENTAD_SERVER.", file=sys.stderr)
        command(**arguments)

    @wraps(command)
    def placing(server: str | None, db: str | None, project: str | None, **arguments: Any) -> None:
        from pentad.cli.place import place_named

        opened = partial(workspace, db, project, **_models(arguments))
        with closing(place_named(server, db, project, opened)) as place:
            command(place=place, **arguments)

    if "place" not in parameters:
        return staying if "db" in parameters else command
    return _taking(placing, "place", server=Server, db=Db, project=Project)


def _models(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments.get(name) for name in ("judge", "verifier")}


def _taking(wrapper: Any, instead_of: str, **options: Any) -> Any:
    parameters = inspect.signature(wrapper).parameters
    listed, at = list(parameters.values()), list(parameters).index(instead_of)
    listed[at : at + 1] = [
        listed[at].replace(name=name, annotation=annotation, default=None)
        for name, annotation in options.items()
    ]
    wrapper.__signature__ = inspect.Signature(listed)
    return wrapper
