"""The command line in this process, for code that runs outside a test's own fixtures."""

import io
import os
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch

import typer

from pentad.cli import main
from pentad.cli.app import COMMANDS, app, load_command

OWN_SETTINGS = ("PENTAD_", "OPENAI_", "ANTHROPIC_", "CONFIDENT_", "OTEL_")


@contextmanager
def scratch(folder, environment):
    """Work in `folder`, with none of the developer's settings or paid keys."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(OWN_SETTINGS)}
    with chdir(folder), patch.dict(os.environ, kept | environment, clear=True):
        yield


def pentad(*arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    status = None
    with (
        patch.object(sys, "argv", ["pentad", *map(str, arguments)]),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    texts = [stream.buffer.getvalue().decode() for stream in streams]
    return subprocess.CompletedProcess(arguments, status, *texts)


@cache
def all_commands():
    """By name, such as "keys create". Groups are there too, and the root is ""."""

    def walk(name, command):
        yield name, command
        for word, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {word}".strip(), inner)

    named = (each for name in COMMANDS for each in walk(name, load_command(name)))
    return {"": typer.main.get_command(app), **dict(named)}


def command_at(words):
    """The name of the command that the words start with, and the words that follow it."""
    for length in (2, 1):
        if (name := " ".join(words[:length])) in all_commands():
            return name, words[length:]
    return "", words


def flags_of(name):
    options = [each for each in all_commands()[name].params if each.param_type_name == "option"]
    return {flag: option for option in options for flag in option.opts + option.secondary_opts}
