"""The main job, from runs to their board."""

import asyncio
from collections.abc import Iterable

from pentad.board.build import Board, build_board
from pentad.evaluation.claims.cross_examine import cross_examine, verifier_for
from pentad.evaluation.collections.stored import resolve_collection
from pentad.evaluation.ingest import ingest_batch
from pentad.evaluation.model_grades import grade_with_model
from pentad.evaluation.scoring.apply import score_stored
from pentad.evaluation.scoring.judging import grade_with_judge
from pentad.evaluation.tasks import Tasks
from pentad.evaluation.workspace import Workspace
from pentad.model.collection import Collection
from pentad.model.run import Located
from pentad.model.selection import Selection


def checked_collection(
    workspace: Workspace, collection: str | Collection | None
) -> Collection | None:
    """Refuse a wrong collection or verifier now, before anything is stored or paid for."""
    verifier_for(workspace)
    return None if collection is None else resolve_collection(workspace, collection)


async def assess(
    workspace: Workspace,
    selection: Selection,
    collection: Collection | None = None,
    *,
    verify_sample: int | None = None,
) -> None:
    """Do what needs a model, on stored runs. Each step resumes where it was stopped."""
    await grade_with_judge(workspace, selection)
    await grade_with_model(workspace, selection)
    await cross_examine(workspace, selection, sample=verify_sample)
    if collection is not None:
        await score_stored(workspace, selection, collection)


async def evaluate_batch(
    workspace: Workspace,
    located: Iterable[Located],
    batch: str,
    collection: Collection | None = None,
    *,
    tasks: Tasks | None = None,
    require_final_answer: bool = False,
    replace: bool = False,
    verify_sample: int | None = None,
) -> Board:
    ingested = ingest_batch(
        workspace,
        located,
        batch,
        tasks=tasks,
        require_final_answer=require_final_answer,
        replace=replace,
    )
    workspace.progress.say(str(ingested))
    selection = Selection(project_id=workspace.project_id, batch=batch)
    await assess(workspace, selection, collection, verify_sample=verify_sample)
    return await asyncio.to_thread(build_board, workspace.store, selection, workspace.settings)
