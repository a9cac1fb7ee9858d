"""`pentad collections`: define once what "good" means."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.output import console, print_json, print_table, write_out
from pentad.formats.collection_text import FORMATS, collections_as_text, read_collections
from pentad.metric_collections.edits import edited
from pentad.metric_collections.stored import (
    create_collection,
    delete_collection,
    get_collection,
    import_collections,
    list_collections,
    update_collection,
    with_definitions,
)
from pentad.model.collection import Collection
from pentad.model.errors import InputError
from pentad.model.records import stated
from pentad.text.terminal import printable
from pentad.workspace import Workspace

app = typer.Typer(
    help="Named sets of metrics with their thresholds.", no_args_is_help=True, rich_markup_mode=None
)


class Format(StrEnum):
    yaml = "yaml"
    json = "json"
    toml = "toml"


def _repeated(name: str, metavar: str, help: str) -> Any:
    return option(metavar, f"{help} Repeatable.", name)


Texts = list[str] | None
Name = Annotated[str, typer.Argument(metavar="NAME")]
Metrics = Annotated[Texts, _repeated("--metric", "METRIC[=THRESHOLD]", "Add or change a metric.")]
Criteria = Annotated[
    Texts, _repeated("--criteria", "NAME=TEXT", "Add a G-Eval metric of the input and the output.")
]
Sets = Annotated[
    Texts,
    _repeated(
        "--set",
        "METRIC.KEY=VALUE",
        "Set threshold, strictMode, includeReason, activated, sampleRate or judge.",
    ),
]
Arguments = Annotated[Texts, _repeated("--arg", "METRIC.NAME=VALUE", "Set a metric's argument.")]
Removed = Annotated[Texts, _repeated("--remove", "METRIC", "Take a metric out.")]
SampleRate = Annotated[float | None, option("RATE", "The share that online evaluation scores.")]
Description = Annotated[str | None, typer.Option(metavar="TEXT")]


@app.command("list")
def list_(workspace: Workspace = OPENED, as_json: options.Json = False) -> None:
    """List the stored and the built-in collections."""
    collections = list_collections(workspace, builtin=True)
    if as_json:
        return print_json([_as_json(collection) for collection in collections])
    rows = [
        (each.name, _turns(each), _origin(each), ", ".join(s.metric for s in each.active))
        for each in collections
    ]
    print_table(["name", "turns", "from", "metrics"], rows)


@app.command()
def show(name: Name, workspace: Workspace = OPENED, as_json: options.Json = False) -> None:
    """Show a collection's settings."""
    _print(with_definitions(workspace, get_collection(workspace, name)), as_json)


@app.command()
def create(
    name: Name,
    metric: Metrics = None,
    criteria: Criteria = None,
    sets: Sets = None,
    arguments: Arguments = None,
    remove: Removed = None,
    multi_turn: Annotated[bool, flag("--multi-turn", "For conversations.")] = False,
    sample_rate: SampleRate = None,
    description: Description = None,
    source: Annotated[str | None, option("NAME", "Start as a copy of this one.", "--from")] = None,
    workspace: Workspace = OPENED,
    as_json: options.Json = False,
) -> None:
    """Create a collection, as in: create support --metric Faithfulness=0.8"""
    start = get_collection(workspace, source) if source else Collection(name=name)
    start = replace(start, name=name.strip(), multi_turn=multi_turn or start.multi_turn)
    start = replace(start, description=description, **stated(sample_rate=sample_rate))
    new = edited(start, metric, criteria, sets, arguments, remove)
    if not new.metrics:
        raise InputError("A collection needs a metric: give --metric. `pentad metrics` lists them.")
    _print(create_collection(workspace, new), as_json)


@app.command()
def edit(
    name: Name,
    metric: Metrics = None,
    criteria: Criteria = None,
    sets: Sets = None,
    arguments: Arguments = None,
    remove: Removed = None,
    sample_rate: SampleRate = None,
    description: Description = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    revision: Annotated[int | None, option("N", "Only if it is still at this revision.")] = None,
    db: options.Db = None,
    project: options.Project = None,
    as_json: options.Json = False,
) -> None:
    """Change a collection. Scores already made stay as they are."""
    changes = [metric, criteria, sets, arguments, remove]
    if not any(changes) and (sample_rate, description, rename) == (None, None, None):
        raise InputError("Say what to change. `pentad collections edit --help` lists the options.")
    workspace = options.workspace(db, project)
    given = stated(name=rename, sample_rate=sample_rate, description=description, revision=revision)
    new = replace(get_collection(workspace, name), **given)
    _print(update_collection(workspace, edited(new, *changes)), as_json)


@app.command()
def delete(name: Name, workspace: Workspace = OPENED, as_json: options.Json = False) -> None:
    """Delete a collection. Its scores stay."""
    deleted = delete_collection(workspace, name)
    if as_json:
        print_json(_as_json(deleted))
    else:
        workspace.progress.say(f"Deleted the collection '{deleted.name}'.")


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    overwrite: Annotated[
        bool, flag("--replace", "Overwrite what is stored under the same names.")
    ] = False,
    hosted: Annotated[
        bool | None,
        typer.Option(
            "--from-confident/--not-from-confident",
            help="Whether thresholds of Bias, Toxicity and Hallucination are Confident AI's "
            "maxima. By default, only in a reply of its API.",
        ),
    ] = None,
    workspace: Workspace = OPENED,
    as_json: options.Json = False,
) -> None:
    """Store the collections in JSON, YAML or TOML files: all of them, or none."""
    read = [read_collections(file, workspace.settings, hosted=hosted) for file in files]
    found = [collection for collections, _ in read for collection in collections]
    saved = import_collections(workspace, found, overwrite=overwrite)
    for notice in (notice for _, notices in read for notice in notices):
        workspace.progress.say(notice)
    if customs := [custom.name for collection in found for custom in collection.custom_metrics]:
        workspace.progress.say(f"Custom metrics stored: {', '.join(dict.fromkeys(customs))}.")
    if as_json:
        print_json([_as_json(collection) for collection in saved])
    for collection in () if as_json else saved:
        _print(collection, as_json=False)


@app.command()
def export(
    names: Annotated[
        Texts, typer.Argument(metavar="[NAME]...", help="All stored, if none.")
    ] = None,
    out: Annotated[
        Path | None, option("FILE", "Or standard output.", "--output", "--out", "-o")
    ] = None,
    kind: Annotated[
        Format | None, typer.Option("--format", help="By default the file's, or else YAML.")
    ] = None,
    workspace: Workspace = OPENED,
    as_json: options.Json = False,
) -> None:
    """Write collections, with their custom metrics, as a file that `import` reads."""
    named = [get_collection(workspace, name) for name in names or ()]
    chosen = named or list_collections(workspace)
    if not chosen:
        raise InputError("No collection is stored. Name a built-in one, such as rag.")
    if as_json and out is None and kind not in (None, "json"):
        raise InputError(f"--json and --format {kind} both want standard output. Add --output.")
    usual = FORMATS.get(out.suffix.lower() if out else "", "json" if as_json else "yaml")
    text = collections_as_text([with_definitions(workspace, c) for c in chosen], kind or usual)
    write_out(out, [text.encode()])
    if out and as_json:
        print_json({"collections": [each.name for each in chosen], "file": out})


def _as_json(collection: Collection) -> dict[str, Any]:

    return {"id": collection.id, "revision": collection.revision} | collection.to_json()


def _turns(collection: Collection) -> str:
    return "multi" if collection.multi_turn else "single"


def _origin(collection: Collection) -> str:
    return f"revision {collection.revision}" if collection.id else "built in"


def _print(collection: Collection, as_json: bool) -> None:
    if as_json:
        return print_json(_as_json(collection))
    rate = f"sample rate {collection.sample_rate:g}"
    heading = f"{collection.name}: {_turns(collection)}-turn, {rate}, {_origin(collection)}"
    for line in filter(None, [heading, collection.description]):
        console().print(printable(line))
    rows = []
    for each in collection.metrics:
        notes = {
            "inactive": not each.activated,
            "no reason": not each.include_reason,
            f"sample rate {each.sample_rate:g}": each.sample_rate != 1,
            json.dumps(each.arguments, ensure_ascii=False): bool(each.arguments),
        }
        threshold = "1 (strict)" if each.strict_mode else f"{each.threshold:g}"
        rows.append((each.metric, threshold, each.judge, ", ".join(n for n in notes if notes[n])))
    print_table(["metric", "passes at", "judge", "other"], rows)
    for custom in collection.custom_metrics:
        meaning = custom.criteria or " ".join(custom.evaluation_steps) or "A decision tree."
        console().print(printable(f"{custom.name}: {meaning}"))
