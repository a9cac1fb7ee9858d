"""The list of commands, and the one place where an error becomes an exit status.

A command's module imports what it needs inside the function, so that `--help` stays quick.
"""

import io
import os
import sys
from typing import Annotated

import typer

from pentad.cli import (
    board,
    claims,
    collections,
    compare,
    datasets,
    evaluate,
    export,
    gate,
    jobs,
    keys,
    labels,
    metrics,
    operations,
    production,
    run,
    serve,
    stored,
    verify,
)
from pentad.model.errors import InputError, PentadError

_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE

app = typer.Typer(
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


app.command()(evaluate.demo)
app.command("eval")(evaluate.evaluate)
app.command()(run.run)
app.command()(evaluate.rescore)
app.command()(board.board)
app.command()(compare.compare)
app.command()(gate.gate)
app.command()(stored.batches)
app.command()(stored.show)
app.command()(stored.sql)
app.command()(claims.claims)
app.command()(verify.verify)
app.command()(labels.label)
app.command()(labels.calibrate)
app.command()(labels.causes)
app.command()(export.export)
app.command()(metrics.metrics)
app.command()(production.score)
app.command()(serve.serve)
app.command()(jobs.worker)
app.command()(operations.delete)
app.command()(operations.backup)
app.command()(operations.restore)
app.add_typer(collections.app, name="collections")
app.add_typer(production.rules, name="rules")
app.add_typer(jobs.app, name="jobs")
app.add_typer(datasets.app, name="datasets")
app.add_typer(keys.app, name="keys")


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
