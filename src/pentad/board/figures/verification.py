"""Does the system know when it is wrong?"""

from functools import partial

from pentad.board.figure import Figure
from pentad.board.runs import Runs, of_steps, only
from pentad.stats.intervals import Floats

verification = partial(Figure, axis="verification")
critics = partial(
    verification,
    needs="a critic and graded answers",
    of_grades=True,
    due=lambda runs: runs["critic_engaged"] == 1,
)
claims = partial(verification, needs="sources and a verifier", by_verifier=True, of_claims=True)
activity = partial(verification, better=None, method="mean", unit="number", needs="events")


def wrong_answers_approved(runs: Runs) -> Floats:
    return only(runs["false_approval"], runs["success"] == 0)


def _current_but_ungrounded(runs: Runs) -> Floats:
    risky = (runs["recency"] >= 0.5) & (runs["grounded"] == 0)
    return only(risky, runs.known("recency") & runs.known("grounded"))


def _checked_runs(runs: Runs) -> str:
    """Refusals, runs without sources and an interrupted check would otherwise not show."""
    checked = int((runs["n_claims"] > 0).sum())
    return f"in {checked:,} of {len(runs):,} runs" if checked < len(runs) else ""


FIGURES = [
    claims(
        name="claim_verified_rate",
        label="Claims supported",
        better="higher",
        meaning="Share of claims that the verifier finds in what they cite, or else in any source.",
        values="n_supported",
        out_of="n_claims",
        remark=_checked_runs,
        headline=True,
    ),
    claims(
        name="misattribution",
        label="Claims misattributed",
        better="lower",
        meaning="Share of claims that cite a real source which does not support them.",
        values="n_misattributed",
        out_of="n_claims",
    ),
    critics(
        name="false_approval",
        label="False approvals",
        better="lower",
        meaning="Share of graded runs with a critic in which it approved a wrong answer.",
        values="false_approval",
        headline=True,
    ),
    critics(
        name="wrong_approved_rate",
        label="Wrong answers approved",
        better="lower",
        meaning="Share of the wrong answers seen by a critic that it approved.",
        needs="a critic and a wrong answer",
        values=wrong_answers_approved,
        rests_on="false_approval",  # fewer wrong answers are no loss
        beside="false_approval",
    ),
    critics(
        name="useful_rejection",
        label="Useful rejections",
        better=None,  # it also rises when the drafts get worse
        meaning="Share of graded runs with a critic in which it rejected a wrong draft.",
        values="useful_rejection",
    ),
    verification(
        name="verify_absent_fail",
        label="Unchecked failures",
        better="lower",
        meaning="Share of graded runs that failed with no critic or verifier having spoken.",
        needs="graded answers",
        values="verify_absent_fail",
        of_grades=True,
        echoes=True,
    ),
    critics(
        name="examiner_tpr",
        label="Right answers accepted",
        better="higher",
        meaning="Share of right answers and drafts that the run's own examiner accepted.",
        needs="a critic and a right answer",
        values="right_accepted",
        out_of="right_examined",
    ),
    critics(
        name="examiner_tnr",
        label="Wrong answers rejected",
        better="higher",
        meaning="Share of wrong answers and drafts that the run's own examiner rejected.",
        needs="a critic and a wrong answer",
        values="wrong_rejected",
        out_of="wrong_examined",
    ),
    verification(
        name="hallucination_risk",
        label="Ungrounded answers that sound current",
        better="lower",
        meaning="Share of dated runs with `recency` of 0.5 or more and no real search result.",
        needs="runs with `started_at`",
        values=_current_but_ungrounded,
    ),
    activity(
        name="duplicate_claims",
        label="Repeated claims",
        meaning="Number of claims dropped because they repeat another.",
        needs="sources and a verifier",
        values="duplicate_claims",
        of_claims=True,
        method="total",
    ),
    activity(
        name="critic_engaged",
        label="Runs with a critic",
        meaning="Share of runs in which a critic spoke.",
        values=of_steps("critic_engaged"),
        method="rate",
        unit="share",
    ),
    activity(
        name="critic_msgs",
        label="Critic messages per run",
        meaning="Mean number of times that a critic spoke.",
        values=of_steps("critic_msgs"),
    ),
    activity(
        name="critic_routes",
        label="Routes to a critic per run",
        meaning="Mean number of times that a critic was selected or handed to.",
        values=of_steps("critic_routes"),
    ),
    activity(
        name="revisions",
        label="Revisions per run",
        meaning="Mean number of answers rewritten after a rejection.",
        values=of_steps("revisions"),
    ),
]
