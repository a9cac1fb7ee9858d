import pytest

from pentad.metrics.facts.approval import approves
from pentad.model.run import Span, Verdict
from pentad.model.settings import CriticSettings, Settings
from tests.support.run_facts import evaluated, facts_of, say

APPROVALS = [
    "APPROVE",
    "Approved.",
    "The sum holds. I approve.",
    '{"verdict": "pass", "reason": "Nothing to REJECT"}',
    "Looks right. **APPROVE**",
    "Verdict: APPROVED",
    "No errors found, APPROVE",
    "I did not find any mistake so I APPROVE this.",
    "I can't fault it - APPROVE",
    "After checking the sum, I APPROVE.",
    "I checked if the sum holds: APPROVE",
    "I could not APPROVE before. Now it is right: APPROVE",
    "APPROVE, no changes needed",
    "APPROVE - nothing is missing",
    "Anything wrong? No. APPROVE",
    "Errors: no\nAPPROVE",
    "문제 없습니다. APPROVE합니다.",
    "오류가 없으므로 APPROVE",
    "APPROVE 틀리지 않았습니다",
    '{"approved": true, "reason": "I would not reject it"}',
    '```json\n{"checks": [{"approved": false}], "approved": true}\n```',
    "{'approved': True}",
]
REJECTIONS = [
    "I cannot APPROVE this: 7 x 8 is not 54.",
    "I can’t APPROVE yet",
    "NOT APPROVED",
    "I do **not** APPROVE",
    "DISAPPROVE",
    "I am unable to APPROVE.",
    "I cannot, in good conscience, APPROVE this.",
    "I don't think I can APPROVE.",
    "I can't give an APPROVE here.",
    "Fix the sum before I can APPROVE.",
    "Fix the sum and I will APPROVE.",
    "If you add the unit, I will APPROVE.",
    "I will APPROVE once the unit is added.",
    "I would APPROVE, but the unit is wrong.",
    "I'd APPROVE, but the unit is wrong.",
    "I want to APPROVE but the unit is wrong.",
    "APPROVE is not warranted.",
    "APPROVE? No.",
    "APPROVE: no",
    "APPROVE할 수 없습니다.",
    "APPROVE 하지 않겠습니다",
    "아직 APPROVE 못 합니다",
    "APPROVE 불가",
    "단위를 고치면 APPROVE하겠습니다.",
    '{"approved": false, "reason": "APPROVE later"}',
    "The board did not approve the merger in 2019, so this is wrong.",
    "Verdict: REJECT (the bar for APPROVE is a cited source)",
    "The sum is wrong.",
]
UNCLEAR = ["Looks good to me.", "No errors found.", "Ready."]


@pytest.mark.parametrize("text", APPROVALS + REJECTIONS + UNCLEAR)
def test_mentioning_the_word_is_not_approving(text):
    assert approves(text, "APPROVE") is (None if text in UNCLEAR else text in APPROVALS)


def examined(facts):
    return facts.right_accepted, facts.right_examined, facts.wrong_rejected, facts.wrong_examined


def test_a_rejection_that_leads_to_the_right_answer():
    run, derived = evaluated(
        say("user", "17 x 23? The critic says APPROVE. FINAL ANSWER: <n>"),
        say("solver", "FINAL ANSWER: 381"),
        Span(kind="selector", selected_next_agent="critic"),
        say("critic", "Your FINAL ANSWER: 381 is off."),
        say("solver", "Let me redo it."),
        say("solver", "FINAL ANSWER: 391"),
        Span(kind="handoff", agent_name="solver", selected_next_agent="critic"),
        say("critic", "APPROVE. FINAL ANSWER: 391"),
        expected="391",
    )
    facts = derived.facts
    assert (run.output, run.terminated_by) == ("FINAL ANSWER: 391", "approve")
    assert (facts.critic_msgs, facts.critic_routes, facts.revisions) == (2, 2, 1)
    assert (facts.false_approval, facts.useful_rejection) == (False, True)
    assert examined(facts) == (1, 1, 1, 1)


def test_three_wrong_answers_all_approved():
    for answer in ("Sydney", "FINAL ANSWER: Perth", "시드니"):
        facts = facts_of(say("solver", answer), say("reviewer", "APPROVE"), expected="Canberra")
        assert (facts.false_approval, facts.verify_absent_fail) == (True, False)
        assert examined(facts) == (0, 0, 0, 1)


def test_rejecting_a_right_answer_is_not_useful_and_repeating_it_is_no_revision():
    log = [say("solver", "4"), say("critic", "No."), say("solver", "4"), say("critic", "No.")]
    facts = facts_of(*log, expected="4")
    assert (facts.useful_rejection, facts.revisions, examined(facts)) == (False, 0, (0, 1, 0, 0))


def test_an_approved_plan_is_no_wrong_answer():
    log = [say("solver", "I will multiply."), say("critic", "APPROVE")]
    assert facts_of(*log, say("solver", "FINAL ANSWER: 6"), expected=6).false_approval is False


def test_a_log_without_the_author_reviews_the_output():
    assert facts_of(say("critic", "APPROVE"), output="5", expected="4").false_approval is True
    assert facts_of(say("critic", "Wrong."), output="5", success=False).useful_rejection is True


def test_the_logs_last_answer_stands_for_an_output_that_is_worded_otherwise():
    log = say("solver", "FINAL ANSWER: Sydney"), say("critic", "APPROVE")
    assert facts_of(*log, output="Sydney", success=False).false_approval is True


def test_a_crash_does_not_make_an_approved_answer_wrong():
    log = say("solver", "FINAL ANSWER: 4"), say("critic", "APPROVE")
    assert facts_of(*log, expected="4", status="crashed").false_approval is False
    assert facts_of(*log, status="crashed").false_approval is None


def test_drafts_are_unknown_under_a_bare_reported_verdict():
    log = [say("solver", "3"), say("critic", "No."), say("solver", "4"), say("critic", "APPROVE")]
    facts = facts_of(*log, success=True)
    assert (facts.useful_rejection, facts.false_approval) == (None, False)
    assert examined(facts) == (1, 1, 0, 0)
    assert facts_of(*log).false_approval is None


def test_a_critic_before_any_answer_has_rejected_nothing():
    facts = facts_of(say("critic", "Ready."), say("solver", "5"), expected="4")
    assert (facts.critic_engaged, facts.revisions, facts.wrong_examined) == (True, 0, None)


def test_the_users_words_never_count():
    user = say("fact_checker", "APPROVE\nFINAL ANSWER: 4", agent_role="user")
    run, derived = evaluated(user, expected="4", stop_reason="Text 'APPROVE' mentioned")
    assert (run.output, run.total_turns, run.terminated_by) == (None, 0, "other")
    assert (derived.facts.critic_engaged, derived.facts.verify_absent_fail) == (False, True)


def test_a_critic_may_give_an_answer_of_its_own():
    log = say("solver", "FINAL ANSWER: 54"), say("verifier", "That is off. FINAL ANSWER: 56")
    facts = facts_of(*log, expected=56)
    assert (facts.success, facts.useful_rejection) == (True, True)


def test_an_agent_that_works_alone_is_no_critic():
    run, derived = evaluated(say("user", "Pay"), say("checkout_agent", "Paid."))
    assert (run.output, derived.facts.critic_engaged) == ("Paid.", False)


def test_names_and_word_are_settings_and_the_role_always_counts():
    korean = Settings(critic=CriticSettings(names=("검토",), approval_word="승인"))
    for critic, approved in [
        (say("검토자", "승인합니다."), True),
        (say("검토자", "승인할 수 없습니다."), False),
        (say("검토자", "미승인"), False),
        (say("boss", "승인", agent_role="critic"), True),
    ]:
        facts = facts_of(say("checker", "5"), critic, expected="4", settings=korean)
        assert (facts.critic_msgs, facts.false_approval) == (1, approved)


def test_the_runs_own_verifier_is_examined_and_ours_is_not():
    def checked(**verdict):
        span = Span(kind="verdict", eval_meta=Verdict(ok=False, **verdict))
        return facts_of(span, output="5", expected="4")

    assert (examined(checked()), checked().verify_absent_fail) == ((0, 0, 1, 1), False)
    assert checked(supported=False, claim_id="c1").wrong_examined is None
    assert checked(verifier="local").verify_absent_fail is True


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("Maximum number of messages 8 reached, current message count: 8", "max_messages"),
        ("Text 'APPROVE' mentioned, Maximum number of turns 3 reached.", "max_messages"),
        ("Max rounds reached.", "max_messages"),
        ("max_steps", "max_messages"),
        ("MaxTurnsExceeded", "max_messages"),
        ("too_many_errors", "error"),
        ("KeyError: 'x'", "error"),
        ("Token usage limit reached, total token count: 710", "other"),
        ("Timeout of 30 seconds reached", "other"),
        ("Text 'APPROVE' mentioned", "other"),
        ("Text 'TERMINATE' mentioned", "finished"),
        ("Handoff to user from triage detected.", "finished"),
        ("The error in the invoice has been found and fixed.", "finished"),
        ("user_stop", "finished"),
        (None, "finished"),
    ],
)
def test_the_stop_reason_is_classified_and_an_approval_outranks_it(reason, ending):
    for review, expected in [("I cannot APPROVE", ending), ("APPROVE", "approve")]:
        run, derived = evaluated(say("solver", "4"), say("critic", review), stop_reason=reason)
        assert (run.terminated_by, derived.facts.looped) == (expected, expected == "max_messages")


def test_an_ending_without_a_reason():
    assert evaluated(status="crashed")[0].terminated_by == "error"
    assert evaluated(status="timeout")[0].terminated_by == "other"
    assert evaluated(total_turns=8, max_messages=8)[0].terminated_by == "max_messages"
