import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.text.masking import digest, mask, mask_value, masked_json

BODY = "a1B2c3D4" * 5
TOKENS = [f"{prefix}{BODY}" for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza")]
TOKENS += [
    f"pentad_{BODY}",
    f"confident_us_{BODY}",
    "AKIA" + "A1B2" * 4,
    f"eyJ{BODY}.{BODY}.{BODY}",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["{}", "키는{}입니다", "a\n{} b", r"line\n{} b", "(key={})"])
def test_a_token_is_masked_wherever_it_stands(token, around):
    assert mask(around.format(token)) == around.format("[masked]")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"Authorization: Bearer {BODY}", "Authorization: Bearer [masked]"),
        (
            '{"api_key": "open sesame", "max_tokens": 50}',
            '{"api_key": "[masked]", "max_tokens": 50}',
        ),
        (r"{\"apiKey\": \"open sesame\"}", r"{\"apiKey\": \"[masked]\"}"),
        ("{'password': 'hunter'}", "{'password': '[masked]'}"),
        ("DB_PASSWORD=hunter22 next", "DB_PASSWORD=[masked] next"),
        ("postgresql://app:hunter@db/x", "postgresql://app:[masked]@db/x"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- ok", "[masked] ok"),
        ("-----BEGIN PRIVATE KEY-----\nabc, cut off", "[masked]"),
    ],
)
def test_a_secret_is_known_by_what_surrounds_it(text, masked):
    assert mask(text) == masked == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "task-0123456789abcdef0123456789",
        "Your password: required.",
        "The secret: 3 eggs.",
        "max_tokens=4096",
        "Basic understanding/knowledge/skills",
        "http://127.0.0.1:8000/a@b",
        r"C:\users\nina",
        "risk-adjusted-return-on-capital",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_json_keeps_its_shape():
    value = {"X-Api-Key": "abc", "tokens": 5, 7: (math.nan, 2**70), "deep": [{"note": TOKENS[0]}]}
    assert json.loads(masked_json(value)) == {
        "X-Api-Key": "[masked]",
        "tokens": 5,
        "7": [None, str(2**70)],
        "deep": [{"note": "[masked]"}],
    }


def test_a_digest_does_not_depend_on_a_secret():
    assert digest(["a", TOKENS[0]]) == digest(["a", TOKENS[1]]) != digest(["b", TOKENS[0]])


PIECES = st.sampled_from(
    [*TOKENS[:3], "password", "=", ": ", '"', "\\", "\n", "\x00", "\ud800", "키"]
)
TEXTS = st.lists(PIECES | st.text(max_size=4), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS)
def test_masking_is_stable_and_the_quick_path_agrees(text):
    masked = mask(text)
    assert mask(masked) == masked and b"\x00" not in masked.encode()
    assert json.loads(masked_json({"k": [text]})) == mask_value({"k": [text]})


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(TOKENS), TEXTS)
def test_no_token_survives(before, token, after):
    assert token.encode() not in masked_json(f"{before} {token} {after}")
