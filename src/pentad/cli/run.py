"""`run`: an agent over tasks, and then as `eval`."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, TextIO

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import OnServer, Place
from pentad.cli.terminal.board_view import show_board
from pentad.cli.terminal.output import print_json
from pentad.evaluation.arguments import batch_name
from pentad.experiments.experiment import DEFAULT_AT_ONCE, DEFAULT_SECONDS, Experiment
from pentad.experiments.isolation import gave_up
from pentad.experiments.runner import run_experiment
from pentad.formats.runs.column_names import parse_map
from pentad.integrations.agents import agent_from
from pentad.model.errors import InputError
from pentad.tasks.datasets import named_tasks

_INTERRUPTED = 130
_EXIT_SECONDS = 2.0  # for what an abandoned agent has left running


def run(
    tasks: Annotated[str, typer.Argument(help="A file of tasks, or a stored dataset's name.")],
    agent: Annotated[
        str,
        option(
            "MODULE:NAME",
            "A function from the task's input to the answer, or one that makes an AutoGen team.",
        ),
    ],
    attempts: Annotated[int, option("K", "Attempts at each task.")] = 1,
    concurrency: Annotated[int, option("N", "Attempts at once.")] = DEFAULT_AT_ONCE,
    timeout: Annotated[
        float, option("SECONDS", "An agent's time for one attempt.")
    ] = DEFAULT_SECONDS,
    escalate_to: Annotated[
        str | None,
        option("MODULE:NAME", "The agent that takes over when the gate fails."),
    ] = None,
    gate: Annotated[
        str | None, option("GATE", "format (the default), verifier, or a collection.")
    ] = None,
    team: Annotated[str | None, option("NAME", "By default, the agent's name.")] = None,
    model: Annotated[str | None, option("NAME", "Recorded with each run.")] = None,
    temperature: Annotated[float | None, option("T", "Likewise.")] = None,
    seed: Annotated[int | None, option("N", "Likewise.")] = None,
    max_messages: Annotated[int | None, option("N", "Likewise.")] = None,
    replace: Annotated[
        bool, flag("--replace", "Run attempts again whose task or agent changed.")
    ] = False,
    retry_errors: Annotated[
        bool, flag("--retry-errors", "Run attempts again that crashed or timed out.")
    ] = False,
    batch: options.Batch = None,
    collection: options.Collection = None,
    columns: options.Map = None,
    require_final_answer: options.RequireFinalAnswer = False,
    verify_sample: options.VerifySample = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Run an agent over tasks, store each attempt, and print their board."""
    # A crash is stored with its run, and counted. AutoGen would also print each in full.
    logging.getLogger("autogen_core").addHandler(logging.NullHandler())
    with _sure_to_exit(), _reserved_output(json) as output:
        experiment = Experiment.among(
            locals(),
            agent=agent_from(agent),
            escalate_to=None if escalate_to is None else agent_from(escalate_to, "--escalate-to"),
            batch=batch if batch is not None else batch_name(Path(tasks)),
        )
        mapped = parse_map(columns or ())
        try:
            if isinstance(place, OnServer):
                from pentad.cli.remote_run import run_on_server

                board = run_on_server(place, experiment, tasks, mapped)
            else:
                listed = named_tasks(place.workspace, tasks, columns=mapped)
                board = asyncio.run(run_experiment(place.workspace, experiment, listed))
        except KeyboardInterrupt:
            place.progress.say("Stopped. Finished runs are kept: repeat the command to go on.")
            raise
        if json:
            print_json(board.to_json(), to=output)
        else:
            show_board(board, as_json=False)


def _is_whole_process() -> bool:
    """False where other Python code has called the command, and takes its output."""
    return sys.stdout is sys.__stdout__


@contextmanager
def _reserved_output(wanted: bool) -> Iterator[TextIO]:
    """Standard output, for us alone. What others print to it goes to standard error instead."""
    output = sys.stdout
    if not wanted:
        yield output
    elif not _is_whole_process():
        with redirect_stdout(sys.stderr):
            yield output
    else:
        # For good, and for child processes too: an agent can print until the very end.
        sys.stdout.flush()
        with os.fdopen(os.dup(1), "w", encoding="utf-8") as output:
            os.dup2(2, 1)
            yield output


@contextmanager
def _sure_to_exit() -> Iterator[None]:
    """Python waits at exit for a thread pool, even one in which an abandoned agent hangs."""
    status, before = 0, gave_up()
    try:
        yield
    except BaseException as error:
        stopped = isinstance(error, KeyboardInterrupt)
        status = _INTERRUPTED if stopped else 2 if isinstance(error, InputError) else 3
        raise
    finally:
        if gave_up() > before and _is_whole_process():
            sys.stdout.flush()
            timer = threading.Timer(_EXIT_SECONDS, os._exit, [status])
            timer.daemon = True
            timer.start()
