"""A small example, in English and Korean. Its places, runs, token counts and times are made up."""

from pathlib import Path

from pentad.board.build import Board
from pentad.evaluation.pipeline import evaluate_batch
from pentad.formats.read import read_files
from pentad.workspace import Workspace

BATCH = "demo"
RUNS = Path(__file__).with_name("runs.jsonl")


async def evaluate_demo(workspace: Workspace) -> Board:
    workspace.progress.say(
        "The demo's runs are made up: a researcher and a critic answer eight questions twice."
    )
    return await evaluate_batch(workspace, read_files([RUNS], workspace.settings), BATCH)
