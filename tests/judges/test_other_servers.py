"""Servers that take OpenAI's or Anthropic's requests, and answer in ways of their own."""

import json

import pytest

from pentad.judges import throttle
from pentad.model.case import Case
from pentad.model.errors import InputError
from pentad.model.run import Span
from pentad.model.settings import Price
from tests.support.fake_judge import Answer, FakeJudge
from tests.support.judging import configured, numbered_cases, scores_of

SENTENCE = "The parcel left the warehouse on Monday and reached the customer two days later. "


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(throttle, "FIRST_BACKOFF_SECONDS", 0.001)


def sent(body, status=200):
    return Answer(body=json.dumps(body).encode(), status=status)


def rated(**usage):
    choice = {"message": {"content": '{"score": 1}'}, "finish_reason": "stop"}
    return sent({"choices": [choice], "usage": usage})


def named(workspace, **judge):
    return configured(workspace, judge="mine", named={"mine": judge})


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 50, "total_tokens": 1300},
        {"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 950}},
        {"completion_tokens": 1000, "completion_tokens_details": {"reasoning_tokens": 950}},
    ],
    ids=["Gemini", "xAI", "OpenAI"],
)
def test_thinking_is_paid_for_once(workspace, fake_judge, usage):
    fake_judge.script(rated(prompt_tokens=300, **usage))
    priced = configured(workspace, prices={"gpt-4o-mini": Price(input=1, output=10)})
    [score] = scores_of(priced, numbered_cases(1))
    assert (score.output_tokens, score.cost_usd) == (1000, pytest.approx(0.0103))


def test_usage_of_nothing_is_an_unknown_cost(workspace, fake_judge):
    fake_judge.script(rated(prompt_tokens=0, completion_tokens=0, total_tokens=0))
    [score] = scores_of(workspace, numbered_cases(1))
    assert (score.value, score.cost_usd) == (1, None)


@pytest.mark.parametrize(
    ("sentences", "context", "status"),
    [(1650, 4096, "error"), (1650, 3333, "error"), (220, 4095, "error"), (150, 4096, "scored")],
)
def test_a_verdict_on_a_cut_prompt_is_an_error(workspace, fake_judge, sentences, context, status):
    fake_judge.respond = lambda call: rated(prompt_tokens=min(len(call.prompt) // 4, context))
    for _ in range(2):  # nor is it cached
        [score] = scores_of(workspace, [Case(input="Sum up.", output=SENTENCE * sentences)])
        assert score.status == status
    assert status == "scored" or f"only {context:,} tokens" in score.reason


def test_a_whole_prompt_of_a_round_size_counts(workspace, fake_judge):
    fake_judge.script(rated(prompt_tokens=4096), rated(prompt_tokens=4148))
    [score] = scores_of(workspace, [Case(input="Sum up.", output=SENTENCE * 200)])
    assert (score.value, len(fake_judge.calls)) == (1, 2)


def test_the_limit_on_a_reply_goes_by_the_name_that_the_server_heeds(workspace, fake_judge):
    fake_judge.script(Answer("Use 'max_completion_tokens', not 'max_tokens'.", status=400))
    scores_of(named(workspace, model="openai:m", max_output_tokens=70), numbered_cases(1))
    limits = [{k: v for k, v in c.body.items() if k.startswith("max_")} for c in fake_judge.calls]
    assert limits == [{"max_tokens": 70}, {"max_completion_tokens": 70}]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("key", [None, "MY_KEY"])
def test_the_providers_headers_reach_no_other_address(
    workspace, fake_judge, monkeypatch, provider, key
):
    custom = "authorization: Bearer theirs-1\nX-API-KEY: theirs-2\nX-Gateway: theirs-3"
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", custom)
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "theirs-4")
    monkeypatch.setenv("MY_KEY", "my-own-key")
    monkeypatch.setenv("MY_HEADERS", "X-Team: mine")
    judge = {"model": f"{provider}:m", "api_key_env": key, "headers_env": "MY_HEADERS"}
    with FakeJudge() as other:
        [score] = scores_of(named(workspace, base_url=other.url, **judge), numbered_cases(1))
    headers = other.calls[0].headers
    assert score.value == 1 and headers["x-team"] == "mine"
    assert "theirs" not in str(headers) and "test-key" not in str(headers)
    assert ("my-own-key" in str(headers)) == bool(key)

    scores_of(named(workspace, **judge), numbered_cases(1))
    headers = fake_judge.calls[0].headers
    assert headers["x-gateway"] == "theirs-3" and ("my-own-key" in str(headers)) == bool(key)


def test_headers_that_cannot_be_sent_are_refused_at_once(workspace, fake_judge):
    with pytest.raises(InputError, match="UNSET set to"):
        scores_of(named(workspace, model="openai:m", headers_env="UNSET"), numbered_cases(1))


def test_a_wait_in_the_body_is_kept(workspace, fake_judge):
    error = {"code": 429, "message": "Quota exceeded.", "details": [{"retryDelay": "0.6s"}]}
    fake_judge.script(sent([{"error": error}], 429))
    [score] = scores_of(workspace, numbered_cases(1))
    assert score.value == 1 and fake_judge.calls[1].at - fake_judge.calls[0].at >= 0.6


def test_an_error_with_status_200_is_tried_again(workspace, fake_judge):
    error = {"code": 502, "message": "The provider is down."}
    broken_off = {"message": {"content": '{"score": 0}'}, "finish_reason": "error", "error": error}
    fake_judge.script(sent({"error": error}), sent({"choices": [broken_off]}))
    [score] = scores_of(workspace, numbered_cases(1))
    assert (score.value, len(fake_judge.calls)) == (1, 3)


@pytest.mark.parametrize(
    ("judge", "answer", "advice"),
    [
        ("anthropic:m", Answer("Your credit balance is too low.", status=400), "credit"),
        ("openai:m", sent([{"error": {"message": "API key not valid."}}], 400), "its key"),
        ("openai:m", sent({"error": {"code": 402, "message": "Add funds."}}), "credit"),
    ],
)
def test_a_hopeless_run_is_not_sent_call_by_call(workspace, fake_judge, judge, answer, advice):
    fake_judge.respond = lambda call: answer
    scores = scores_of(configured(workspace, judge=judge, concurrency=2), numbered_cases(20))
    assert len(fake_judge.calls) <= 2
    assert all(score.status == "error" and advice in score.reason for score in scores)


def test_an_address_keeps_its_query(workspace, fake_judge):
    address = f"{fake_judge.url}/openai/deployments/dep?api-version=2024-10-21"
    azure = named(workspace, model="openai:m", base_url=address, api_key_env="OPENAI_API_KEY")
    scores_of(azure, numbered_cases(1))
    [call] = fake_judge.calls
    assert call.path == "/openai/deployments/dep/chat/completions?api-version=2024-10-21"
    assert call.headers["api-key"] == "test-key"


def test_an_effort_leaves_the_schema_in_place(workspace, fake_judge):
    fake_judge.script(Answer("No output format here.", status=400))
    options = {"output_config": {"effort": "low"}}
    [score] = scores_of(named(workspace, model="anthropic:m", options=options), numbered_cases(1))
    configs = [sorted(call.body["output_config"]) for call in fake_judge.calls]
    assert score.value == 1 and configs == [["effort", "format"], ["effort"]]


def test_the_judge_sees_how_a_long_result_ends(workspace, fake_judge):
    refund = Span(kind="tool", tool_name="refund", tool_result=SENTENCE * 100 + "REFUND FAILED")
    scores_of(workspace, [Case(input="Refund me.", output="Done.", trace=[refund])])
    assert "REFUND FAILED" in fake_judge.prompts[0]
