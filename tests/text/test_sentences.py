import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.text.sentences import sentence_spans, split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It costs $3.50",
        "환불은 7일 이내에 가능합니다",
        "東京は首都です。|大阪は都市です。",
        "北京是首都。[1]|上海是城市。[2]",
        "Dr. Kim moved to the U.S. in 2001. |She left.",
        "Ana was born in Porto [1]. |She works in Lyon [2].",
        "Ana was born in Porto. [1] |She works in Lyon.[1, 2] |It rains. [doc-3][4]",
        "It opened in 1998.[1], [2] |It closed. [handbook] |Nobody came.",
        'He said "Stop."[1] |Then he left.',
        "It is fast. [1](https://example.org/a.b) |[Python](https://example.org) is not.",
        "It is fast.\n[1]\n|It is small.",
        "Steps:\n|1. Open the lid\n|2. Pour it in. |Wait.\n|- Serve [2]",
        "The bridge over the river was built by\nGustave Eiffel and opened to traffic\nin 1877.",
        "# Results\r\n\r\n|All passed\r\n|SOURCES: a, b",
        "**It works.** |It is free.",
        "서울은 수도이다. [1] |부산은 항구다.[2] |대구는 덥다",
        "서울은 수도입니다.|부산은 항구입니다.",
        "법은 2024. 3. 15. 시행되었다. |이후 개정되었다.",
        '그는 "내일 간다. 기다려라."라고 말했다. |모두 놀랐다.',
        '그는 "내일 간다." 라고 말했다.',
        "It ended in 2024. |12 people stayed.",
    ],
)
def test_splits_at_the_bars(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_blank_text_has_no_sentences():
    assert split_sentences(" \n\t") == []


PIECES = [*".?!。\"'()[]\n\r \t-\ud800☉", "[1]", "Ab", "cd", "간다", "2024", "3", "라고 ", "😀"]


@settings(deadline=None, max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_is_dropped_or_repeated(text):
    kept = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(kept.split()) == "".join(text.split())


def test_one_long_paragraph_splits_like_its_sentences():
    sentences = [f'Dr. Lee (room {n}) said "yes" to Mr. Park. [{n}]' for n in range(1000)]
    assert split_sentences(" ".join(sentences)) == sentences
