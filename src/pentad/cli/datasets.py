"""`pentad datasets`: keep tasks in the store, for `--tasks` and for the API's clients."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pentad.cli import options
from pentad.cli.export import format_of
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import Place
from pentad.cli.terminal.columns import one_line
from pentad.cli.terminal.output import console, print_json, print_list, print_table, write_out
from pentad.evaluation.arguments import batch_name
from pentad.formats.runs.column_names import parse_map
from pentad.formats.runs.export import LONGEST_CELL, csv_table
from pentad.formats.values import text
from pentad.model.case import as_text
from pentad.model.dataset import GOLDEN_FIELDS, DatasetChange
from pentad.model.errors import InputError
from pentad.server.commands import datasets as commands
from pentad.text.masking import masked_json
from pentad.text.terminal import printable
from pentad.text.wording import counted

app = typer.Typer(
    help="Stored tasks. A dataset's name serves as --tasks.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Versioned = Annotated[str, typer.Argument(metavar="NAME[@VERSION]")]
SHOWN_CHARACTERS = 80


@app.command("list")
def list_(json: options.Json = False, place: Place = OPENED) -> None:
    """List the datasets, newest first."""
    print_list(
        place.do(commands.list_datasets),
        json,
        lambda dataset: {
            "dataset": dataset.alias,
            "kind": "multi-turn" if dataset.multi_turn else "single-turn",
            "version": dataset.version,
            "goldens": dataset.n_goldens,
            "queued": dataset.n_queued,
        },
        "There is no dataset yet. Run `pentad datasets import FILE`.",
    )


@app.command()
def show(
    name: Versioned,
    limit: Annotated[int, typer.Option(min=1, help="How many goldens the table shows.")] = 20,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Show a dataset's versions and goldens."""
    dataset, version, versions, goldens = place.do(commands.show_dataset, name=name)
    if json:
        about = {"id": dataset.id, "alias": dataset.alias, "multi_turn": dataset.multi_turn}
        return print_json(about | {"version": version, "versions": versions, "goldens": goldens})
    among = f", version {version} of {len(versions)}" if versions else ""
    console().print(f"{one_line(dataset.alias)}{among}. Goldens: {len(goldens):,}.")
    print_table(["task", "input", "expected", "state"], map(_cells, goldens[:limit]))
    if len(goldens) > limit:
        print(f"And {len(goldens) - limit:,} more; --limit or --json shows them.")


def _cells(golden: dict[str, Any]) -> list[str]:
    field = golden["task"].get
    asked, expected = (
        field("input") or field("scenario"),
        field("expected") or field("expected_outcome"),
    )
    texts = (field("task_id"), asked, expected)
    state = "finalized" if golden["finalized"] else "queued"
    return [*(one_line(as_text(text or ""), SHOWN_CHARACTERS) for text in texts), state]


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Tasks, as for --tasks.")],
    name: Annotated[str | None, option("NAME", "By default, the file's.")] = None,
    columns: options.Map = None,
    replace: Annotated[bool, flag("--replace", "Drop the latest version's other goldens.")] = False,
    new_version: Annotated[
        bool, flag("--new-version", "Keep what is there now as an earlier version.")
    ] = False,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Add a file's tasks to a dataset, or create it. A known task is updated."""
    alias = batch_name(file) if name is None else name
    tasks = place.tasks_in(file, parse_map(columns or ()))
    done = place.change(
        commands.import_dataset, name=alias, tasks=tasks, replace=replace, new_version=new_version
    )
    if json:
        print_json({"alias": alias, **done._asdict()})
    else:
        print(f"Goldens in dataset '{alias}': {done.added:,} new, {done.updated:,} updated.")


@app.command()
def add(
    name: Name,
    batch: Annotated[str | None, typer.Argument(metavar="[BATCH]")] = None,
    chosen: options.Chosen = options.CHOSEN,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Add stored runs' questions and sources to a dataset, or create it."""
    added = place.do(commands.add_to_dataset, name=name, choice=chosen.typed(batch))
    print_added(name, added, json)


def print_added(alias: str, added: commands.Added, as_json: bool) -> None:
    done, next_commands = added
    if as_json:
        return print_json({"alias": alias, **done._asdict(), "next": next_commands})
    print(
        f"Tasks in dataset '{alias}', from {counted(done.runs, 'run')}: {done.added:,} new, "
        f"{done.known:,} there already. Runs with the same question and sources make one."
    )
    if done.without_input:
        print(f"Left out, with no input: {counted(done.without_input, 'run')}.")
    if next_commands:
        print("To test a fix, with your own functions for my_agent's:")
        print("\n".join(f"  {printable(command)}" for command in next_commands))


@app.command()
def export(
    name: Versioned,
    output: Annotated[
        Path | None, option("FILE", "A .jsonl, .json or .csv file.", "--output", "-o")
    ] = None,
    place: Place = OPENED,
) -> None:
    """Write the finalized goldens as a task file; by default JSON Lines, to standard output."""
    chosen, rows = format_of(None, output, False), place.do(commands.export_dataset, name=name)
    if chosen == "csv":
        if any(len(text(cell)) > LONGEST_CELL for row in rows for cell in row.values()):
            raise InputError(
                f"Dataset '{name}' has a field of over {LONGEST_CELL:,} characters, which CSV "
                "would cut. Export it as .jsonl."
            )
        header = [field for field in GOLDEN_FIELDS if any(field in row for row in rows)]
        pieces = list(csv_table(header, rows))
    else:
        pieces = [masked_json(value) + b"\n" for value in ([rows] if chosen == "json" else rows)]
    write_out(output, pieces)
    if output:
        place.progress.say(f"Goldens written to {output}: {len(rows):,}.")


@app.command()
def delete(name: Name, json: options.Json = False, place: Place = OPENED) -> None:
    """Delete a dataset with all its versions. Batches that used it stay."""
    dataset = place.change(commands.delete_dataset, name=name)
    if json:
        print_json({"deleted": dataset.alias})
    else:
        print(f"Deleted dataset '{dataset.alias}'. `pentad datasets undo` brings it back.")


@app.command()
def changes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """List the changes that can be undone or redone, newest first."""
    print_list(
        place.do(commands.list_changes, name=name),
        json,
        lambda change: {
            "dataset": change.alias,
            "when": f"{change.created_at:%Y-%m-%d %H:%M}",
            "change": _described(change),
            "state": "undone" if change.undone else "",
        },
        "No change is kept.",
    )


@app.command()
def undo(
    name: Name,
    redo: Annotated[bool, flag("--redo", "Take the last undo back.")] = False,
    place: Place = OPENED,
) -> None:
    """Take back a dataset's last change, even its deletion. Run it again to go further back."""
    change = place.change(commands.undo_change, name=name, redo=redo)
    print(f"{'Redone' if redo else 'Undone'} in dataset '{change.alias}': {_described(change)}.")


@app.command()
def forget(name: Name, place: Place = OPENED) -> None:
    """Drop for good what is kept to undo a dataset's changes, or its deletion."""
    count = place.change(commands.forget_changes, name=name)
    print(f"Changes to dataset '{name}' that can no longer be undone: {count:,}.")


def _described(change: DatasetChange) -> str:
    counted = ("added", "updated", "removed")
    did = reversed(change.did.items())
    return ", ".join(f"{n:,} {kind}" if kind in counted else kind for kind, n in did)
