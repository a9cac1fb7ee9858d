"""`eval`, `rescore` and `demo`: from runs to their board."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import OnServer, Place
from pentad.cli.terminal.board_view import show_board
from pentad.evaluation.arguments import batch_name
from pentad.evaluation.demo import evaluate_demo
from pentad.evaluation.demo.traffic import load_demo_traffic
from pentad.evaluation.pipeline import evaluate_batch, rescore_batch
from pentad.formats.read import read_files
from pentad.formats.runs.column_names import parse_map
from pentad.model.options import Options
from pentad.workspace import Workspace

TaskFile = Annotated[
    str | None,
    option("FILE_OR_DATASET", "Expected answers, joined to runs by id and question.", "--tasks"),
]
Replace = Annotated[bool, flag("--replace", "Replace stored attempts that have other content.")]


def evaluate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Runs, in any format that pentad reads.")
    ],
    batch: options.Batch = None,
    collection: options.Collection = None,
    tasks: TaskFile = None,
    columns: options.Map = None,
    require_final_answer: options.RequireFinalAnswer = False,
    replace: Replace = False,
    verify_sample: options.VerifySample = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
    json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Read runs, grade, score and store them, and print their board."""
    asked = Options.among(locals())
    files = list({os.path.realpath(file): file for file in files}.values())  # globs can overlap
    mapped, name = parse_map(columns or ()), batch_name(files[0]) if batch is None else batch
    if isinstance(place, OnServer):
        board = place.remote.evaluate(files, name, asked, tasks, mapped)
    else:
        workspace = place.workspace
        located = read_files(files, workspace.settings, columns=mapped, progress=workspace.progress)
        board = asyncio.run(evaluate_batch(workspace, located, name, asked, tasks))
    show_board(board, json)


def rescore(
    batch: Annotated[str, typer.Argument(help="A stored batch.")],
    collection: options.Collection = None,
    tasks: TaskFile = None,
    require_final_answer: options.RequireFinalAnswer = False,
    verify_sample: options.VerifySample = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Grade and score stored runs again, without their files. Earlier scores are kept."""
    asked = Options.among(locals())
    show_board(rescore_batch(workspace, batch, asked, tasks), json)


def demo(
    production: Annotated[
        bool, flag("--production", "Load two weeks of traces, in which quality falls.")
    ] = False,
    verifier: options.Verifier = None,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Evaluate a small made-up example, and print its board."""
    board = load_demo_traffic(workspace) if production else asyncio.run(evaluate_demo(workspace))
    show_board(board, json)
