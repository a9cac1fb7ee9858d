"""The local model grades the prose answers that the default grader could not match."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pentad.evaluation.parallel import each_in_parallel, off_the_loop
from pentad.evaluation.record import prepare
from pentad.evaluation.workspace import Workspace
from pentad.judges.entailment.local import LocalVerifier, core_count
from pentad.judges.verifiers import local_grader
from pentad.metrics.facts.critics import read_dialogue
from pentad.metrics.graders import AWAITING_MODEL, grade_key, grade_text
from pentad.metrics.graders.default import references, stated
from pentad.metrics.graders.prose import gives_another_number, shortlist
from pentad.model.errors import VerifierUnavailable
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.model.support import Pair
from pentad.store.database import Tx
from pentad.store.run_ids import awaiting_model
from pentad.store.runs import locked_runs, pages_by_id, save_runs
from pentad.text.claims import question_in
from pentad.text.wording import counted

_RUNS_PER_COMMIT = 32


async def grade_with_model(workspace: Workspace, selection: Selection) -> Exception | None:
    """Runs stay ungraded where the model cannot be had. The reason is told, and returned."""
    grader = local_grader(workspace.settings.verifier, workspace.progress)
    if grader is None:
        return None
    run_ids = await workspace.store.aread(lambda tx: awaiting_model(tx, selection, AWAITING_MODEL))
    lacking: dict[bool, VerifierUnavailable] = {}  # one language's model may be at hand

    async def graded(run: Run) -> Run | None:
        if (is_ascii := f"{run.input}{run.output}".isascii()) in lacking:
            return None
        try:
            return await with_model_grades(run, grader, workspace.settings)
        except VerifierUnavailable as error:
            lacking[is_ascii] = error
            return None

    async def work(advance: Callable[[int], None], page: list[Run]) -> None:
        done = [(run, new) for run in page if (new := await graded(run))]
        await workspace.store.awrite(partial(_save, workspace, done))
        advance(len(page))

    if run_ids:
        width = 2 * core_count()
        pages = pages_by_id(workspace.store, workspace.project_id, run_ids, _RUNS_PER_COMMIT)
        with workspace.progress.task("Grading prose answers", len(run_ids)) as advance:
            await each_in_parallel(off_the_loop([p] for p in pages), partial(work, advance), width)
    for error in list(lacking.values())[:1]:
        left = await workspace.store.aread(lambda tx: awaiting_model(tx, selection, AWAITING_MODEL))
        workspace.progress.say(
            f"Prose answers stay ungraded in {counted(len(left), 'run')}. {error}"
        )
        return error
    return None


async def grade_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "grade" job, for a run that reached the server."""
    selection = Selection(project_id=workspace.project_id, run_ids=[payload["run_id"]])
    if error := await grade_with_model(workspace, selection):
        raise error


async def with_model_grades(run: Run, grader: LocalVerifier, settings: Settings) -> Run | None:
    """A copy that holds a grade for its output and for each draft that was reviewed.

    None where it lacks none. Raises VerifierUnavailable.
    """
    drafts = [review.draft for review in read_dialogue(run, settings).reviews]
    texts = [text for text in (run.output, *drafts) if text]
    due = (text for text in texts if grade_text(text, run, settings).error == AWAITING_MODEL)
    answers = list(dict.fromkeys(map(stated, due)))
    if not answers:
        return None
    question, wanted = question_in(run.input) or "", references(run.expected)
    shown = [" or ".join(shortlist(wanted, answer)) for answer in answers]
    pairs = [
        Pair(reference, (answer,), question, short_answer=reference)
        for answer, reference in zip(answers, shown, strict=True)
    ]
    grades = dict((run.judge_meta or {}).get("grades", {}))
    for answer, support in zip(answers, await grader.grade(pairs), strict=True):
        right = support.supported and not gives_another_number(answer, wanted, question)
        grades[grade_key(run, answer)] = {"right": right, "confidence": support.confidence}
    meta = {"judge": grader.name, "language": support.language, "grades": grades}
    error = None if run.grade_error == AWAITING_MODEL else run.grade_error
    return replace(run, judge_meta=meta, grade_error=error)


def _save(workspace: Workspace, graded: list[tuple[Run, Run]], tx: Tx) -> None:
    """Unless a run was changed or deleted meanwhile."""
    now = locked_runs(tx, workspace.project_id, [str(before.run_id) for before, _ in graded])
    by_id = {run.run_id: run for run in now}
    same = [new for before, new in graded if by_id.get(before.run_id) == before]
    save_runs(tx, workspace.project_id, [prepare(run, workspace.settings) for run in same])
