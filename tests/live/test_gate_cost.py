import asyncio

from pentad.evaluation.live.gates import open_gate
from pentad.model.collection import Collection, MetricSetting
from pentad.model.run import Run
from tests.support.judging import configured


def test_a_gates_cost_is_unknown_if_that_of_any_of_its_metrics_is(workspace, fake_judge):
    free = MetricSetting(metric="Pattern Match", arguments={"pattern": ".*"})
    judged = MetricSetting(metric="Task Completion", threshold=0)

    def cost(*metrics):
        unpriced = configured(workspace, judge="openai:unpriced")
        gate = open_gate(unpriced, Collection(name="gate", metrics=metrics))
        verdict = asyncio.run(gate.verdict(Run(input="Count.", output="One."))).eval_meta
        assert verdict.ok
        return verdict.cost_usd

    assert cost(free) == 0
    assert cost(free, judged) is None
