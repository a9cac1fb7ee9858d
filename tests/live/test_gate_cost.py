"""A gate's own time, tokens and cost belong to the run that it judged."""

import json
from pathlib import Path

import pytest

import pentad
from tests.support.live import by_task, stored, tasks, without_stalls

JUDGED = pentad.Collection(name="g", metrics=(pentad.MetricSetting(metric="Task Completion"),))
SAID = {"output": "The sky is blue.", "sources": ["The sky is blue."], "model": "gpt-4o-mini"}


def cheap(question):
    return SAID | {"input_tokens": 8, "output_tokens": 2, "cost_usd": 0.001}


def strong(question):
    return SAID | {"input_tokens": 80, "output_tokens": 20, "cost_usd": 0.01}


@pytest.fixture
def dear_judge(fake_judge):
    Path("pentad.toml").write_text('[prices."gpt-4o-mini"]\ninput = 100\noutput = 100\n')
    fake_judge.latency = 0.4
    return fake_judge


def test_a_dear_gate_makes_a_cheap_agent_worse_than_the_strong_one_alone(dear_judge, cli):
    asked = tasks(*"abcdefgh", expected=SAID["output"])
    with without_stalls():
        pentad.run(asked, strong, batch="strong")
    for batch in ("gated", "again"):  # the second time, the judge's replies are in its cache
        pentad.run(asked, cheap, escalate_to=strong, gate=JUDGED, batch=batch, concurrency=8)
        found = json.loads(cli("compare", "strong", batch, "--json").stdout)["figures"]
        assert {found[n]["verdict"] for n in ("avg_cost", "avg_tokens", "p50_latency")} == {"worse"}
        for run in stored(batch=batch):
            assert run.escalated is False and run.latency_ms > 400
            assert run.total_tokens == 10 + run.overhead_tokens
            assert run.cost_usd == pytest.approx(0.001 + run.overhead_tokens * 100e-6)


def test_an_escalated_run_carries_the_gate_between_its_agents(dear_judge):
    dear_judge.respond = lambda call: call.valid(verdict="not_stated")
    verifier = dear_judge.environment["PENTAD_JUDGE"]
    pentad.run(tasks("a"), cheap, escalate_to=strong, gate="verifier", verifier=verifier)
    (run,) = stored()
    assert [span.kind for span in run.spans] == ["llm", "llm", "verdict", "handoff", "llm"]
    assert (run.escalated, run.total_turns) == (True, 2)
    assert run.total_tokens == 110 + run.overhead_tokens > 110 and run.latency_ms > 400
    assert run.cost_usd == pytest.approx(0.011 + run.overhead_tokens * 100e-6)


def test_a_runs_cost_is_unknown_if_its_gates_or_its_agents_is(fake_judge):
    gated = {"escalate_to": strong, "gate": JUDGED}
    pentad.run(tasks("unpriced"), cheap, judge="openai:unpriced", **gated)
    pentad.run(tasks("silent"), lambda question: "Yes.", **gated)
    assert [run.cost_usd for run in stored()] == [None, None]
    assert by_task()["unpriced"].spans[-1].eval_meta.cost_usd is None
    assert by_task()["silent"].marks == ["tokens_lower_bound"]


def test_the_default_gate_takes_any_marked_answer():
    marked = ["최종 답변: 광주", "Final answer: 광주", "정답: 광주", r"So \boxed{광주}"]
    unmarked = ["아마 광주", "최종 답변:", "<think>\nFINAL ANSWER: 광주\n</think>"]
    pentad.run(tasks(*marked, *unmarked, expected="광주"), lambda said: said, escalate_to=strong)
    assert {said for said, run in by_task().items() if not run.escalated} == set(marked)
    assert all(by_task()[said].success for said in marked)


def test_a_gate_whose_metric_lacks_its_field_escalates(fake_judge):
    pentad.run(tasks("a"), lambda question: "It is blue.", escalate_to=strong, gate="rag")
    (run,) = stored()
    assert run.escalated and "Faithfulness lacked a field" in str(run.spans)
