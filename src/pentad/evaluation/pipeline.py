"""The main job, from runs to their board."""

import asyncio
import math
from collections.abc import Iterable

from pentad.board.build import Board, build_board
from pentad.evaluation.arguments import Cases, tasks_of
from pentad.grading.model_grades import grade_with_judge, grade_with_model
from pentad.grading.regrade import regrade
from pentad.ingest.batch import ingest_batch
from pentad.judge_calls.waiting import Waiting, judge_returns
from pentad.metric_collections.stored import resolve_collection
from pentad.model.collection import Collection
from pentad.model.options import DEFAULTS, Options
from pentad.model.run import Located
from pentad.model.selection import Selection
from pentad.scoring.apply import score_stored
from pentad.store.engine.database import Tx
from pentad.store.runs.batches import CLAIMS_LEFT, note
from pentad.store.runs.unfinished import ASSESSING, note_ended, note_waiting
from pentad.tasks.join import index_tasks
from pentad.verification.cross_examine import cross_examine
from pentad.verification.examiner import verifier_for
from pentad.workspace import Workspace


def checked_collection(workspace: Workspace, options: Options) -> Collection | None:
    """Refuse a wrong collection or verifier now, before anything is stored or paid for."""
    verifier_for(workspace)
    return None if options.collection is None else resolve_collection(workspace, options.collection)


async def assess(
    workspace: Workspace,
    selection: Selection,
    collection: Collection | None,
    options: Options,
    waiting: Waiting,
) -> None:
    """Do what needs a model, on a stored batch. Each step resumes where it was stopped.

    This ends the work that a caller has noted as ASSESSING, unless some is left to `waiting`.
    """
    await grade_with_judge(workspace, selection, waiting)
    await grade_with_model(workspace, selection)
    sample = options.verify_sample
    examined = await cross_examine(workspace, selection, sample=sample, waiting=waiting)
    if collection is not None:
        await score_stored(workspace, selection, collection, waiting)

    def note_end(tx: Tx) -> None:
        project_id, batch = workspace.project_id, str(selection.batch)
        if examined.verifier:
            note(tx, project_id, batch, CLAIMS_LEFT, examined.left or None)
        note_waiting(tx, project_id, batch, str(waiting) if waiting.error else None)
        if not waiting.error:
            note_ended(tx, project_id, batch, [ASSESSING])

    await workspace.store.awrite(note_end)


async def assessed_board(
    workspace: Workspace, batch: str, collection: Collection | None, options: Options
) -> Board:
    """If a judge stays away, the board is of an unfinished batch, and says what it lacks."""
    selection, before = workspace.batch(batch), math.inf
    while True:
        await assess(workspace, selection, collection, options, waiting := Waiting())
        # A judge may answer a probe and nothing else, as under a limit on tokens.
        left = waiting.counts.total()
        if not (0 < left < before and await judge_returns(workspace, waiting)):
            break
        before = left
    if waiting.error:
        workspace.progress.say(f"{waiting} Run this again to make only those.")
    return await asyncio.to_thread(build_board, workspace.store, selection, workspace.settings)


async def evaluate_batch(
    workspace: Workspace,
    located: Iterable[Located],
    batch: str,
    options: Options = DEFAULTS,
    tasks: Cases | None = None,
) -> Board:
    collection = checked_collection(workspace, options)
    joined = None if tasks is None else index_tasks(tasks_of(workspace, tasks))
    ingested = ingest_batch(workspace, located, batch, options, tasks=joined, followed_by=ASSESSING)
    workspace.progress.say(str(ingested))
    return await assessed_board(workspace, batch, collection, options)


def rescore_batch(
    workspace: Workspace, batch: str, options: Options, tasks: Cases | None = None
) -> Board:
    """`batch` is a stored one's name or id."""
    selection = workspace.batch_selection(batch)
    collection = checked_collection(workspace, options)
    joined = None if tasks is None else index_tasks(tasks_of(workspace, tasks))
    regrade(workspace, selection, options, tasks=joined)
    return asyncio.run(assessed_board(workspace, str(selection.batch), collection, options))
