import json
from datetime import UTC, datetime

import pytest

from pentad.model.facts import ToolUse
from pentad.model.run import Source, Span, ToolCall
from pentad.model.settings import SearchSettings, Settings
from tests.support.run_facts import call, evaluated, facts_of

BLOCKED = "Our systems have detected unusual traffic from your computer network."
NOT_RESULTS = [
    *("", " [] ", "None", "Error: timeout", "No results found.", "검색 결과가 없습니다."),
    "No good DuckDuckGo Search Result was found",
    '{"query": "kettle", "results": []}',
    '{"hits": {"total": 0, "hits": []}}',
    '{"error": "quota"}',
    "{'results': []}",
    "보안 정책에 의해 접속이 차단되었습니다.",
    BLOCKED,
    json.dumps([{"url": "https://example.com/sorry", "content": BLOCKED}]),
    "403 Forbidden",
    "HTTP 429: Too Many Requests",
    "Access Denied\nReference #18.2",
    "Access denied. This is a restricted page.",
    "CAPTCHA",
    "Please complete the CAPTCHA to continue.",
    "Please verify you are a human",
    f"<html><title>Just a moment...</title><script>{'x=1;' * 2000}</script><p>Wait</p></html>",
    "비정상적인 트래픽이 감지되었습니다. 잠시 후 다시 시도해 주세요.",
    "자동입력 방지 문자를 입력해 주세요.",
    "접근이 차단되었습니다.",
]
RESULTS = [
    "Kettle: 24 EUR",
    "0",
    "CAPTCHA was invented at Carnegie Mellon in 2000.",
    "A CAPTCHA is a test that asks you to verify you are human.",
    "403 Forbidden means that the server refuses the request.",
    "Forbidden City, a palace in Beijing",
    "Unauthorized: a 2010 film about a band",
    "캡차(CAPTCHA)란 사람과 프로그램을 구별하는 기술이다.",
    "폭설로 한라산 접근이 제한되었습니다.",
    "No results were published until 1998, when the trial ended.",
    f"{BLOCKED} " + "This article goes through what causes the notice. " * 40,
    json.dumps([{"content": BLOCKED}, {"content": "Kettle: 24 EUR"}]),
    '[{"flight": "HAT069", "price": 120}]',
    '{"results": [], "answer": "24 EUR"}',
]


@pytest.mark.parametrize("result", NOT_RESULTS + RESULTS, ids=lambda text: text[:40])
def test_only_real_results_ground_a_run(result):
    facts = facts_of(call("web_search", result))
    is_real = result in RESULTS
    assert (facts.n_search, facts.n_search_ok, facts.grounded) == (1, is_real, is_real)


def test_which_calls_are_searches():
    found = Span(kind="retriever", documents=[Source("d1", "Kettle")])
    spans = found, Span(kind="retriever", documents=[]), call("Retrieve", "x"), call("검색", "x")
    facts = facts_of(*spans)
    assert (facts.n_search, facts.n_search_ok) == (4, 3)
    korean = Settings(search=SearchSettings(tools=("검색",)))
    assert facts_of(*spans[2:], settings=korean).n_search == 1
    assert facts_of(tools_called=[ToolCall("search", output=["x"])]).grounded is True


def test_grounded_needs_a_real_search_and_is_unknown_without_its_result():
    assert facts_of(output="x").grounded is False
    assert facts_of(call("search", "x"), simulated=True).grounded is False
    assert facts_of(call("search", None)).grounded is False  # a log's call that got no answer
    assert facts_of(call("search", None, span_id="traced")).grounded is None


def test_failed_and_empty_calls_are_counted_apart():
    _, derived = evaluated(
        call("find", "ok", latency_ms=10),
        call("find", "", tool_error="'A-71'", latency_ms=30),
        call("find", "Error: no such order"),
        call("find", "[]"),
        call("find", None),
    )
    assert derived.tools == [ToolUse("find", 5, failed=2, empty=1, latency_ms=40, timed_calls=2)]


@pytest.mark.parametrize(
    ("fact", "output", "used"),
    [
        ("1,200", "x1 + x2 <= 1200", True),
        ("capacity 1200 units", "용량은 1,200.0개이다", True),
        ("12000", "가격은 1만 2천 원", True),
        ("350,000,000", "예산은 3억 5천만 원", True),
        ("1,200,000", "about 1.2 million", True),
        ("20", "from 10-20 units", True),
        ("20", "sizes (10,20,30)", True),
        ("3", "maximize 3x + 5y", True),
        ("부산", "공장은 부산에 있다", True),
        ("New York", "in NEW  york.", True),
        ("A-17", "order a-17", True),
        ("A-17", "order B-17", False),
        ("120", "1200 or 1,120 or 0.120", False),
        ("-5", "it is 5", False),
        ("3", "See x3 [3] at https://example.com/3", False),
        ("from 10 to 20", "at least 10", False),
        ("art", "start", False),
    ],
)
def test_facts_match_by_value(fact, output, used):
    facts = facts_of(output=output, facts=[fact, "never said"])
    assert (facts.n_facts, facts.n_grounded, facts.ground_ratio) == (2, used, used / 2)


@pytest.mark.parametrize(
    ("output", "recency"),
    [
        ("As of March 2025", 1),
        ("From 2019 to 2030.", 1),
        ("2024년 3월 기준", 0.75),
        ("2024.3.15 기준", 0.75),
        ("2024.03 기준", 0.75),
        ("on 2023-05-01", 0.5),
        ("in FY2022", 0.25),
        ("in 1999", 0),
        ("It costs $2025, or 2025원; 2048 tokens; id 120250; 0.2025", 0),
        ("no date", 0),
    ],
)
def test_recency_is_held_against_the_runs_own_year(output, recency):
    assert facts_of(output=output, started_at=datetime(2025, 6, 1, tzinfo=UTC)).recency == recency
    assert facts_of(output=output).recency is None
