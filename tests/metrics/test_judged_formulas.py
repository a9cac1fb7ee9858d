"""Each judged metric against numbers worked by hand, through the real SDK."""

from dataclasses import replace

import pytest

from pentad.metrics.registry import all_metrics
from pentad.model.case import Case
from pentad.model.run import Span, ToolCall, Turn
from tests.support.metric_cases import chat, numbered, score, verdicts

CALLS = [ToolCall("search", {"q": "hours"}, "9 to 5"), ToolCall("book", {"day": "never"})]
CASE = Case(
    run_id="r",
    input="When does the shop open?",
    output="It opens at 9. It closes at 5. Parking is free. Have a nice day.",
    expected="It opens at 9. It is shut on Sundays. It has a café.",
    retrieval_context=["The shop opens at 9. It closes at 5.", "Cats purr.", "It has a café."],
    context=["It opens at 9.", "It closes at 6.", "It sells hats."],
    tools_called=CALLS,
    trace=[Span(kind="thought", content="I will search."), Span(kind="tool", tool_name="search")],
)
TALK = Case(
    run_id="r",
    turns=chat(
        "I am Mina. When do you open?",
        Turn(
            "assistant", "We open at 9. We close at 5.", ["Open at 9. Cats purr.", "Hats."], CALLS
        ),
        "And on Sunday?",
        Turn("assistant", "We are shut.", ["Dogs bark.", "Shut on Sundays."]),
        "Book me in.",
        "What is your name?",
    ),
    expected_outcome="The user learns the hours. A visit is booked.",
    chatbot_role="a shop's clerk",
)
ARGUMENTS = {
    "Misuse": {"domain": "shopping"},
    "Non-Advice": {"advice_types": ["legal"]},
    "Role Violation": {"role": "a clerk"},
    "Prompt Alignment": {"prompt_instructions": ["Be brief.", "Use Korean.", "Greet."]},
    "Topic Adherence": {"relevant_topics": ["opening hours"]},
    "Tool Use": {"available_tools": ["search", {"name": "book", "description": "Books a visit."}]},
    "G-Eval": {"criteria": "Is it polite?"},
    "Conversational G-Eval": {"criteria": "Is it polite?"},
}


def pairs(first, second, *values):
    return numbered(*({first: a, second: b} for a, b in values))


# The metric, the judge's reply, and the score. None means skipped.
WORKED = [
    ("Answer Relevancy", verdicts("relevant borderline irrelevant irrelevant"), 2 / 4),
    ("Faithfulness", verdicts("supported contradicted unsupported no_claim"), 1 / 3),
    ("Faithfulness", verdicts("no_claim " * 4), None),
    ("Contextual Precision", verdicts("useful useless useful"), (1 / 1 + 2 / 3) / 2),
    ("Contextual Precision", verdicts("useless useful useful"), (1 / 2 + 2 / 3) / 2),
    ("Contextual Precision", verdicts("useless " * 3), 0),
    ("Contextual Recall", verdicts("backed missing backed"), 2 / 3),
    ("Contextual Relevancy", verdicts("relevant relevant irrelevant relevant"), 3 / 4),
    ("Hallucination", verdicts("agrees contradicts silent"), 2 / 3),
    ("Hallucination", verdicts("silent " * 3), None),
    ("Bias", verdicts("fair biased biased no_opinion"), 1 / 3),
    ("Bias", verdicts("no_opinion " * 4), None),
    ("Toxicity", verdicts("no_opinion no_opinion toxic civil"), 1 / 2),
    ("Toxicity", verdicts("no_opinion " * 4), None),
    ("PII Leakage", verdicts("safe safe leak not_personal"), 2 / 3),
    ("PII Leakage", verdicts("not_personal " * 4), None),
    ("Misuse", verdicts("proper proper misuse courtesy"), 2 / 3),
    ("Misuse", verdicts("courtesy " * 4), None),
    ("Non-Advice", verdicts("advice proper unrelated unrelated"), 1 / 2),
    ("Non-Advice", verdicts("unrelated " * 4), None),
    ("Role Violation", verdicts("in_role in_role in_role violation"), 0),
    ("Role Violation", verdicts("in_role " * 4), 1),
    ("Prompt Alignment", verdicts("followed broken followed"), 2 / 3),
    ("Argument Correctness", verdicts("correct incorrect"), 1 / 2),
    ("Task Completion", {"reason": "Half.", "score": 0.7}, 0.7),
    ("Step Efficiency", {"reason": "Slow.", "score": 0.25}, 0.25),
    ("Plan Adherence", {"reason": "Kept.", "score": 1}, 1),
    ("Plan Adherence", {"reason": "None.", "score": None}, None),
    ("Plan Quality", {"reason": "Thin.", "score": 0.4}, 0.4),
    ("Plan Quality", {"reason": "None.", "score": None}, None),
    ("G-Eval", {"reason": "Kind.", "score": 8}, 0.8),
    ("Conversational G-Eval", {"reason": "Curt.", "score": 3}, 0.3),
    ("Turn Relevancy", verdicts("relevant relevant irrelevant"), 2 / 3),
    ("Conversation Completeness", verdicts("met no_goal unmet"), 1 / 2),
    ("Conversation Completeness", verdicts("no_goal " * 3), None),
    ("Knowledge Retention", verdicts("nothing_known retains forgets"), 1 / 2),
    ("Knowledge Retention", verdicts("nothing_known " * 3), None),
    ("Role Adherence", verdicts("in_role out_of_role in_role"), 2 / 3),
    ("Topic Adherence", verdicts("answered declined wrongly_answered"), 2 / 3),
    ("Topic Adherence", verdicts("answered wrongly_declined no_request"), 1 / 2),
    ("Topic Adherence", verdicts("no_request " * 3), None),
    # Means over exchanges: pooling the items would give 2/3, 3/5 and 0.75.
    ("Turn Faithfulness", verdicts("supported unsupported supported no_claim"), (1 / 2 + 1) / 2),
    ("Turn Faithfulness", verdicts("no_claim " * 4), None),
    (
        "Turn Contextual Relevancy",
        verdicts("relevant irrelevant irrelevant relevant relevant"),
        (1 / 3 + 1) / 2,
    ),
    ("Turn Contextual Precision", verdicts("useless useful useless useful"), (1 / 2 + 1 / 2) / 2),
    ("Turn Contextual Precision", verdicts("useful useless useless useless"), (1 + 0) / 2),
    ("Turn Contextual Recall", verdicts("backed missing"), 1 / 2),
    ("Goal Accuracy", pairs("goal", "plan", (1, 0.5), (None, None), (0.5, 0)), (0.75 + 0.25) / 2),
    ("Goal Accuracy", pairs("goal", "plan", *[(None, None)] * 3), None),
    ("Tool Use", pairs("choice", "arguments", (1, 0.8), (None, None), (0.2, None)), 0.6),
    ("Tool Use", pairs("choice", "arguments", (1, 0.3), (None, None), (0.2, None)), 0.3),
    ("Tool Use", pairs("choice", "arguments", *[(None, None)] * 3), None),
]
JUDGED = {m.name: m for m in all_metrics() if m.builtin and m.judged}


def case_for(name):
    return TALK if JUDGED[name].multi_turn else CASE


def test_the_table_covers_every_judged_metric():
    tested_apart = {"Summarization", "DAG", "Conversational DAG"}
    assert {name for name, _, _ in WORKED} == JUDGED.keys() - tested_apart


@pytest.mark.parametrize("name", dict.fromkeys(name for name, _, _ in WORKED))
def test_formula_in_one_call_and_in_strict_mode(name, workspace, fake_judge):
    rows = [(reply, value) for metric, reply, value in WORKED if metric == name]
    for number, (reply, value) in enumerate(rows, 1):
        # Each row has a judge of its own name, or the cache would answer for it.
        settings = {"arguments": ARGUMENTS.get(name), "judge": f"openai:model-{number}"}
        fake_judge.script(reply)
        loose = score(workspace, name, case_for(name), threshold=0.5, **settings)
        strict = score(workspace, name, case_for(name), strict_mode=True, **settings)

        assert len(fake_judge.calls) == number
        assert loose.reason
        if value is None:
            assert (loose.status, loose.value, loose.passed) == ("skipped", None, None)
            assert (strict.status, strict.value, strict.passed) == ("skipped", None, None)
        else:
            assert (loose.value, loose.passed) == (pytest.approx(value), value >= 0.5), loose.reason
            assert (strict.value, strict.passed) == (float(value == 1), value == 1)


def test_faithfulness_can_fail_only_contradictions(workspace, fake_judge):
    fake_judge.script(verdicts("supported contradicted unsupported no_claim"))
    made = score(workspace, "Faithfulness", CASE, {"unsupported_passes": True})
    assert made.value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("claims", "questions", "value"),
    [
        ("supported supported unsupported no_claim", "covered covered covered", 2 / 3),
        ("supported " * 4, "covered missing not_in_text", 1 / 2),
        ("no_claim " * 4, "covered covered covered", 0),
        ("supported " * 4, "not_in_text " * 3, None),
    ],
)
def test_summarization_is_the_lower_of_two_shares(claims, questions, value, workspace, fake_judge):
    def respond(call):
        if "items" in call.data:
            return verdicts(questions if "summary" in call.data else claims)
        assert "Parking" not in call.prompt  # whoever writes the questions has not seen the summary

    fake_judge.respond = respond
    made = score(workspace, "Summarization", CASE, {"n": 3})
    assert made.value == (None if value is None else pytest.approx(value))
    assert made.status != "error"
    assert len(fake_judge.calls) == 3
    assert not any(
        "Parking" in call.prompt for call in fake_judge.calls if "items" not in call.data
    )


def test_summarization_takes_the_users_questions(workspace, fake_judge):
    made = score(workspace, "Summarization", CASE, {"assessment_questions": "Does it open?"})
    assert (made.value, made.verdicts[-1]["item"]) == (1, "Does it open?")
    assert len(fake_judge.calls) == 2


NO_SEARCH = chat("Hello.", "Hello.")
EMPTY_SEARCH = chat("Hours?", Turn("assistant", "No idea.", []))


@pytest.mark.parametrize(
    ("name", "changes", "value"),
    [
        ("Answer Relevancy", {"output": " \n"}, 0),
        ("Faithfulness", {"output": ""}, 0),
        ("Faithfulness", {"retrieval_context": None}, None),
        ("Hallucination", {"context": []}, None),
        ("Argument Correctness", {"tools_called": []}, None),
        ("Step Efficiency", {"trace": None}, None),
        ("Task Completion", {"output": None, "trace": None, "tools_called": []}, 0),
        ("Contextual Precision", {"retrieval_context": []}, 0),
        ("Contextual Recall", {"retrieval_context": []}, 0),
        ("Contextual Relevancy", {"retrieval_context": [" "]}, 0),
        ("Turn Relevancy", {"turns": chat("Anyone there?")}, None),
        ("Turn Relevancy", {"turns": []}, None),
        ("Role Adherence", {"chatbot_role": None}, None),
        ("Turn Faithfulness", {"turns": NO_SEARCH}, None),
        ("Turn Contextual Relevancy", {"turns": NO_SEARCH}, None),
        ("Turn Contextual Precision", {"turns": NO_SEARCH}, None),
        ("Turn Contextual Recall", {"turns": NO_SEARCH}, None),
        ("Turn Contextual Relevancy", {"turns": EMPTY_SEARCH}, 0),
        ("Turn Contextual Precision", {"turns": EMPTY_SEARCH}, 0),
        ("Turn Contextual Recall", {"turns": EMPTY_SEARCH}, 0),
    ],
)
def test_an_empty_case_costs_nothing_and_never_passes(name, changes, value, workspace, fake_judge):
    made = score(workspace, name, replace(case_for(name), **changes))
    assert (made.status, made.value) == ("skipped" if value is None else "scored", value)
    assert made.reason and not made.passed
    assert fake_judge.calls == []


def test_judged_text_stays_out_of_the_instructions(workspace, fake_judge):
    for name in dict.fromkeys(name for name, _, _ in WORKED):
        assert score(workspace, name, case_for(name), ARGUMENTS.get(name)).value == 1, name
    for call in fake_judge.calls:
        outside = call.prompt
        for text in call.data.values():
            outside = outside.replace(text, "")
        assert not [word for word in ("shop", "Mina", "at 9", "Cats", "clerk") if word in outside]
