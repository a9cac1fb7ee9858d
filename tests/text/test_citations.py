import random

import pytest

from pentad.model.run import Source
from pentad.text.citations import distinct_urls, may_cite, read_citations
from pentad.text.claims import split_claims
from pentad.text.source_ids import SourceIds


def known(*ids):
    return SourceIds([Source(id_, "") for id_ in ids])


@pytest.mark.parametrize(
    ("answer", "ids"),
    [
        ("It is long [1].", ["1"]),
        ("It is long[1][2][1].", ["1", "2"]),
        ("It is long [1, 2].", ["1", "2"]),
        ("It is long [1; 4].", ["1", "4"]),
        ("It is long [1-3].", ["1", "2", "3"]),
        ("It is long [1–2, 5].", ["1", "2", "5"]),
        ("It is long [d1-d3].", ["d1", "d2", "d3"]),
        ("It is long [doc-3].", ["doc-3"]),
        ("It is long. [2]", ["2"]),
        ("It is long [^2].", ["2"]),
        ("It is long [[2]].", ["2"]),
        ("It is long.¹ It is wide.¹²", ["1", "12"]),
        ("It is long<sup>[1]</sup> and wide.<sup>2, 3</sup>", ["1", "2", "3"]),
        ("강은 길다.\n\n※ 참고 문서: 문서1, 문서2", ["문서1", "문서2"]),
        ("It is long.\n📚 **Sources:** d1", ["d1"]),
        ("It is long [2, p. 14].", ["2"]),
        ("It is long (Source: d2).", ["d2"]),
        ("강은 길다【1†source】.", ["1"]),
        ("강은 길다[문서 2].", ["문서 2"]),
        ("It is long (Passage 2).", ["Passage 2"]),
        ("It is long (see passages 1 and 3).", ["passage 1", "passage 3"]),
        ("According to Document 2, it is long.", ["Document 2"]),
        ("It is long (as noted [2]).", ["2"]),
        ("It is long.\nSOURCES: d1, d2", ["d1", "d2"]),
        ("It is long.\nSOURCES: d1 d2", ["d1", "d2"]),
        ("It is long.\nSOURCES: [d1, d2]", ["d1", "d2"]),
        ("It is long.\n**Sources:** [1], [2].", ["1", "2"]),
        ("It is long.\nsources: a.pdf; b.pdf", ["a.pdf", "b.pdf"]),
        ("FINAL ANSWER: Douro SOURCES: d1", ["d1"]),
        ("It is long.\n## Sources\n\n- d1\n- d2\nThat is all.", ["d1", "d2"]),
        ("강은 길다.\n출처: 1, 2", ["1", "2"]),
        ("It is long (https://example.org/a_(b)).", ["https://example.org/a_(b)"]),
        ("It is [long](https://example.org/a).", ["https://example.org/a"]),
        ("https://example.org/a에 따르면 길다.", ["https://example.org/a"]),
        ("Long [1].\nReferences:\n[1] Rivers, https://a.org\n[2] https://b.org", ["https://a.org"]),
    ],
)
def test_each_spelling_of_a_citation_is_read(answer, ids):
    assert may_cite(answer)
    assert read_citations(answer).ids == ids


@pytest.mark.parametrize(
    "answer",
    [
        "It opened [2023].",
        "He said [sic] that.",
        "It has two (2) halls (B12), and a passage 2 m wide.",
        "근거: 비가 왔다",
        "<think>Is it [1]?</think>Yes.",
        "The value x[1] is read, then my_list[2].",
        "Use `rows[1]` there.",
        "```\nrows[1]\nSOURCES: d1\n```",
        "It lies in [0, 1].",
        "It covers 10² m², or 100 m<sup>2</sup>.",
        "Set xs = [1, 2] first.",
        "The matrix is [[1, 2], [3, 4]].",
        "FINAL ANSWER: [1, 2, 3]",
        "Pick from [1-500].",
        "- [x] done",
        "It is long.\nSOURCES: none",
        "It is long.\nSOURCES:",
        "Source: JFK\nDestination: SEA",
        "![a map](https://example.org/map.png)",
    ],
)
def test_brackets_and_words_that_cite_nothing(answer):
    assert read_citations(answer).ids == []


@pytest.mark.parametrize(
    ("ids", "answer", "cited"),
    [
        (["handbook"], "Yes [Handbook].", ["handbook"]),
        (["2023"], "Yes it is [2023].", ["2023"]),
        (["doc-3"], "Yes [Doc 3][doc_3][3].", ["doc-3"]),
        (["1", "2"], "Yes [Source 2].", ["2"]),
        (["faq", "terms"], "Yes [2].", ["terms"]),
        (["faq", "a.pdf"], "Yes (see a.pdf) (see below).", ["a.pdf"]),
        (["d1", "d2"], "Yes [Document 1] (d2) (d9) (B12) (2).", ["d1", "d2", "d9"]),
        (["d1", "d2"], "맞다[문서 2].\n근거: d1", ["d2", "d1"]),
        (["faq", "a.pdf"], "Yes【4:0†a.pdf】.", ["a.pdf"]),
        (["faq", "a.pdf"], "Yes【4:0†source】【4:1†b.pdf】.", ["faq", "b.pdf"]),
        (["doc-3", "doc-4"], "Yes [doc-1][1].", ["doc-1", "1"]),
        (["1.2", "12"], "Yes [1.2].", ["1.2"]),
        (["4410"], "Yes [7731].", ["7731"]),
        (
            ["https://www.a.org/x/"],
            "Yes http://a.org/x?utm_source=z#top.",
            ["https://www.a.org/x/"],
        ),
    ],
)
def test_the_sources_at_hand_settle_what_is_meant(ids, answer, cited):
    assert read_citations(answer, known(*ids)).ids == cited


def test_one_page_spelt_twice_is_one_url():
    assert len(distinct_urls("https://a.org/x, http://www.A.org/x/. And https://a.org/y")) == 2


def spell(numbers, rng):
    if len(numbers) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return f"[{numbers[0]}{rng.choice('-–~')}{numbers[-1]}]"
    joint = rng.choice(["][", "] [", "], [", ", ", ",", "; "])
    return f"[{joint.join(map(str, numbers))}]"


@pytest.mark.parametrize("seed", range(5))
def test_any_spelling_and_placing_gives_each_claim_its_own_citations(seed):
    rng = random.Random(seed)
    for _ in range(60):
        wanted, answer = [], ""
        for place in range(rng.randint(1, 6)):
            text = rng.choice([f"The gate {place} opens at noon", f"{place}번 문은 정오에 열린다"])
            numbers = sorted(rng.sample(range(1, 9), rng.randint(0, 3)))
            marks = rng.choice(["", " "]) + spell(numbers, rng) if numbers else ""
            gaps = [" ", "\n"] if numbers else ["\n\n"]  # or the next mark would cover it
            answer += rng.choice([f"{text}{marks}.", f"{text}.{marks}"]) + rng.choice(gaps)
            wanted.append((f"{text}.", list(map(str, numbers))))
        assert [(c.text, c.cited_ids) for c in split_claims(answer)] == wanted, answer


@pytest.mark.parametrize("seed", range(5))
def test_no_text_breaks_the_parser_or_slips_past_the_quick_test(seed):
    rng = random.Random(seed)
    pieces = [
        *"[]()【】,.-:|?`*#^ \n\r\x00\ud800\ue000²٣",
        "1",
        "d2",
        "0",
        "It ",
        "그는 ",
        "고",
        "; ",
    ]
    pieces += ["SOURCES:", "Sources\n", "FINAL ANSWER:", "https://", "a.org", "```", "---", "is "]
    pieces += ["[1]", "[\ue0001]", "Ana ", ", and ", "- "]
    for _ in range(400):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 30)))
        citations = read_citations(text, rng.choice([None, known("d2", "a")]))
        assert may_cite(text) or not citations.ids
        assert all(0 <= mark.start < mark.end <= len(citations.body) for mark in citations.marks)
        for claim in split_claims(text, "Which?", citations):
            assert set(claim.cited_ids) <= set(citations.ids)
            assert "\ue000" not in claim.text, repr(text)
            assert 0 <= claim.start <= claim.end <= len(text) == len(citations.body)
