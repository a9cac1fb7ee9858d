"""`pentad datasets`: keep tasks in the store, for `--tasks` and for the API's clients."""

from pathlib import Path
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.export import format_of
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.columns import one_line
from pentad.cli.terminal.output import console, print_json, print_list, print_table, write_out
from pentad.evaluation.arguments import batch_name
from pentad.formats.read import read_tasks
from pentad.formats.runs.column_names import parse_map
from pentad.formats.runs.export import LONGEST_CELL, csv_table
from pentad.formats.values import text
from pentad.model.case import as_text
from pentad.model.dataset import GOLDEN_FIELDS, DatasetChange, Golden
from pentad.model.errors import InputError
from pentad.store.projects import dataset_changes, datasets
from pentad.store.projects.dataset_changes import forget_changes, list_changes
from pentad.store.projects.datasets import delete_dataset, find_dataset, list_datasets
from pentad.store.runs.failures import newest_ids
from pentad.tasks.datasets import dataset_tasks, find_version, import_tasks, task_mapping
from pentad.tasks.from_runs import collect_runs, next_commands
from pentad.text.masking import masked_json
from pentad.text.terminal import printable
from pentad.text.wording import counted
from pentad.workspace import Workspace

app = typer.Typer(
    help="Stored tasks. A dataset's name serves as --tasks.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Versioned = Annotated[str, typer.Argument(metavar="NAME[@VERSION]")]
SHOWN_CHARACTERS = 80


@app.command("list")
def list_(json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """List the datasets, newest first."""
    with workspace.store.read() as tx:
        found = list_datasets(tx, workspace.project_id)
    print_list(
        found,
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
    workspace: Workspace = OPENED,
) -> None:
    """Show a dataset's versions and goldens."""
    with workspace.store.read() as tx:
        dataset, version = find_version(tx, workspace.project_id, name)
        versions = [each.version for each in datasets.list_versions(tx, dataset)]
        goldens = datasets.load_goldens(tx, dataset, version, finalized=None)
    if json:
        rows = [
            {"id": g.id, "finalized": g.finalized, "task": task_mapping(g.task)} for g in goldens
        ]
        about = {"id": dataset.id, "alias": dataset.alias, "multi_turn": dataset.multi_turn}
        return print_json(about | {"version": version, "versions": versions, "goldens": rows})
    among = f", version {version} of {len(versions)}" if versions else ""
    console().print(f"{one_line(dataset.alias)}{among}. Goldens: {len(goldens):,}.")
    print_table(["task", "input", "expected", "state"], map(_cells, goldens[:limit]))
    if len(goldens) > limit:
        print(f"And {len(goldens) - limit:,} more; --limit or --json shows them.")


def _cells(golden: Golden) -> list[str]:
    task = golden.task
    texts = (task.task_id, task.input or task.scenario, task.expected or task.expected_outcome)
    state = "finalized" if golden.finalized else "queued"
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
    workspace: Workspace = OPENED,
) -> None:
    """Add a file's tasks to a dataset, or create it. A known task is updated."""
    alias = batch_name(file) if name is None else name
    mapped = parse_map(columns or ())
    tasks = read_tasks(file, workspace.settings, columns=mapped, progress=workspace.progress)
    done = import_tasks(workspace, alias, tasks, replace=replace, new_version=new_version)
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
    workspace: Workspace = OPENED,
) -> None:
    """Add the questions and sources of a batch's runs, or of production's, or create it."""
    selection = chosen.named(workspace, batch)
    with workspace.store.read() as tx:
        run_ids = newest_ids(tx, selection)
    collect(workspace, name, run_ids, json)


def collect(workspace: Workspace, alias: str, run_ids: list[str], as_json: bool) -> None:
    done = collect_runs(workspace, alias, run_ids)
    commands = next_commands(alias, [item.run for item in dataset_tasks(workspace, alias)])
    if as_json:
        return print_json({"alias": alias, **done._asdict(), "next": commands})
    print(
        f"Tasks in dataset '{alias}', from {counted(done.runs, 'run')}: {done.added:,} new, "
        f"{done.known:,} there already. Runs with the same question and sources make one."
    )
    if done.without_input:
        print(f"Left out, with no input: {counted(done.without_input, 'run')}.")
    if commands:
        print("To test a fix, with your own functions for my_agent's:")
        print("\n".join(f"  {printable(command)}" for command in commands))


@app.command()
def export(
    name: Versioned,
    output: Annotated[
        Path | None, option("FILE", "A .jsonl, .json or .csv file.", "--output", "-o")
    ] = None,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Write the finalized goldens as a task file; by default JSON Lines, to standard output."""
    chosen, workspace = format_of(None, output, False), options.workspace(db, project)
    rows = [task_mapping(item.run) for item in dataset_tasks(workspace, name)]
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
        workspace.progress.say(f"Goldens written to {output}: {len(rows):,}.")


@app.command()
def delete(name: Name, json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """Delete a dataset with all its versions. Batches that used it stay."""
    with workspace.store.write() as tx:
        dataset = find_dataset(tx, workspace.project_id, name, to_change=True)
        delete_dataset(tx, dataset)
    if json:
        print_json({"deleted": dataset.alias})
    else:
        print(f"Deleted dataset '{dataset.alias}'. `pentad datasets undo` brings it back.")


@app.command()
def changes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """List the changes that can be undone or redone, newest first."""
    with workspace.store.read() as tx:
        found = list_changes(tx, workspace.project_id, name)
    print_list(
        found,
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
    workspace: Workspace = OPENED,
) -> None:
    """Take back a dataset's last change, even its deletion. Run it again to go further back."""
    with workspace.store.write() as tx:
        change = dataset_changes.undo(tx, workspace.project_id, name, redo=redo)
    print(f"{'Redone' if redo else 'Undone'} in dataset '{change.alias}': {_described(change)}.")


@app.command()
def forget(name: Name, workspace: Workspace = OPENED) -> None:
    """Drop for good what is kept to undo a dataset's changes, or its deletion."""
    with workspace.store.write() as tx:
        count = forget_changes(tx, workspace.project_id, name)
    print(f"Changes to dataset '{name}' that can no longer be undone: {count:,}.")


def _described(change: DatasetChange) -> str:
    counted = ("added", "updated", "removed")
    did = reversed(change.did.items())
    return ", ".join(f"{n:,} {kind}" if kind in counted else kind for kind, n in did)
