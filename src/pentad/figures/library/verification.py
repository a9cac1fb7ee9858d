"""Does the system know when it is wrong?"""

from functools import partial

from pentad.figures.figure import Count, Formula, figure
from pentad.figures.library.grounding import MAY_NEED_SEARCH
from pentad.figures.terms import ALWAYS, fact

verification = partial(figure, axis="verification", better="lower")
graded = partial(verification, needs="graded answers", of_grades=True)
critics = partial(
    graded, needs="a critic and graded answers", due=fact.critic_engaged.is_true, optional=True
)
claims = partial(verification, needs="sources and a verifier", of_claims=True, optional=True)
verdicts = partial(claims, by_verifier=True)
activity = partial(verification, better=None, needs="events")
amount = partial(activity, method="mean", unit="number")


def _checked_runs(count: Count) -> str:
    """Refusals, runs without sources and an interrupted check would otherwise not show."""
    checked, every = count(fact.n_claims > 0), count(ALWAYS)
    return f"in {checked:,} of {every:,} runs" if checked < every else ""


@verdicts("Claims supported", better="higher", remark=_checked_runs, headline=True)
def claim_verified_rate() -> Formula:
    """Share of claims that the verifier finds in what they cite, or else in any source."""
    return Formula(fact.n_supported, out_of=fact.n_claims)


@verdicts("Claims misattributed", metric="misattribution")
def misattribution() -> Formula:
    """Share of claims that cite a real source which does not support them."""
    return Formula(fact.n_misattributed, out_of=fact.n_claims)


@critics("False approvals", metric="false_approval", headline=True)
def false_approval() -> Formula:
    """Share of graded runs with a critic in which it approved a wrong answer."""
    return Formula(fact.false_approval)


@critics(
    "Wrong answers approved",
    needs="a critic and a wrong answer",
    rests_on=fact.false_approval,  # fewer wrong answers are no loss
    beside="false_approval",
)
def wrong_approved_rate() -> Formula:
    """Share of the wrong answers seen by a critic that it approved."""
    return Formula(fact.false_approval, where=fact.success.is_false)


# Neither direction is better: it also rises when the drafts get worse.
@critics("Useful rejections", better=None, metric="useful_rejection")
def useful_rejection() -> Formula:
    """Share of graded runs with a critic in which it rejected a wrong draft."""
    return Formula(fact.useful_rejection)


@graded("Unchecked failures", metric="verify_absent_fail", echoes=True)
def verify_absent_fail() -> Formula:
    """Share of graded runs that failed with no critic or verifier having spoken."""
    return Formula(fact.verify_absent_fail)


@critics("Right answers accepted", better="higher", needs="a critic and a right answer")
def examiner_tpr() -> Formula:
    """Share of right answers and drafts that the run's own examiner accepted."""
    return Formula(fact.right_accepted, out_of=fact.right_examined)


@critics("Wrong answers rejected", better="higher", needs="a critic and a wrong answer")
def examiner_tnr() -> Formula:
    """Share of wrong answers and drafts that the run's own examiner rejected."""
    return Formula(fact.wrong_rejected, out_of=fact.wrong_examined)


@verification(
    "Ungrounded answers that sound current",
    needs="runs with `started_at`",
    metric="hallucination_risk",
    optional=True,
    due=MAY_NEED_SEARCH,
)
def hallucination_risk() -> Formula:
    """Of dated runs that may need a search, the share with `recency` ≥ 0.5 and no real result."""
    return Formula((fact.recency >= 0.5) & fact.grounded.is_false, where=MAY_NEED_SEARCH)


@claims("Repeated claims", better=None, method="total", unit="number", metric="duplicate_claims")
def duplicate_claims() -> Formula:
    """Number of claims dropped because they repeat another."""
    return Formula(fact.duplicate_claims)


@activity("Runs with a critic", metric="critic_engaged")
def critic_engaged() -> Formula:
    """Share of runs in which a critic spoke."""
    return Formula(fact.critic_engaged, if_any=fact.has_steps.is_true)


@amount("Critic messages per run", metric="critic_msgs")
def critic_msgs() -> Formula:
    """Mean number of times that a critic spoke."""
    return Formula(fact.critic_msgs, if_any=fact.has_steps.is_true)


@amount("Routes to a critic per run", metric="critic_routes")
def critic_routes() -> Formula:
    """Mean number of times that a critic was selected or handed to."""
    return Formula(fact.critic_routes, if_any=fact.has_steps.is_true)


@amount("Revisions per run", metric="revisions")
def revisions() -> Formula:
    """Mean number of answers rewritten after a rejection."""
    return Formula(fact.revisions, if_any=fact.has_steps.is_true)
