"""`pentad delete`, `pentad backup` and `pentad restore`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pentad import deletion
from pentad.cli import options
from pentad.cli.options import flag, option
from pentad.cli.terminal.output import print_json
from pentad.deletion import Deleted
from pentad.formats.settings_file import load_settings
from pentad.model.errors import InputError
from pentad.production.window import parse_time
from pentad.store import backup as backups
from pentad.text.wording import counted


def delete(
    older_than: Annotated[
        str | None, option("WHEN", "30d, 12h or an ISO date. Alone, it spares batches.")
    ] = None,
    user: Annotated[str | None, option("ID", "This end user's runs.")] = None,
    thread: Annotated[str | None, option("ID", "This thread's.")] = None,
    trace: Annotated[str | None, option("ID", "This one run.")] = None,
    batch: Annotated[str | None, option("NAME", "This batch.")] = None,
    environment: Annotated[str | None, option("NAME", "Only in this.")] = None,
    keep_cache: Annotated[
        bool, flag("--keep-cache", "Keep judges' replies, which may quote the runs.")
    ] = False,
    vacuum: Annotated[
        bool, flag("--vacuum", "Then rewrite the store. Writers wait meanwhile.")
    ] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Only count.")] = False,
    yes: Annotated[bool, flag("--yes", "Do not ask first.")] = False,
    db: options.Db = None,
    project: options.Project = None,
    json: options.Json = False,
) -> None:
    """Delete the runs that meet every condition given, with their spans and scores."""
    asked = deletion.Deletion(
        before=parse_time("--older-than", older_than),
        user_id=user,
        thread_id=thread,
        run_id=trace,
        batch=batch,
        environment=environment,
        keep_cache=keep_cache,
    )
    workspace = options.workspace(db, project)
    with closing(workspace.store):
        if dry_run or not yes:
            found = deletion.preview(workspace, asked)
            if dry_run:
                return print_json(found) if json else print(f"This would delete {_said(found)}.")
            if not sys.stdin.isatty():
                raise InputError(f"This would delete {_said(found)}. Add --yes to go ahead.")
            typer.confirm(f"Delete {_said(found)} for good?", abort=True, err=True)
        deleted = deletion.delete(workspace, asked, vacuum=vacuum)
    return print_json(deleted) if json else print(f"Deleted {_said(deleted)}.")


def _said(deleted: Deleted) -> str:
    parts = [
        deleted.in_batches and f"{deleted.in_batches:,} in batches",
        deleted.threads and f"threads affected: {deleted.threads:,}",
        deleted.cached_replies and f"cached replies: {deleted.cached_replies:,}",
    ]
    detail = "; ".join(part for part in parts if part)
    return counted(deleted.runs, "run") + (f" ({detail})" if detail else "")


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    replace: Annotated[bool, flag("--replace", "Overwrite the file.")] = False,
    db: options.Db = None,
) -> None:
    """Copy the whole store, of either database, into one file. The server can go on."""
    count = backups.back_up(load_settings(db=db).db, file, replace=replace)
    print(f"Backed up {counted(count, 'run')} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or any SQLite store of pentad's.")],
    replace: Annotated[bool, flag("--replace", "Lose all that the store holds now.")] = False,
    db: options.Db = None,
) -> None:
    """Fill an empty store, of either database, from a backup."""
    count = backups.restore(file, load_settings(db=db).db, replace=replace)
    print(f"Restored {counted(count, 'run')}.")
