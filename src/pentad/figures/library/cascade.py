"""A cheap agent, a gate and a stronger agent: what each does, and where the gate errs."""

from functools import partial

from pentad.figures.figure import GRADED_ANSWER, Formula, figure
from pentad.figures.terms import fact

tier = partial(figure, needs="`pentad run --escalate-to`", due=fact.escalated.known, optional=True)
graded = partial(tier, needs="`pentad run --escalate-to`, and every answer graded", of_grades=True)
dollars = partial(
    tier, axis="cost", needs="`pentad run --escalate-to`, and prices", method="mean", unit="usd"
)

# Answers that stood are always graded, so to leave out only replaced ones would flatter the rest.
_LACKS_GRADE = GRADED_ANSWER & fact.cheap_errored.known & ~fact.cheap_success.known


@graded("Cheap agent's pass rate", axis="outcome")
def cheap_pass_rate() -> Formula:
    """Share of graded runs whose cheap answer was right, escalated or not."""
    return Formula(fact.cheap_success, where=fact.success.known, if_none=_LACKS_GRADE)


@graded("Stronger agent's pass rate", axis="outcome", due=fact.escalated.is_true)
def strong_pass_rate() -> Formula:
    """Share of the graded runs that were escalated which succeeded."""
    return Formula(fact.success, where=fact.escalated.is_true)


@dollars("Cheap agent's cost")
def cheap_cost() -> Formula:
    """Mean dollars that the cheap agent spent on a run."""
    return Formula(fact.cheap_cost_usd)


@dollars("Gate's cost")
def gate_cost() -> Formula:
    """Mean dollars that the gate spent on a run."""
    return Formula(fact.gate_cost_usd)


@dollars("Stronger agent's cost", due=fact.escalated.is_true)
def strong_cost() -> Formula:
    """Mean dollars that the stronger agent spent on an escalated run."""
    return Formula(fact.strong_cost_usd)


@graded("Needless escalations", axis="verification", better="lower")
def needless_escalation() -> Formula:
    """Share of graded runs that were escalated though the cheap answer was right."""
    return Formula(
        fact.escalated.is_true & fact.cheap_success.is_true,
        where=fact.success.known,
        if_none=_LACKS_GRADE,
    )


@graded("Missed escalations", axis="verification", better="lower")
def missed_escalation() -> Formula:
    """Share of graded runs in which the gate let a wrong cheap answer stand."""
    return Formula(fact.escalated.is_false & fact.success.is_false)
