import json

import pytest

from pentad.formats.read import read_files
from pentad.metrics.facts.completion import complete
from pentad.metrics.facts.critics import read_dialogue
from pentad.metrics.facts.derivation import derive
from pentad.metrics.graders.marker import final_answer
from pentad.model.settings import SearchSettings, Settings

SETTINGS = Settings()


def evaluate(path, settings=SETTINGS, **task):
    pairs = []
    for located in read_files([path], SETTINGS):
        for name, value in task.items():
            setattr(located.run, name, value)
        complete(located.run, SETTINGS)
        pairs.append((located.run, derive(located.run, settings)))
    return pairs


def total(pairs, fact):
    return sum(getattr(derived.facts, fact) for _, derived in pairs)


def tool_total(pairs, count):
    return sum(getattr(tool, count) for _, derived in pairs for tool in derived.tools)


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


ENDINGS = {
    "rr_negated_approve": "other",
    "rr_approve_in_task": "other",
    "rr_token_limit": "other",
    "rr_max_messages_loop": "max_messages",
    "rr_max_turns": "max_messages",
    "model_crash": "error",
    **dict.fromkeys(["swarm_handoffs", "swarm_to_user", "graph_flow", "magentic_one"], "finished"),
}


def test_autogen_logs_give_what_their_scripts_did(shared):
    folder = shared / "data/autogen"
    for name, expected in expected_in(folder).items():
        script = expected["script"]
        [(run, derived)] = pairs = evaluate(folder / name, expected=script.get("gold"))
        assert run.terminated_by == ENDINGS.get(name.removesuffix(".jsonl"), "approve"), name
        assert (run.total_tokens or 0) == sum(expected["tokens_in_stream"].values()), name
        assert {a.agent_name: a.total_tokens for a in derived.agents if a.total_tokens} == {
            agent: sum(used.values())
            for agent, used in expected["tokens_in_stream_by_source"].items()
        }, name
        assert {tool.tool_name: tool.calls for tool in derived.tools} == expected["tool_calls"], (
            name
        )
        assert tool_total(pairs, "empty") == expected["tool_results_empty"], name
        if "final_answer" in script:
            assert final_answer(run.output) == script["final_answer"], name
        if "critic_verdicts" in script:
            said = [review.approved for review in read_dialogue(run, SETTINGS).reviews]
            assert said == [verdict == "approve" for verdict in script["critic_verdicts"]], name
        if "false_approval" in script:
            assert derived.facts.false_approval is script["false_approval"], name


def test_tau_bench(shared):
    # By default these look up records. Named in full, they count as searches.
    named = Settings(search=SearchSettings(tools=("search_direct_flight", "search_onestop_flight")))
    pairs = evaluate(shared / "data/tau/tau-bench-gpt-4o-airline.json.gz", named)
    assert [total(pairs, fact) for fact in ("success", "total_turns", "looped")] == [84, 2454, 5]
    assert [tool_total(pairs, count) for count in ("calls", "failed", "empty")] == [1164, 73, 120]
    assert (total(pairs, "n_search"), total(pairs, "n_search_ok")) == (141 + 38, 117 + 34)
    assert sum(derived.facts.n_search > 0 for _, derived in pairs) == 73
    assert total(pairs, "grounded") == 68
    assert {(run.total_tokens, run.cost_usd) for run, _ in pairs} == {(None, None)}


@pytest.mark.parametrize("name", ["tau2-telecom-gpt-4.1", "tau2-telecom-gpt-4.1-finetuned"])
def test_tau2_leaves_the_simulated_user_out(shared, name):
    expected = expected_in(shared / "data/tau")["files"][f"{name}.json.gz"]
    pairs = evaluate(shared / f"data/tau/{name}.json.gz")
    tokens = expected["agent_tokens"]
    assert total(pairs, "total_tokens") == tokens["prompt"] + tokens["completion"]
    assert total(pairs, "total_turns") == expected["messages_by_role"]["assistant"]
    assert total(pairs, "looped") == expected["termination_reasons"].get("max_steps", 0)
    assert tool_total(pairs, "calls") == expected["agent_tool_calls"]
    assert tool_total(pairs, "failed") == expected["agent_tool_errors"]
    if expected["agent_cost_usd_mean"]:
        assert total(pairs, "cost_usd") / 40 == pytest.approx(expected["agent_cost_usd_mean"])
    else:
        assert {run.cost_usd for run, _ in pairs} == {None}


@pytest.mark.parametrize("name", ["division.json", "division.eval"])
def test_inspect(shared, name):
    pairs = evaluate(shared / "data/inspect" / name)
    assert (total(pairs, "success"), total(pairs, "total_tokens")) == (9, 2699 + 255)
    assert (tool_total(pairs, "calls"), tool_total(pairs, "failed")) == (10, 4)
