"""The list of commands, and the one place where an error becomes an exit status.

A command's module is loaded only when the command is named, so that `pentad --help` stays quick.
"""

import io
import os
import pkgutil
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from pentad.model.errors import InputError, PentadError

_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE

# Each with its function or its group in this package, and its line in `pentad --help`.
COMMANDS = {
    "demo": ("evaluate:demo", "Evaluate a small made-up example."),
    "eval": ("evaluate:evaluate", "Grade, score and store runs, and print their board."),
    "run": ("run:run", "Run an agent over tasks, and evaluate its attempts."),
    "rescore": ("evaluate:rescore", "Grade and score stored runs again."),
    "board": ("board:board", "Show the board of a batch, or of production traffic."),
    "compare": ("compare:compare", "Compare batches, or two selections of production."),
    "gate": ("gate:gate", "Exit 1 unless a batch, or production, meets every condition."),
    "batches": ("stored:batches", "List the stored batches."),
    "show": ("stored:show", "Show one run, with its scores and claims."),
    "sql": ("stored:sql", "Run a read-only SQL query."),
    "claims": ("claims:claims", "List the unsupported claims."),
    "verify": ("verify:verify", "Check a file of claims against their sources."),
    "label": ("labels:label", "Say whether a run, a score or a claim should pass."),
    "calibrate": ("labels:calibrate", "Measure a verifier or judges against labels."),
    "causes": ("labels:causes", "Show why runs failed."),
    "failures": ("failures:failures", "Group what failed, or keep it as a dataset."),
    "export": ("export:export", "Write runs and their scores to a file."),
    "metrics": ("metrics:metrics", "List the metrics, or describe one."),
    "score": ("production:score", "Apply a collection to stored traffic."),
    "serve": ("serve:serve", "Serve the API and the web pages."),
    "worker": ("jobs:worker", "Work off queued evaluations."),
    "delete": ("operations:delete", "Delete runs for good."),
    "backup": ("operations:backup", "Copy the whole store into one file."),
    "restore": ("operations:restore", "Fill an empty store from a backup."),
    "collections": ("collections:app", "Named sets of metrics with their thresholds."),
    "rules": ("production:rules", "Choose which arriving traffic is scored."),
    "views": ("views:app", "Named choices of production traffic."),
    "alerts": ("alerts:app", "Be told when production gets worse, and when it recovers."),
    "jobs": ("jobs:app", "List queued evaluations, and retry failed ones."),
    "datasets": ("datasets:app", "Stored tasks."),
    "keys": ("keys:app", "Create, list and revoke the server's keys."),
    "users": ("users:app", "Create, list, reset and remove accounts."),
}


class _Commands(TyperGroup):
    """Lists stand-ins, and puts the real command in place of the one that is named."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load_command(name), rest


def load_command(name: str) -> Any:
    from pentad.cli.options import with_chosen, with_place, with_workspace
    from pentad.ingest.memory import loading

    with loading():
        found = pkgutil.resolve_name(f"pentad.cli.{COMMANDS[name][0]}")
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        for each in found.registered_commands:
            each.callback = with_place(with_workspace(with_chosen(each.callback)))
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(with_place(with_workspace(with_chosen(found))))
    return typer.main.get_group(holder).commands[name]


app = typer.Typer(
    cls=_Commands,
    help="Evaluate LLM applications and agent teams: can I believe this number?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pentad {version('pentad')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks Korean still gets a board, and a closed pipe shows before the exit.
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        app(prog_name="pentad")
    except SystemExit as stop:
        # Typer and Rich exit 1 when the reader of a pipe has gone, which would say "gate failed".
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(_CLOSED_PIPE)
        raise
    except Exception as error:
        if os.environ.get("PENTAD_DEBUG"):
            raise
        from pentad.text.masking import mask
        from pentad.text.terminal import printable

        message = str(error)
        if isinstance(error, MemoryError):
            message = "There is not enough memory. What was stored is kept. Split the input."
        elif not isinstance(error, PentadError | OSError):
            message = f"unexpected {type(error).__name__}: {error}. PENTAD_DEBUG=1 shows where."
        print(f"pentad: {printable(mask(message))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
