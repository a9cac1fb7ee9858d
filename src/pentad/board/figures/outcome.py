"""Was it right?"""

from functools import partial

import numpy as np

from pentad.board.figure import Figure
from pentad.board.runs import Mask, Runs, only
from pentad.stats.intervals import Floats

outcome = partial(Figure, axis="outcome", better="higher", of_grades=True)

GRADES = "expected answers (--tasks)"


def regraded(runs: Runs) -> Floats:
    """A run that passed, or cannot be regraded, keeps its verdict."""
    return only(np.fmax(runs["success"], runs["success_ws_robust"]), runs.known("success"))


def _ungraded(runs: Runs) -> Mask:
    """A figure of one grader is not due on the runs that another has graded."""
    return ~runs.known("success")


def _only_crashes(runs: Runs) -> str:
    graded_answer = runs.known("success") & (runs["errored"] != 1)
    return "" if graded_answer.any() else "crashes only: no answer was graded"


FIGURES = [
    outcome(
        name="pass_at_1",
        label="Pass rate",
        meaning="Share of graded runs that succeeded. A crash or a timeout is a failure.",
        needs=GRADES,
        values="success",
        remark=_only_crashes,
        headline=True,
    ),
    outcome(
        name="pass_any",
        label="Tasks solved at least once",
        meaning="Share of tasks with a successful attempt.",
        needs=GRADES,
        values=lambda runs: runs.once_per_task(runs.successes > 0),
        blames=lambda runs: (runs.successes == 0)[runs.tasks] & runs.known("success"),
        echoes=True,
        rests_on="success",
    ),
    outcome(
        name="pass_all",
        label="Tasks solved every time",
        meaning="Share of tasks with no failed attempt.",
        needs=GRADES,
        values=lambda runs: runs.once_per_task(runs.successes == runs.attempts),
        blames=lambda runs: runs["success"] == 0,
        rests_on="success",
        echoes=True,
    ),
    outcome(
        name="format_invalid_rate",
        label="Missing final answers",
        better="lower",
        meaning="Share of runs with no text after `FINAL ANSWER:`, where that is required.",
        needs="--require-final-answer",
        values=lambda runs: 1 - runs["format_valid"],
        due=lambda runs: runs.known("format_valid"),
        of_grades=False,
    ),
    outcome(
        name="pass_at_1_ws_robust",
        label="Pass rate ignoring white space",
        meaning="The pass rate when answers are graded again without their white space.",
        needs=GRADES,
        values=regraded,
        echoes=True,
    ),
    outcome(
        name="false_negative_count",
        label="Failures on white space alone",
        better=None,
        meaning="Number of failed runs that pass once white space is ignored.",
        needs=GRADES,
        values=lambda runs: regraded(runs) - runs["success"],
        method="count",
        unit="number",
    ),
    outcome(
        name="field_accuracy",
        label="Fields extracted correctly",
        meaning="Mean share of a run's expected fields that match.",
        needs="the `fields` grader",
        values="field_accuracy",
        due=_ungraded,
        method="score",
    ),
    outcome(
        name="exec_acc",
        label="Queries with the right rows",
        meaning="Share of queries that return the same rows as the gold query.",
        needs="the `sql` grader",
        values="exec_correct",
        due=_ungraded,
        echoes=True,
    ),
    outcome(
        name="valid_rate",
        label="Queries that run",
        meaning="Share of queries that run without an error.",
        needs="the `sql` grader",
        values="sql_valid",
        due=_ungraded,
    ),
    outcome(
        name="objective_correct_rate",
        label="Objectives in the right direction",
        meaning="Share of optimisation models that maximise or minimise as expected.",
        needs="the `objective` grader",
        values="objective_correct",
        due=_ungraded,
    ),
    outcome(
        name="structure_pass_rate",
        label="Outputs with every section",
        meaning="Share of outputs that have all the required sections.",
        needs="the `structure` grader",
        values="structure_pass",
        due=_ungraded,
    ),
]
