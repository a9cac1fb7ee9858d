"""Was it right?"""

from functools import partial

from pentad.figures.figure import GRADED_ANSWER, Count, Formula, fact_as_metric, figure
from pentad.figures.terms import fact

outcome = partial(figure, axis="outcome", better="higher", of_grades=True)
graded = partial(outcome, needs="expected answers (--tasks)")
# A figure of one grader is not due on the runs that another has graded.
of_grader = partial(outcome, due=~fact.success.known)
of_sql = partial(of_grader, needs="the `sql` grader")

# A run that passed, or cannot be regraded, keeps its verdict.
_REGRADED = fact.success_ws_robust.otherwise(fact.success)


def _only_crashes(count: Count) -> str:
    return "" if count(GRADED_ANSWER) else "crashes only: no answer was graded"


@graded("Pass rate", metric="success", remark=_only_crashes, headline=True)
def pass_at_1() -> Formula:
    """Share of graded runs that succeeded. A crash or a timeout is a failure."""
    return Formula(fact.success)


@graded("Tasks solved at least once", echoes=True)
def pass_any() -> Formula:
    """Share of tasks with a successful attempt."""
    return Formula(fact.success, by_task="any")


@graded("Tasks solved every time", echoes=True)
def pass_all() -> Formula:
    """Share of tasks with no failed attempt."""
    return Formula(fact.success, by_task="all")


@figure(
    "Missing final answers",
    axis="outcome",
    better="lower",
    needs="--require-final-answer",
    due=fact.format_valid.known,
)
def format_invalid_rate() -> Formula:
    """Share of runs with no text after `FINAL ANSWER:`, where that is required."""
    return Formula(fact.format_valid.is_false)


@graded("Pass rate ignoring white space", metric="success_ws_robust", echoes=True)
def pass_at_1_ws_robust() -> Formula:
    """The pass rate when answers are graded again without their white space."""
    return Formula(_REGRADED, where=fact.success.known)


@graded("Failures on white space alone", better=None, method="count", unit="number")
def false_negative_count() -> Formula:
    """Number of failed runs that pass once white space is ignored."""
    return Formula(_REGRADED - fact.success)


@of_grader(
    "Fields extracted correctly",
    needs="the `fields` grader",
    method="score",
    metric="field_accuracy",
)
def field_accuracy() -> Formula:
    """Mean share of a run's expected fields that match."""
    return Formula(fact.field_accuracy)


@of_sql("Queries with the right rows", metric="exec_correct", echoes=True)
def exec_acc() -> Formula:
    """Share of queries that return the same rows as the gold query."""
    return Formula(fact.exec_correct)


@of_sql("Queries that run", metric="sql_valid")
def valid_rate() -> Formula:
    """Share of queries that run without an error."""
    return Formula(fact.sql_valid)


@of_grader(
    "Objectives in the right direction", needs="the `objective` grader", metric="objective_correct"
)
def objective_correct_rate() -> Formula:
    """Share of optimisation models that maximise or minimise as expected."""
    return Formula(fact.objective_correct)


@of_grader("Outputs with every section", needs="the `structure` grader", metric="structure_pass")
def structure_pass_rate() -> Formula:
    """Share of outputs that have all the required sections."""
    return Formula(fact.structure_pass)


@figure(
    "End users' rating",
    axis="outcome",
    better="higher",
    method="score",
    needs="end users' thumbs or stars",
    due=fact.user_rating.known,
    stands_in=True,
)
def user_rating() -> Formula:
    """Mean of the rated runs: a thumb up or five stars is 100%, a thumb down or one star 0%."""
    return Formula(fact.user_rating)


fact_as_metric("format_valid", "outcome", "Whether text follows a required `FINAL ANSWER:`.")
