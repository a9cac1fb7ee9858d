import copy
import itertools
from datetime import UTC, datetime, timedelta

import pytest

from pentad.metrics.facts.completion import complete
from pentad.model.facts import AgentUse
from pentad.model.prices import cost_of
from pentad.model.run import Span, Turn, Verdict
from pentad.model.settings import Price, Settings
from tests.support.files import runs_in
from tests.support.run_facts import call, evaluated, say

PRICED = Settings(prices={"mine": Price(input=3, output=15, cached=0.3)})
START = datetime(2025, 6, 1, tzinfo=UTC)


def step(span_id, parent_id=None, kind="llm", used=(80, 20), model="mine", **more):
    more["input_tokens"], more["output_tokens"] = used or (None, None)
    return Span(kind=kind, span_id=span_id, parent_id=parent_id, model_name=model, **more)


TREES = {
    "agent parent": ([step("p", kind="agent"), step("c", "p")], 1),
    "model parent": ([step("p"), step("c", "p")], 1),
    "through a plain span": ([step("p"), step("m", "p", "other", None), step("c", "m")], 1),
    "sum of two": ([step("p", used=(160, 40)), step("a", "p"), step("b", "p")], 2),
    "last of two": ([step("p"), step("a", "p"), step("b", "p")], 2),
    "a call inside a call": (
        [step("p", used=(160, 40)), step("t", "p", "tool", None), step("c", "t")],
        3,
    ),
    "only the wrapper tells": ([step("p", kind="agent"), step("c", "p", used=None)], 1),
    "only the wrapper knows the model": ([step("p"), step("c", "p", model=None)], 1),
    "missing parent": ([step("a", "gone"), step("b", "gone")], 2),
    "own parent": ([step("a", "a"), step("b")], 2),
    "cycle": ([step("a", "b", "agent"), step("b", "a"), step("c")], 2),
}


@pytest.mark.parametrize(("spans", "calls"), TREES.values(), ids=TREES)
def test_each_call_counts_once_in_any_order(spans, calls):
    for order in itertools.permutations(spans):
        run, derived = evaluated(*copy.deepcopy(order), settings=PRICED)
        assert (run.input_tokens, run.total_tokens) == (80 * calls, 100 * calls)
        assert run.cost_usd == pytest.approx(0.00054 * calls)
        assert sum(agent.total_tokens or 0 for agent in derived.agents) == 100 * calls


def test_a_deep_chain_of_repeats():
    spans = [step(str(depth), str(depth - 1)) for depth in range(3000)]
    assert evaluated(*spans)[0].total_tokens == 100


def test_a_reported_cost_counts_once():
    assert evaluated(step("p", cost_usd=0.5), step("c", "p", cost_usd=0.5))[0].cost_usd == 0.5
    assert evaluated(step("p", cost_usd=0.5), step("c", "p"))[0].cost_usd == 0.5
    alone = [step("p", None, "agent", None, cost_usd=0.5), step("c", "p", used=None, cost_usd=0.5)]
    assert evaluated(*alone)[0].cost_usd == 0.5
    both = [step("p", None, "agent", (160, 40), cost_usd=0.5), step("a", "p"), step("b", "p")]
    assert evaluated(*both)[0].cost_usd == 0.5


def test_cached_tokens_have_their_own_price():
    assert cost_of("mine", 10_000, 100, 9_000, PRICED) == pytest.approx(0.0072)
    assert cost_of("local/Mine", 10_000, 100, None, PRICED) == pytest.approx(0.0315)
    listed = cost_of("claude-3-7-sonnet-20250219", 10_000, 100, 9_000, Settings(), START)
    assert listed == pytest.approx(0.0072)


@pytest.mark.parametrize(
    "model", ["gpt-4o", "gpt-4.1-mini", "claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat"]
)
@pytest.mark.parametrize("input_tokens", [1000, 300_000])
def test_prices_equal_the_tables_own_arithmetic(model, input_tokens):
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=70, cache_read_tokens=400)
    expected = float(calc_price(usage, model, genai_request_timestamp=START).total_price)
    assert cost_of(model, input_tokens, 70, 400, Settings(), START) == pytest.approx(expected)


def test_a_providers_prefix_is_understood_and_a_strange_model_is_unknown():
    names = [
        "openai/gpt-4o",
        "openai:gpt-4o",
        "mockllm/model",
        "ft:gpt-4.1:acme::x",
        "my-llm",
        None,
    ]
    assert [cost_of(name, 10**6, 0, 0, Settings()) for name in names] == [2.5, 2.5, *[None] * 4]


def test_a_partly_unknown_cost_is_unknown():
    spans = step("a", agent_name="a"), step("b", agent_name="b", model="my-llm")
    run, derived = evaluated(*spans, settings=PRICED)
    assert (run.total_tokens, run.cost_usd) == (200, None)
    assert [agent.cost_usd for agent in derived.agents] == [pytest.approx(0.00054), None]

    run, _ = evaluated(step("a"), step("b", used=None), settings=PRICED)
    assert (run.total_tokens, run.cost_usd, run.marks) == (100, None, ["tokens_lower_bound"])

    run, _ = evaluated(step("a"), step("b", used=None, tokens=50), settings=PRICED)
    assert (run.total_tokens, run.input_tokens, run.cost_usd) == (150, None, None)


def test_overhead_is_a_row_of_its_own_and_the_user_is_none():
    run, derived = evaluated(
        say("user", "Hi", input_tokens=900, output_tokens=9),
        call("phone", "ok", agent_role="user"),
        Span(kind="selector", input_tokens=20, output_tokens=5),
        say("solver", None, input_tokens=30, output_tokens=5),
        call("add", "3", agent_name="solver"),
        say("solver", "3", input_tokens=35, output_tokens=5),
        Span(kind="verdict", tokens=70, eval_meta=Verdict(ok=True)),
    )
    assert (run.total_tokens, run.overhead_tokens, run.total_turns) == (100, 25, 2)
    assert derived.agents == [AgentUse("solver", 2, 75, None, 1), AgentUse("(overhead)", 0, 25)]
    assert [tool.tool_name for tool in derived.tools] == ["add"]


def test_unknown_is_none():
    run, _ = evaluated(output="x")
    unknown = (run.total_tokens, run.overhead_tokens, run.cost_usd, run.total_turns, run.latency_ms)
    assert unknown == (None,) * 5
    assert evaluated(step("a"), marks=["tokens_lower_bound"])[0].overhead_tokens is None


def test_what_the_run_states_is_kept_and_completing_twice_changes_nothing():
    stated = {"input_tokens": 1000, "output_tokens": 100, "model_name": "mine"}
    run, _ = evaluated(step("a"), **stated, expected="x", settings=PRICED)
    assert (run.total_tokens, run.cost_usd) == (1100, pytest.approx(0.0045))
    before = copy.deepcopy(run)
    complete(run, PRICED)
    assert run == before


def test_latency_runs_from_the_first_start_to_the_last_end():
    late = step("b", started_at=START + timedelta(seconds=1), latency_ms=500)
    run, _ = evaluated(late, step("a", started_at=START, latency_ms=1200))
    assert (run.started_at, run.latency_ms) == (START, 1500)
    assert evaluated(say("a", "x", started_at=START))[0].latency_ms is None


def test_a_conversation_gives_its_last_reply_and_its_turns():
    turns = [Turn("user", "a"), Turn("assistant", "b"), Turn("assistant", "c"), Turn("user", "d")]
    run, _ = evaluated(turns=turns)
    assert (run.output, run.total_turns) == ("c", 2)


@pytest.mark.parametrize(
    ("model", "provider", "dollars"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None, 3.3),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic", 3.3),
        ("bedrock/amazon.nova-pro-v1:0", None, 0.8),
        ("amazon.nova-pro-v1:0", "aws.bedrock", 0.8),
        ("models/gemini-2.5-flash", "gcp.gen_ai", 0.3),
        ("llama-3.3-70b-versatile", "groq", 0.59),
        ("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1", 0.59),
        ("deepseek/deepseek-r1", "openrouter", 0.45),
        ("grok-4", "x_ai", 3),
        ("grok-4", "openai", 3),
        ("deepseek/deepseek-r1:free", None, 0),
        ("deepseek-r1:8b", None, None),
        ("deepseek-r1:8b", "openai", None),
        ("deepseek-r1", "ollama", None),
        ("ollama/deepseek-r1", None, None),
        ("deepseek-r1", "http://localhost:11434/v1", None),
    ],
)
def test_a_call_is_priced_by_who_served_it(model, provider, dollars):
    span = step("a", used=(1000, 0), model=model, attributes={"provider": provider})
    cost = evaluated(span, started_at=datetime(2026, 1, 1, tzinfo=UTC))[0].cost_usd
    assert cost == (None if dollars is None else pytest.approx(dollars / 1000))


def test_the_newest_claude_models_have_a_price():
    assert cost_of("claude-opus-5-6", 1000, 0, 0, Settings()) > 0


def test_cache_writes_have_their_own_price(shared):
    [run] = runs_in(shared / "data/cases/traces/cache-write.json")
    complete(run, Settings())
    assert run.cost_usd == pytest.approx(0.3768)


@pytest.mark.parametrize("input_tokens", [10_000, 1000], ids=["included", "apart"])
def test_cache_counts_are_read_under_tracers_names(input_tokens):
    counts = {"gen_ai.usage.cache_read_tokens": 5000, "gen_ai.usage.cache_write_tokens": 4000}
    settings = Settings(prices={"mine": Price(input=1, output=0, cached=0.1, cache_write=2)})
    run, _ = evaluated(step("a", used=(input_tokens, 0), attributes=counts), settings=settings)
    assert (run.total_tokens, run.cost_usd) == (10_000, pytest.approx(0.0095))


def test_no_tokens_beside_text_are_unknown_tokens():
    for run, _ in (
        evaluated(step("a", used=(0, 0), content="Seven."), settings=PRICED),
        evaluated(output="Seven.", input_tokens=0, output_tokens=0, model_name="gpt-4o"),
    ):
        assert (run.total_tokens, run.cost_usd) == (None, None)
    run, _ = evaluated(step(None), step(None, used=(0, 0), content="Seven."), settings=PRICED)
    assert (run.total_tokens, run.cost_usd, run.marks) == (100, None, ["tokens_lower_bound"])
