import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.masking import real_rows
from benchmarks.secret_samples import ORDINARY, SECRETS, samples
from pentad.text.citations import read_citations
from pentad.text.masking import (
    digest,
    mask,
    mask_value,
    masked_json,
    masking_by,
    may_need_masking,
    storable,
)
from pentad.text.masking.masker import Masker
from pentad.text.masking.masks import MASKS, Key
from pentad.text.sentences import split_sentences
from tests.support.masks import hidden

BODY = "a1B2c3D4" * 5
TOKENS = [f"{prefix}{BODY}" for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza")]
TOKENS += [
    f"pentad_{BODY}",
    f"confident_us_{BODY}",
    "AKIA" + "A1B2" * 4,
    f"eyJ{BODY}.{BODY}.{BODY}",
    "4111-1111-1111-1111",
    "900101-1234567",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["{}", "키는{}입니다", "a\n{} b", r"line\n{} b", "(key={})"])
def test_a_token_is_masked_wherever_it_stands(token, around):
    assert hidden(mask(around.format(token))) == around.format("§")


@pytest.mark.parametrize(("text", "secrets"), samples(SECRETS), ids=lambda each: str(each)[:30])
def test_a_secret_goes_and_what_surrounds_it_stays(text, secrets):
    left = text
    for secret in secrets:
        left = left.replace(secret, "§")
    masked = mask(text)
    assert hidden(masked) == left
    assert mask(masked) == masked
    assert json.loads(masked_json([text])) == [masked]


@pytest.mark.parametrize(
    "text", [text for text, _ in samples(ORDINARY)], ids=lambda text: text[:30]
)
def test_ordinary_text_is_left_alone(text):
    assert mask_value(text) == text


def test_a_ticket_is_no_password():
    tickets = ["Boarding pass: AB1234", {"boarding_pass": "AB1234"}]
    assert mask_value(tickets) == tickets
    assert "AB1234" not in mask("admin pass: AB1234") + mask("PARKING_PASS=AB1234")


def test_real_answers_and_sources_are_left_alone(shared):
    suspects = [row for row in real_rows() if may_need_masking(row)]
    assert len(suspects) > 100
    assert [row for row in suspects if mask_value(row) != storable(row)] == []


def test_json_keeps_its_shape():
    value = {"X-Api-Key": "abc", "tokens": 5, 7: (math.nan, 2**70), "deep": [{"note": TOKENS[0]}]}
    assert hidden(json.loads(masked_json(value))) == {
        "X-Api-Key": "§",
        "tokens": 5,
        "7": [None, str(2**70)],
        "deep": [{"note": "§"}],
    }


@pytest.mark.parametrize(
    "value",
    [
        {"password": "abc"},
        {"password": 'a"b\\c 한'},
        {"password": 4821},
        {"card": 4111111111111111},
        {"note": "4111111111111111"},
        {"ssn": "219099999"},
        {"비밀번호": "tiger"},
        {"token": "abcd1234efgh5678ijkl"},
        {"authorization": f"Token {BODY}"},
        {"x-api-key": ["abc"]},
        {"cookie": f"sid={BODY}; lang=ko"},
    ],
)
def test_an_object_and_its_json_text_get_the_same_masks(value):
    masked = json.loads(masked_json(value))
    assert "§" in str(hidden(masked))
    assert json.loads(mask(json.dumps(value))) == masked


def test_an_id_that_only_looks_like_a_card_stays():
    ids = {"span_id": "4111111111111111", "threadId": "4111111111111111"}
    assert (mask_value(ids), mask(ids["span_id"])) == (ids, ids["span_id"])


def test_masks_are_equal_exactly_if_their_values_are():
    values = [f"pin{number}" for number in range(1000, 3000)]
    masks = [mask(f"password: {value}") for value in values]
    assert len(set(masks)) == len(values)
    assert masks[0] == mask("password: pin1000")


def test_masks_differ_in_case_alone_if_their_values_do():
    masks = [mask(f"password: {value}") for value in ("hunter22", "Hunter22", "HUNTER22")]
    assert (len(set(masks)), len({each.lower() for each in masks})) == (3, 1)


def test_a_mask_tells_nothing_of_a_password_to_one_without_the_key():
    def under(key, password):
        with masking_by(Masker(Key(key))):
            return mask(f"password: {password}"), digest(f"password: {password}")

    assert set(under("one", "1234")).isdisjoint(under("other", "1234"))
    assert len(under("one", "1234")[0]) == len(under("one", "1234" * 10)[0])


@pytest.mark.parametrize(
    ("text", "kind", "shape"),
    [
        ("password: hunter22", "password", None),
        (f"sk-proj-{BODY}", "key", "sk-proj-" + "0" * 40),
        ("4111 1111 1111 1111", "card", "0000 0000 0000 0000"),
        ("078-05-1120", "national-id", "000-00-0000"),
    ],
)
def test_a_mask_keeps_the_kind_and_a_public_format(text, kind, shape):
    assert MASKS.search(mask(text)).group("kind", "shape") == (kind, shape)


def test_a_password_that_is_named_once_is_masked_wherever_the_record_repeats_it():
    record = {
        "source": "Wifi password: Guest#2024. Log in with postgres://admin:admin@db.",
        "output": "Type Guest#2024, as admin. Guest#2025 is wrong.",
    }
    masked = mask_value(record)
    assert hidden(masked["output"]) == "Type §, as admin. Guest#2025 is wrong."
    assert MASKS.search(masked["output"])[0] in masked["source"]


def test_emails_and_phones_are_masked_by_a_setting():
    text = "kim.a@example.co.kr, 010-1234-5678, 02-123-4567, (415) 555-2671 or +44 20 7946 0958."
    ordinary = "git@github.com:a/b on 2026-03-14 at 10.0.0.1, logo@2x.png, 1,234,567,890 or +1.5"
    assert mask(text) == text
    for options, left in (
        ({"emails": True}, "§" + text[19:]),
        ({"phones": True}, text[:21] + "§, §, § or §."),
    ):
        with masking_by(Masker(Key("k"), **options)):
            assert hidden(json.loads(masked_json([text, ordinary]))) == [left, ordinary]


@pytest.mark.parametrize("token", TOKENS)
def test_a_mask_is_no_citation_and_ends_no_sentence(token):
    text = mask(f"It is {token} for now [1]. See https://a.example/b?token={BODY}&c=1 too.")
    assert len(split_sentences(text)) == 2
    first, second = (mark.ids for mark in read_citations(text).marks)
    assert (first, hidden(second)) == (("1",), ["https://a.example/b?token=§&c=1"])


PIECES = st.sampled_from(
    [
        *TOKENS[:3],
        *TOKENS[-2:],
        *("password", "token", "비밀번호는", "Cookie", "ssn", "hunter22", "219099999", "://", "@"),
        *("=", ": ", " ", " is ", '"', "'", "\\", "\n", "\t", "\x00", "\ud800", "키"),
    ]
)
TEXTS = st.lists(PIECES | st.text(max_size=2), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=1000)
@given(TEXTS)
def test_masking_is_stable_and_the_quick_path_agrees(text):
    masked = mask(text)
    assert mask(masked) == masked and b"\x00" not in masked.encode()
    assert json.loads(masked_json({"k": [text]})) == mask_value({"k": [text]})


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(TOKENS), TEXTS)
def test_no_token_survives(before, token, after):
    assert token.encode() not in masked_json(f"{before} {token} {after}")
