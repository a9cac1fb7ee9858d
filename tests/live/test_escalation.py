import pytest

import pentad
from pentad.model.errors import InputError
from tests.support.live import by_task, stored, tasks


def strong(question):
    return {"output": "FINAL ANSWER: yes", "tokens": 100, "cost_usd": 0.5, "model": "large"}


def test_a_failed_gate_hands_over_and_the_run_carries_both_costs():
    def cheap(question):
        said = {"wrong": "FINAL ANSWER: no", "rambles": "perhaps"}[question]
        return {"output": said, "tokens": 10, "cost_usd": 0.01, "model": "small"}

    report = pentad.run(tasks("wrong", "rambles", "crashes"), cheap, escalate_to=strong)
    kept, handed, crashed = map(by_task().get, ("wrong", "rambles", "crashes"))
    assert (kept.escalated, kept.success, kept.total_tokens) == (False, False, 10)
    assert (handed.escalated, handed.success, handed.total_tokens) == (True, True, 110)
    assert (handed.cost_usd, handed.model_name) == (pytest.approx(0.51), "small")
    assert [span.kind for span in handed.spans] == ["llm", "verdict", "handoff", "llm"]
    assert (crashed.success, crashed.cost_usd) == (True, None)
    assert crashed.marks == ["tokens_lower_bound"]
    assert report.figures["escalation_rate"].value == pytest.approx(2 / 3)


def test_a_gate_never_sees_the_answer_key(caplog):
    seen = []

    @pentad.metric
    def spies_on_the_case(case) -> bool:
        seen.append(repr(case) + repr(case.run))
        return False

    key = {"expected": "SECRET", "context": ["SECRET"], "facts": ["SECRET"], "note": "SECRET"}
    task = {"input": "the question", "gold_source_ids": ["SECRET"], **key}
    names = ("Exact Match", spies_on_the_case.name)
    gate = pentad.Collection(name="g", metrics=tuple(pentad.MetricSetting(metric=n) for n in names))
    pentad.run([task], lambda question: "a draft", escalate_to=strong, gate=gate)
    assert "a draft" in seen[0] and "SECRET" not in seen[0]
    assert "leaves out Exact Match" in caplog.text
    assert (stored()[0].escalated, stored()[0].expected) == (True, "SECRET")

    only_key = pentad.Collection(name="k", metrics=gate.metrics[:1])
    with pytest.raises(InputError, match="never sees the expected answer"):
        pentad.run([task], str, escalate_to=strong, gate=only_key)


def test_the_verifier_as_a_gate_passes_only_what_it_checked(fake_judge):
    def cheap(question):
        sources = [{"id": "d1", "text": "Ana was born in Porto."}] if question == "cites" else None
        return {"output": "Ana was born in Porto [d1].", "sources": sources}

    asked = tasks("cites", "bare", expected="SECRET")
    verifier = fake_judge.environment["PENTAD_JUDGE"]
    report = pentad.run(asked, cheap, escalate_to=strong, gate="verifier", verifier=verifier)
    assert [row["threshold"] for row in report.board["gate_thresholds"]] == [1]
    assert report.figures["gate_cost"].value > 0
    assert {id_: run.escalated for id_, run in by_task().items()} == {"cites": False, "bare": True}
    assert fake_judge.prompts and "SECRET" not in str(fake_judge.prompts)
