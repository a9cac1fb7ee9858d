"""Each deterministic grader as a metric, whichever grader the run's own task names."""

import asyncio
from dataclasses import replace

from pentad.metrics.graders import GRADER_NAMES, JUDGE, NEED_FINAL_ANSWER, grade_text, kept_grade
from pentad.metrics.registry import metric
from pentad.model.run import Run
from pentad.model.score import Failed, Result, Scored, Skipped
from pentad.model.settings import Settings

_NEED_NO_EXPECTED = ("format", "structure")


def _for(grader: str, run: Run) -> Run:
    """What another grader expects or demands of the format says nothing to this one."""
    task = replace(run, grader=grader)
    if grader in _NEED_NO_EXPECTED:
        task.expected = None
    if grader in NEED_FINAL_ANSWER:
        task.format_valid = False  # any value makes `FINAL ANSWER:` a demand
    elif run.graded_by in NEED_FINAL_ANSWER:
        task.format_valid = None
    return task


def _register(grader: str) -> None:
    async def graded(run: Run, settings: Settings) -> Result:
        if run.status == "running":
            return Skipped("The run has not ended.")
        if run.expected is None and grader not in _NEED_NO_EXPECTED:
            return Skipped("The case has no expected.", missing_field=True)
        if grader == "sql" and run.database is None:
            return Skipped("The case has no database.", missing_field=True)
        if run.status != "completed":
            return Scored(0.0, f"The run's status is {run.status}.")
        if run.grader == grader:
            grade = await asyncio.to_thread(kept_grade, run.output, run, settings)
        else:
            grade = await asyncio.to_thread(grade_text, run.output, _for(grader, run), settings)
        if grade.success is None:
            return Failed(grade.error or "The grader gave no verdict.")
        verdict = "accepts" if grade.success else "rejects"
        spacing = " It differs in white space only." if grade.only_spacing else ""
        return Scored(grade.success, f"The {grader} grader {verdict} the answer.{spacing}")

    graded.__doc__ = f"1 if the `{grader}` grader accepts the answer."
    metric(f"{grader} grader", threshold=1.0)(graded)


for _grader in GRADER_NAMES:
    if _grader != JUDGE:  # its verdict is paid for once, and read by the metric `success`
        _register(_grader)
