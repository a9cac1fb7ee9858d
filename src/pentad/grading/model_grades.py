"""Grade what no rule could: by the `judge` grader, and prose by the local model.

Both grade a stored run's output and the drafts that its critics reviewed. What they say goes into
`judge_meta`, where the run's grader finds it.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from pentad.grading.revise import Change, revise_runs, say_estimate
from pentad.judge_calls.judges import judge_for
from pentad.judge_calls.waiting import GRADE, Waiting
from pentad.judges.entailment.local import LocalVerifier, core_count
from pentad.judges.grader import FAILED, judged_grade, question_for
from pentad.judges.judge import Prompt
from pentad.judges.verifiers import local_grader
from pentad.metrics.facts.completion import add_grades, answers_in
from pentad.metrics.graders import AWAITING_JUDGE, JUDGE, grade_key, kept_grade
from pentad.metrics.graders.default import AWAITING_MODEL, references, stated
from pentad.metrics.graders.prose import gives_another_number, shortlist
from pentad.model.errors import VerifierUnavailable
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.model.support import Pair
from pentad.store.runs.ids import awaiting_model, ungraded_run_ids
from pentad.text.claims import question_in
from pentad.text.wording import counted
from pentad.workspace import Workspace


def _awaiting(run: Run, settings: Settings, waiting: str) -> list[str]:
    """The output, if it is among them, comes first."""
    answers = answers_in(run, settings)
    return [text for text in answers if kept_grade(text, run, settings).error == waiting]


def _graded(settings: Settings, meta: dict[str, Any] | None, error: str | None, run: Run) -> None:
    run.judge_meta, run.grade_error = meta, error
    add_grades(run, settings)


async def grade_with_judge(
    workspace: Workspace, selection: Selection, waiting: Waiting | None = None
) -> None:
    """The runs whose grader is `judge` and that have no verdict. With no `waiting`, nothing
    comes later, so an outage is a run's error.
    """
    settings, errors = workspace.settings, Counter[str]()
    run_ids = await workspace.store.aread(
        lambda tx: ungraded_run_ids(tx, selection, JUDGE, AWAITING_JUDGE, FAILED)
    )
    if not run_ids:
        return
    if not settings.judge:
        return workspace.progress.say(
            f"Runs that wait for a judge's grade: {len(run_ids):,}. Give --judge."
        )
    judge = judge_for(workspace)

    def prompts(run: Run) -> Iterator[Prompt]:
        return (question_for(run, text) for text in _awaiting(run, settings, AWAITING_JUDGE))

    async def ask(run: Run) -> Change | None:
        output = run.output or ""
        grade = await judged_grade(judge, run, output)
        if waiting and waiting.holds(grade.busy, GRADE):
            return None
        if grade.error:
            errors[f"stay ungraded. {grade.error}"] += 1
            return partial(_graded, settings, grade.meta, grade.error)
        rulings = {grade_key(run, output): {"right": grade.success}}
        for draft in _awaiting(run, settings, AWAITING_JUDGE)[1:]:
            if (of_draft := await judged_grade(judge, run, draft)).error:
                if waiting and waiting.holds(of_draft.busy, GRADE):
                    return None  # a graded run is not come back to; its verdict is in the cache
                errors[f"have an ungraded draft. {of_draft.error}"] += 1
                break
            rulings[grade_key(run, draft)] = {"right": of_draft.success, **(of_draft.meta or {})}
        return partial(_graded, settings, {**(grade.meta or {}), "rulings": rulings}, None)

    await say_estimate(workspace, run_ids, judge, prompts)
    width = 2 * judge.config.concurrency
    await revise_runs(workspace, "Grading with the judge", run_ids, ask, width)
    for error, count in errors.most_common(3):
        workspace.progress.say(f"{count:,} of {len(run_ids):,} runs {error}")


async def grade_with_model(workspace: Workspace, selection: Selection) -> Exception | None:
    """Runs stay ungraded where the model cannot be had. The reason is told, and returned."""
    settings = workspace.settings
    grader = local_grader(settings.verifier, workspace.progress)
    if grader is None:
        return None
    waiting = partial(awaiting_model, selection=selection, awaiting=AWAITING_MODEL)
    lacking: dict[bool, VerifierUnavailable] = {}  # one language's model may be at hand

    async def ask(run: Run) -> Change | None:
        answers = list(dict.fromkeys(map(stated, _awaiting(run, settings, AWAITING_MODEL))))
        if not answers or (is_ascii := f"{run.input}{run.output}".isascii()) in lacking:
            return None
        try:
            meta = await _read_prose(grader, run, answers)
        except VerifierUnavailable as error:
            lacking[is_ascii] = error
            return None
        other_error = None if run.grade_error == AWAITING_MODEL else run.grade_error
        return partial(_graded, settings, meta, other_error)

    if run_ids := await workspace.store.aread(waiting):
        await revise_runs(workspace, "Grading prose answers", run_ids, ask, 2 * core_count())
    if error := next(iter(lacking.values()), None):
        left = counted(len(await workspace.store.aread(waiting)), "run")
        workspace.progress.say(f"Prose answers stay ungraded in {left}. {error}")
    return error


async def grade_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "grade" job, for runs that reached the server."""
    if error := await grade_with_model(workspace, workspace.runs(payload["run_ids"])):
        raise error


async def _read_prose(grader: LocalVerifier, run: Run, answers: list[str]) -> dict[str, Any]:
    """The run's `judge_meta`, with a grade for each of these answers."""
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
    return {"judge": grader.name, "language": support.language, "grades": grades}
