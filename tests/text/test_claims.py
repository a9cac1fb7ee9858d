import unicodedata

import pytest

from pentad.text.claims import split_claims
from pentad.text.places import place_words

QUESTION = "When did the bridge open?"


def texts(answer, question=None):
    return [claim.text for claim in split_claims(answer, question)]


def cited(answer, question=None):
    return [(claim.text, claim.cited_ids) for claim in split_claims(answer, question)]


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        ("환불은 7일 이내에 가능합니다", 1),
        ("東京は首都です。大阪は都市です。", 2),
        ("It costs $3.50", 1),
    ],
)
def test_claims_need_no_english_full_stop(answer, count):
    assert len(texts(answer)) == count
    assert "".join(texts(answer)) == answer


@pytest.mark.parametrize(
    "answer", ["Tea is hot.¹ Ice is cold.²", "Tea is hot.<sup>[1]</sup> Ice is cold [2].</p>"]
)
def test_raised_marks_and_closing_tags_are_no_claims(answer):
    claims = [(claim.text, claim.cited_ids) for claim in split_claims(answer, QUESTION)]
    assert claims == [("Tea is hot.", ["1"]), ("Ice is cold.", ["2"])]


def test_repeats_are_dropped_and_counted_and_keep_their_citations():
    first, second = split_claims("Tea is hot [1]. TEA  is hot! [2] Tea is not hot. Tea is hot.")
    assert (first.repeats, first.cited_ids, second.repeats) == (2, ["1", "2"], 0)


def test_claims_that_differ_in_a_sign_are_not_repeats():
    assert len(texts("The low was 5 degrees. The low was -5 degrees.")) == 2


@pytest.mark.parametrize(
    ("answer", "last"),
    [
        ("Ana was born in Porto. She paints.", "Ana paints."),
        ("Ana was born in Porto. She paints. Her work is known.", "Ana's work is known."),
        ("Ana was born in Porto. It is a port.", "Porto is a port."),
        ("In 1932, the bridge opened. It is 90 m long.", "The bridge is 90 m long."),
        ("Dune Road was directed by Jo Park. He lives in Lima.", "Jo Park lives in Lima."),
        ("Refunds are free. They take a week.", "Refunds take a week."),
        ("Refunds are free. It is easy to ask for one.", "It is easy to ask for one."),
        ("There are two halls. They are large.", "They are large."),
        ("김민준은 의사다. 그는 부산에 산다.", "김민준은 부산에 산다."),
        ("아나는 화가다. 그녀의 그림은 유명하다.", "아나의 그림은 유명하다."),
        ("민수는 부산에서 태어났다. 그곳은 항구 도시다.", "부산은 항구 도시다."),
    ],
)
def test_a_leading_pronoun_is_resolved_where_that_is_clear(answer, last):
    assert texts(answer)[-1] == last


@pytest.mark.parametrize("answer", ["1932", "FINAL ANSWER: 1932", "The answer is 1932"])
def test_a_bare_answer_is_checked_with_its_question_or_not_at_all(answer):
    (claim,) = texts(answer, QUESTION)
    assert "bridge" in claim
    assert "1932" in claim
    assert texts(answer) == []


@pytest.mark.parametrize("answer", ["도루강", "7일입니다.", "About 30 days.", "Yes."])
def test_other_bare_answers(answer):
    assert texts(answer) == []
    assert len(texts(answer, QUESTION)) == 1


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("Which river runs through Porto?", "Douro is the river that runs through Porto."),
        ("Who painted the hall?", "Douro painted the hall."),
        ("What is the name of the river?", "The name of the river is Douro."),
        ("Which river did Ana cross?", "Which river did Ana cross? Douro"),
    ],
)
def test_a_bare_answer_becomes_a_statement_where_the_question_allows(question, claim):
    assert texts("Douro", question) == [claim]


def test_a_long_task_lends_only_its_question():
    task = "Read the notes below with care. " * 20 + QUESTION + " Be brief."
    assert texts("1932", task) == texts("1932", QUESTION)


@pytest.mark.parametrize(
    ("ending", "short_answer"),
    [
        ("\nFINAL ANSWER: 1932", "1932"),
        (" **Final answer:** 1932 [1]", "1932"),
        ("\n\n**FINAL ANSWER:**\n\n1932", "1932"),
        (" So it is 1932.", "1932"),
        (" The answer is $\\boxed{1932}$.", "1932"),
        (" 따라서 정답은 1932년입니다.\n최종 답변: 1932년", "1932년"),
        ("\nFINAL ANSWER: yes", "yes"),
    ],
)
def test_a_final_answer_is_a_claim_about_the_question_whatever_the_steps_say(ending, short_answer):
    step, conclusion = split_claims(f"Yes. The bridge opened in 1932 [1].{ending}", QUESTION)
    assert (step.short_answer, conclusion.short_answer) == ("", short_answer)
    assert "bridge" in conclusion.text


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "# The bridge is old",
        "**The bridge is old**",
        "I don't know.",
        "I'm sorry, but I cannot find that.",
        "The provided documents do not mention the bridge.",
        "Which bridge do you mean?",
        "Sure! Hope this helps. Let me know if you need more.",
        "```python\nthe bridge is old\n```",
        "제공된 문서에서 관련 정보를 찾을 수 없습니다.",
        "죄송합니다. 잘 모르겠습니다.",
        "죄송하지만 문서에서 확인되지 않습니다.",
        "해당 질문에 대한 답변은 제공할 수 없습니다.",
        "해당 내용은 문서에 나와 있지 않아 답변드리기 어렵습니다. 인사팀에 문의해 주세요.",
        "문서에 명시되어 있지 않아요. 잘 모르겠네요.",
        "관련 정보가 없으며, 담당 부서에 문의하시기 바랍니다.",
        "정보 없음",
        "다음과 같이 변경할 수 있습니다. 도움이 되셨기를 바랍니다!",
        "That isn't mentioned in the provided documents. Please contact support for more help.",
        "TERMINATE",
        "<think>The bridge is old.</think>",
        "The documents only cover returns [1]. I'd recommend contacting our support team.",
        "If you tell me your team size, I can recommend one. Sorry for the inconvenience!",
        "문의하신 내용을 정리해 드릴게요. 좋은 하루 보내세요!",
        "제공된 문서에는 육아휴직에 관한 내용이 없습니다[1].",
    ],
)
def test_what_asserts_nothing_is_no_claim(answer):
    assert texts(answer, QUESTION) == []


@pytest.mark.parametrize(
    ("answer", "claim"),
    [
        ("I'm sorry, but refunds take a month.", "Refunds take a month."),
        ("I couldn't find the fee, but refunds take a month.", "Refunds take a month."),
        ("Passage 2 states that refunds take a month.", "Refunds take a month."),
        ("According to [1], refunds take a month.", "Refunds take a month."),
        ("Based on the provided documents, **tea** is free.", "Tea is free."),
        ("Thanks to the bridge, the trip is short.", "Thanks to the bridge, the trip is short."),
        ("[1]에 따르면 환불은 한 달 걸린다.", "환불은 한 달 걸린다."),
        ("비회원은 주문을 확인할 수 없습니다.", "비회원은 주문을 확인할 수 없습니다."),
    ],
)
def test_framing_goes_and_the_claim_stays(answer, claim):
    assert texts(answer) == [claim]


@pytest.mark.parametrize(
    "answer",
    [
        "환불은 14일 이내에 가능하며, 궁금한 점은 문의해 주세요.",
        "문서에는 주차가 무료라고 되어 있으며 별도 요금은 없습니다.",
        "관련 정보가 없습니다만 배송비는 3천원입니다.",
        "이 파일에는 개인정보가 없습니다.",
        "1588-1234로 문의해 주세요.",
        "환불은 재무팀에 문의하세요.",
        "다음 단계는 결제입니다.",
        "서버는 응답이 없습니다.",
        "비타민은 피로 회복에 도움이 되었다는 연구 결과가 2020년에 나왔습니다.",
    ],
)
def test_a_fact_that_shares_its_sentence_with_a_courtesy_or_refusal_is_checked(answer):
    assert texts(answer) == [answer]


def test_list_items_and_table_rows_stand_alone():
    answer = (
        "The fare includes [1]:\n- lunch\n- Pets are free [2].\n\n|Hall|Seats|\n|--|--|\n|A|90 [3]|"
    )
    assert cited(answer) == [
        ("The fare includes: lunch", ["1"]),
        ("Pets are free.", ["2"]),
        ("Hall: A, Seats: 90", ["3"]),
    ]


def test_a_pointer_to_a_source_cites_for_the_claim_before_it():
    assert cited("Tea is free. See https://a.org/tea.") == [("Tea is free.", ["https://a.org/tea"])]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        (
            "Ana lives in Porto [1], and she paints boats [2].",
            ["Ana lives in Porto.", "Ana paints boats."],
        ),
        (
            "민수는 대구에서 태어났고[1], 금호강은 대구를 흐른다[2].",
            ["민수는 대구에서 태어났다.", "금호강은 대구를 흐른다."],
        ),
        ("Ana visited Porto [1], and Lisbon [2].", ["Ana visited Porto, and Lisbon."]),
    ],
)
def test_clauses_with_citations_of_their_own_are_separate_hops(answer, claims):
    assert texts(answer) == claims


def test_a_list_of_sources_cites_for_every_claim_without_hiding_a_swap():
    answer = "Tea is hot [1]. Ice is cold [2]. Rye is brown.\nSOURCES: 1, 2, 3"
    assert [ids for _, ids in cited(answer)] == [["1", "3"], ["2", "3"], ["1", "2", "3"]]


@pytest.mark.parametrize(
    ("answer", "ids"),
    [
        ("Tea is hot. Ice is cold [1].\n\nRye is brown.", ["1", "1", ""]),
        ("Tea is hot. Ice is cold [1]. Rye is brown [2]. Hope this helps!", ["1", "1", "2"]),
        ("Tea is hot. Ice is cold [1]. Rye is brown.", ["", "1", ""]),
        ("Tea is hot.\n\nIce is cold. [1]", ["", "1"]),
        ("Tea is hot.\n- Ice is cold\n\n- Rye is brown [2]", ["", "2", "2"]),
        ("- Ice is cold\n- Rye is brown\n\n[2]", ["2", "2"]),
        ("|Hall|Seats|\n|--|--|\n|A|90|\n|B|40|\n(Source: 3)", ["3", "3"]),
        ("|Hall|Seats|\n|--|--|\n|A|90|\n|B|40| [3]", ["3", "3"]),
        ("[1] says that tea is hot. [2] says that ice is cold.", ["1", "2"]),
        ("[1] Tea is hot. [2] Ice is cold.", ["1", "2"]),
        ("[1]에 따르면 차는 뜨겁다. [2]에 따르면 얼음은 차다.", ["1", "2"]),
    ],
)
def test_a_mark_covers_what_it_closes_or_opens(answer, ids):
    assert ["".join(ids) for _, ids in cited(answer)] == ids


def test_an_item_keeps_its_heading_and_a_bare_one_its_parent():
    answer = (
        "## Returns\n- **Window:** 30 days\n- **Not returnable:**\n  - Gift cards\n- Tea is free."
    )
    assert [(claim.lead, claim.text) for claim in split_claims(answer)] == [
        ("Returns", "Window: 30 days"),
        ("Returns", "Not returnable: Gift cards"),
        ("Returns", "Tea is free."),
    ]


def test_each_claim_and_word_has_its_place_whatever_was_taken_out():
    answer = (
        "<think>Hm.</think>\r\n```\ncode\n```\r\n😊 Hello!\n\n1. **Ana** lives in [Porto](https://a.org)"
        " [1], and she paints boats [2].\n\n|Hall|Seats|\n|--|--|\n|A|90|\nSOURCES: 1"
    )
    claims = split_claims(answer)[-3:]
    assert [answer[claim.start : claim.end] for claim in claims] == [
        "**Ana** lives in [Porto](https://a.org) [1]",
        "she paints boats [2].",
        "|A|90|",
    ]
    whole = [place_words(claim, [(0, len(claim.text))], answer) for claim in claims[1:]]
    assert [[answer[a:b] for a, b in words] for words in whole] == [["paints boats"], ["A|90"]]


def test_korean_in_separate_letters_is_still_a_sentence():
    answer = unicodedata.normalize("NFD", "환불은 14일 안에 가능합니다.")
    assert [claim.short_answer for claim in split_claims(answer, question="환불은?")] == [""]
