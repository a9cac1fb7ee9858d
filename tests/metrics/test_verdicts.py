"""The verdict-per-item shape: counts, sizes, languages, and the local model."""

import asyncio
import json

import pytest

from pentad.metrics.registry import find_metric, run_metric
from pentad.model.case import Case
from pentad.model.run import Turn
from pentad.model.score import Failed, Skipped
from tests.support.metric_cases import chat, score, verdicts
from tests.support.verifier import real_verifier

SHOP = ["The shop opens at 9."]


def answer(text, context=SHOP):
    return Case(run_id="r", input="Tell me about the shop.", output=text, retrieval_context=context)


def test_an_answer_that_the_context_is_silent_on_is_unsupported(workspace, fake_judge):
    fake_judge.script(verdicts("unsupported"))
    made = score(workspace, "Faithfulness", answer("It has free parking."))
    assert (made.value, made.reason) == (0, "Claims: 1 unsupported. Why 1.")
    assert made.verdicts == [
        {"item": "It has free parking.", "reason": "Why 1.", "verdict": "unsupported"}
    ]


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        ({"verdicts": []}, "0 verdicts for 2 items"),
        (verdicts("supported"), "1 verdicts for 2 items"),
        (verdicts("supported " * 3), "3 verdicts for 2 items"),
        (verdicts("supported maybe"), "2.verdict"),
    ],
)
def test_a_judge_cannot_leave_out_or_add_an_item(reply, says, workspace, fake_judge):
    fake_judge.respond = lambda call: reply
    made = score(workspace, "Faithfulness", answer("It opens at 9. It has free parking."))
    assert (made.status, made.value) == ("error", None)
    assert says in made.reason
    assert json.loads(made.raw) == reply


def test_verdicts_go_by_number_whatever_their_order_and_case(workspace, fake_judge):
    fake_judge.script({"2": {"verdict": " Contradicted"}, "1": {"verdict": "SUPPORTED"}})
    made = score(workspace, "Faithfulness", answer("It opens at 9. It opens at 10."))
    assert [row["verdict"] for row in made.verdicts] == ["supported", "contradicted"]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("환불은 7일 이내에 가능합니다", ["환불은 7일 이내에 가능합니다"]),
        ("東京は首都です。大阪は都市です。", ["東京は首都です。", "大阪は都市です。"]),
        ("It costs $3.50", ["It costs $3.50"]),
        ("Did you know that parking is free?", ["Did you know that parking is free?"]),
    ],
)
def test_every_sentence_reaches_the_judge_readably(text, items, workspace, fake_judge):
    assert score(workspace, "Faithfulness", answer(text)).value == 1
    [call] = fake_judge.calls
    assert list(json.loads(call.data["items"]).values()) == items
    assert items[0] in call.prompt and "language of the judged text" in call.prompt


def test_without_reasons_none_is_asked_for(workspace, fake_judge):
    made = score(workspace, "Answer Relevancy", answer("It opens at 9."), include_reason=False)
    assert (made.value, made.reason) == (1, None)
    assert "reason" not in fake_judge.calls[0].raw.decode()


def test_anthropic_takes_the_same_reply_types(workspace, fake_judge):
    case = Case(run_id="r", input="Hi?", output="Hi. Bye.", turns=chat("Hi?", "Hi."))
    for name in ("Answer Relevancy", "Task Completion", "Goal Accuracy"):
        assert score(workspace, name, case, judge="anthropic:claude-haiku-4-5").value == 1


def test_a_long_answer_is_judged_in_parts_and_in_order(workspace, fake_judge):
    def respond(call):
        items = json.loads(call.data["items"]).values()
        return verdicts(" ".join("irrelevant" if "0 is" in item else "relevant" for item in items))

    fake_judge.respond = respond
    sentences = [f"Shelf {number} is full." for number in range(100)]
    made = score(workspace, "Answer Relevancy", answer(" ".join(sentences)))
    assert (made.value, len(fake_judge.calls)) == (0.9, 3)
    assert [row["item"] for row in made.verdicts] == sentences


def test_too_many_items_are_refused_before_any_call(workspace, fake_judge):
    made = score(workspace, "Answer Relevancy", answer("It is open.\n" * 2001))
    assert (made.status, fake_judge.calls) == ("error", [])
    assert "limit is 2,000" in made.reason


def test_four_rag_metrics_take_four_short_calls(workspace, fake_judge):
    def prose(subject, count):
        return " ".join(
            f"The {subject} sentence {n} says a plain and usual thing." for n in range(count)
        )

    case = Case(
        run_id="r",
        input="What does the refund policy say about goods that arrive damaged?",
        output=prose("answer", 6),
        expected=prose("right", 4),
        retrieval_context=[prose(f"page {n}", 6) for n in range(3)],
    )
    assert len("".join([case.input, case.output, case.expected, *case.retrieval_context])) >= 1500
    for name in ("Answer Relevancy", "Faithfulness", "Contextual Precision", "Contextual Recall"):
        assert score(workspace, name, case).reason
    stats = fake_judge.stats
    print(stats)
    assert stats["calls"] == 4
    assert stats["prompt_chars"] + stats["schema_chars"] < 9000


@pytest.mark.parametrize(
    "name",
    [
        "Turn Relevancy",
        "Knowledge Retention",
        "Conversation Completeness",
        "Turn Faithfulness",
        "Turn Contextual Precision",
        "Goal Accuracy",
    ],
)
def test_prompts_grow_in_step_with_a_conversation(name, workspace, fake_judge):
    def characters(exchanges):
        turns = []
        for n in range(exchanges):
            said = f"Order {n} of {exchanges} left the depot on Monday morning."
            turns += [Turn("user", f"Where is order {n}?"), Turn("assistant", said, [said])]
        fake_judge.calls.clear()
        made = score(workspace, name, Case(run_id="r", turns=turns, expected_outcome="Found."))
        assert [row["exchange"] for row in made.verdicts] == list(range(1, exchanges + 1))
        # A prompt that happens to have a round number of tokens is sent again, in case it was cut.
        return sum({str(call.data): len(call.prompt) for call in fake_judge.calls}.values())

    assert characters(240) < 3.5 * characters(80)


def test_each_stretch_of_a_conversation_comes_with_what_led_up_to_it(workspace, fake_judge):
    turns = chat(*(f"Message {number}." for number in range(100)))
    score(workspace, "Turn Relevancy", Case(run_id="r", turns=turns), {"window_size": 3})
    shown = [[e["exchange"] for e in json.loads(c.data["conversation"])] for c in fake_judge.calls]
    assert sorted(shown) == [list(range(1, 41)), list(range(39, 51))]


@pytest.fixture(scope="module")
def locally():
    verifier = real_verifier("en")
    return lambda name, case, **arguments: asyncio.run(
        run_metric(find_metric(name), case, verifier=verifier, arguments=arguments)
    )


def test_the_local_model_stands_in_for_a_judge(locally):
    said = "The shop opens at 9. The shop has free parking for 200 cars."
    made = locally("Faithfulness", answer(said))
    assert made.value == 0.5
    assert made.verdicts[0]["evidence"] == SHOP and "free parking" in made.reason
    assert locally("Hallucination", Case(output=said, context=SHOP)).value == 0.5

    turns = chat("When?", Turn("assistant", said, SHOP), "Sure?", "The shop opens at 9.")
    assert locally("Turn Faithfulness", Case(turns=turns)).value == (1 / 2 + 1) / 2
    assert locally("Faithfulness", answer(said, [])).value == 0
    assert isinstance(locally("Faithfulness", answer("Sorry, I don't know.")), Skipped)


def test_a_rejection_of_unknown_kind_is_not_passed_as_merely_unsupported(locally):
    made = locally("Faithfulness", answer("The shop opens at 11."), unsupported_passes=True)
    assert isinstance(made, Failed) or made.value == 0
