"""Hold the run's own critics and verifiers against the grader."""

from pentad.metrics.facts.critics import Dialogue, critic_routes
from pentad.metrics.graders import kept_grade
from pentad.metrics.graders.grade import Grade
from pentad.metrics.graders.marker import final_answer
from pentad.model.facts import RunFacts
from pentad.model.run import Run
from pentad.model.settings import Settings


def _rightness(run: Run, settings: Settings, dialogue: Dialogue, grade: Grade) -> list[bool | None]:
    """For each review, whether the answer that it judged was right."""
    # A crash fails the run, but does not make its answer wrong.
    output_right = run.success if run.status == "completed" else grade.success
    # A verdict from elsewhere may follow other rules; then our grader cannot speak for drafts.
    can_grade = grade.success is not None and grade.success == output_right
    stated = final_answer(run.output)

    def draft_right(draft: str) -> bool | None:
        if draft == run.output:
            return output_right
        if can_grade:
            return kept_grade(draft, run, settings).success
        is_output = draft == dialogue.answer or (stated and final_answer(draft) == stated)
        return output_right if is_output else None

    last_draft = dialogue.reviews[-1].draft
    rightness: list[bool | None] = []
    for review in dialogue.reviews:
        if review.draft is None:
            rightness.append(None)
        elif review.may_be_of_a_plan:  # approving the last of it let the output through
            rightness.append(output_right if review.draft == last_draft else None)
        else:
            rightness.append(draft_right(review.draft))
    return rightness


def add_verification_facts(
    run: Run, settings: Settings, dialogue: Dialogue, grade: Grade, facts: RunFacts
) -> None:
    facts.critic_engaged = dialogue.critic_msgs > 0
    facts.critic_msgs = dialogue.critic_msgs
    facts.critic_routes = critic_routes(run, settings)
    facts.revisions = dialogue.revisions
    if facts.success is None:
        return
    # pentad's own verdicts come after the run, so they are no check that the system made.
    facts.verify_absent_fail = not (
        facts.success
        or facts.critic_engaged
        or any(
            span.kind == "verdict" and not (span.eval_meta and span.eval_meta.verifier)
            for span in run.spans
        )
    )

    reviews = dialogue.reviews
    rightness = _rightness(run, settings, dialogue, grade) if reviews else []
    judged = list(zip(reviews, rightness, strict=True))
    if facts.critic_engaged:
        said = [(review.approved, right) for review, right in judged if review.by_critic]
        approved, rejected, unclear = (
            [right for verdict, right in said if verdict is kind] for kind in (True, False, None)
        )
        # An unclear word on a right answer is neither a false approval nor a useful rejection.
        in_doubt = any(right is not True for right in unclear)
        unknown = in_doubt or (facts.errored and None in approved)
        facts.false_approval = False in approved or (None if unknown else False)
        unknown = in_doubt or None in rejected
        facts.useful_rejection = False in rejected or (None if unknown else False)

    # An examiner that repeats itself on one answer counts once, by its last word.
    last_words = {
        (review.span.agent_name, review.by_critic, review.draft): (right, review.approved)
        for review, right in judged
        if right is not None
    }
    if outcomes := [each for each in last_words.values() if each[1] is not None]:
        facts.right_accepted = outcomes.count((True, True))
        facts.right_examined = facts.right_accepted + outcomes.count((True, False))
        facts.wrong_rejected = outcomes.count((False, False))
        facts.wrong_examined = facts.wrong_rejected + outcomes.count((False, True))
