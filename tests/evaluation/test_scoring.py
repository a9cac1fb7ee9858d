import asyncio
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from pentad.grading.model_grades import grade_with_judge
from pentad.metric_collections.custom_metrics import store_custom_metric
from pentad.metric_collections.stored import (
    create_collection,
    resolve_collection,
    update_collection,
)
from pentad.metrics import registry
from pentad.model.case import Case
from pentad.model.collection import Collection, MetricSetting
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import VerifierUnavailable
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.model.support import Support
from pentad.production.sampling import drawn, sampled_metrics
from pentad.scoring.apply import estimate_stored, score_stored
from pentad.store.runs.records import load_runs
from pentad.store.scoring.scores import load_scores
from tests.support.fake_judge import Answer
from tests.support.judging import (
    by_case,
    collection_of,
    configured,
    numbered_cases,
    scores_of,
    store_runs,
)


@pytest.fixture
def as_number(monkeypatch):
    registry.all_metrics()
    monkeypatch.setattr(registry, "_metrics", dict(registry._metrics))

    @registry.metric
    def as_number(output: str) -> float:
        return float(output)

    return "as_number"


def numbered_runs(count, **fields):
    return [Run(input="Count.", output=f"case {n}.", **fields) for n in range(count)]


def score(workspace, selection, collection):
    return asyncio.run(score_stored(workspace, selection, collection))


def stored(workspace, selection, **options):
    with workspace.store.read() as tx:
        return load_scores(tx, selection, **options)


def write_runs(count):
    rows = [{"task_id": n, "input": "Count.", "output": f"case {n}."} for n in range(count)]
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ({"threshold": 0.8}, [(0.79, False), (0.8, True), (0.7 + 0.1, True), (1, True)]),
        ({"threshold": 0.1, "strict_mode": True}, [(0, False)] * 3 + [(1, True)]),
    ],
)
def test_threshold_and_strict_mode(workspace, as_number, setting, expected):
    cases = [Case(output=str(value)) for value in (0.79, 0.8, 0.7 + 0.1, 1)]
    scores = scores_of(workspace, cases, collection_of(as_number, **setting))
    assert [(each.value, each.passed) for each in scores] == expected
    assert scores[0].threshold == (1 if "strict_mode" in setting else 0.8)


def test_nan_and_values_out_of_range_are_errors(workspace, as_number):
    cases = [Case(output=text) for text in ("1.0", "nan", "0.0", "1.5", "-inf", "words")]
    scores = scores_of(workspace, cases, collection_of(as_number, threshold=0))
    assert [each.value for each in scores] == [1, None, 0, None, None, None]
    assert [each.passed for each in scores] == [True, None, True, None, None, None]
    assert scores[1].status == "error" and "NaN" in scores[1].reason


def test_a_case_without_a_needed_field_is_skipped_unpaid(workspace, fake_judge):
    [skipped] = scores_of(workspace, numbered_cases(1), collection_of("Faithfulness"))
    assert (skipped.status, skipped.passed) == ("skipped", None)
    assert "retrieval_context" in skipped.reason and not fake_judge.calls


def test_the_same_cases_pass_loosely_and_fail_strictly(cli, fake_judge):
    fake_judge.respond = lambda call: {"score": 0.7}
    write_runs(3)
    rates = {}
    for name, threshold in (("development", 0.5), ("production", 0.9)):
        cli("collections", "create", name, "--metric", f"Task Completion={threshold}")
        printed = cli("eval", "runs.jsonl", "--batch", name, "--collection", name, "--json")
        rates[name] = json.loads(printed.stdout)["metrics"]["Task Completion"]["pass_rate"]
    assert rates == {"development": 1, "production": 0}
    assert len(fake_judge.calls) == 3


def test_the_board_counts_an_error_apart(cli, fake_judge):
    fake_judge.respond = by_case({"score": 0.8}, Answer("{", finish="length"), {"score": 1})
    write_runs(3)
    cli("collections", "create", "done", "--metric", "Task Completion")
    printed = cli("eval", "runs.jsonl", "--collection", "done", "--json")
    summary = json.loads(printed.stdout)["metrics"]["Task Completion"]
    assert (summary["mean"], summary["scored"], summary["errors"]) == (pytest.approx(0.9), 2, 1)
    assert "2 scored, 0 skipped, 1 error" in printed.stderr and "token limit" in printed.stderr
    assert cli("gate", "runs", "--min", "Task Completion=0.5").returncode == 1


def test_editing_a_collection_leaves_old_scores_as_they_were(any_workspace, fake_judge):
    workspace, selection = any_workspace, store_runs(any_workspace, numbered_runs(2))
    fake_judge.respond = lambda call: {"score": 0.7}
    loose = create_collection(workspace, collection_of(threshold=0.5))
    score(workspace, selection, loose)
    before = stored(workspace, selection)
    assert (before[0].collection, before[0].judge) == ("mine", "openai:gpt-4o-mini")
    assert before[0].settings["threshold"] == 0.5 and before[0].metric_version

    update_collection(workspace, replace(loose, metrics=collection_of(threshold=0.9).metrics))
    assert stored(workspace, selection) == before
    score(workspace, selection, resolve_collection(workspace, "mine"))
    assert [each.passed for each in stored(workspace, selection)] == [False, False]
    assert stored(workspace, selection, earlier=True)[:2] == before


def test_a_second_pass_does_only_what_failed(workspace, fake_judge):
    selection = store_runs(workspace, numbered_runs(3))
    fake_judge.respond = by_case(None, Answer(status=400), None)
    assert score(workspace, selection, collection_of()).errors == 1
    fake_judge.respond = None
    again = score(workspace, selection, collection_of(sample_rate=0.1))
    assert (again.scored, again.errors, len(fake_judge.calls)) == (1, 0, 4)
    assert "nothing new" in str(score(workspace, selection, collection_of()))


def test_a_changed_custom_metric_scores_again(workspace, fake_judge):
    selection = store_runs(workspace, numbered_runs(1))
    tone = CustomMetric(name="Tone", criteria="Polite.", evaluation_params=("actualOutput",))
    tone = store_custom_metric(workspace, tone)
    score(workspace, selection, collection_of("tone"))
    store_custom_metric(workspace, replace(tone, criteria="Curt."))
    score(workspace, selection, collection_of("tone"))
    old, new = stored(workspace, selection, earlier=True)
    assert old.metric == "Tone" and old.metric_version != new.metric_version
    assert "Curt." in fake_judge.prompts[1]


def test_killed_halfway_it_pays_only_for_what_is_missing(cli, fake_judge, workspace, monkeypatch):
    write_runs(40)
    cli("collections", "create", "done", "--metric", "Task Completion")
    arguments = ["eval", "runs.jsonl", "--collection", "done"]
    fake_judge.respond = lambda call: Answer(latency=600) if len(fake_judge.calls) > 20 else None
    with subprocess.Popen([sys.executable, "-m", "pentad", *arguments]) as process:
        try:
            while process.poll() is None and _cached_replies(workspace) < 20:
                time.sleep(0.05)
        finally:
            process.kill()
    answered = set(fake_judge.prompts[:20])
    fake_judge.respond = None
    monkeypatch.setenv("OPENAI_API_KEY", "resumed")  # the killed one's requests may still arrive
    assert cli(*arguments).returncode == 0
    asked = [call.prompt for call in fake_judge.calls if "resumed" in call.headers["authorization"]]
    assert len(asked) == 20 and not answered & set(asked)
    assert [each.status for each in stored(workspace, Selection(), earlier=True)] == ["scored"] * 40


def _cached_replies(workspace):
    with workspace.store.read() as tx:
        return tx.exec_driver_sql("SELECT count(*) FROM judge_cache").scalar()


def test_a_large_run_says_its_estimate_first(workspace, fake_judge):
    workspace = configured(workspace)
    selection = store_runs(workspace, [*numbered_runs(100), Run(output="No input.")])
    expected = estimate_stored(workspace, selection, collection_of())
    assert expected.calls == 100 and not fake_judge.calls
    said_by_first_call = []
    fake_judge.respond = lambda call: said_by_first_call.append(list(workspace.progress.said))
    summary = score(workspace, selection, collection_of())
    assert "1 × Task Completion skipped: The case has no input" in str(summary)
    assert said_by_first_call[0] == [str(expected)] and "100 calls" in str(expected)
    assert 0.5 < expected.usage["openai:gpt-4o-mini"].input_tokens / summary.usage.input_tokens < 2


def test_a_threads_score_stays_in_its_batch(workspace, fake_judge):
    chat = collection_of("Turn Relevancy", multi_turn=True)
    for batch, verdict in (("a", "relevant"), ("b", "irrelevant")):
        runs = [Run(input=f"{batch}{n}?", output="Yes.", thread_id="chat") for n in range(2)]
        fake_judge.respond = lambda call, verdict=verdict: call.valid(verdict=verdict)
        score(workspace, store_runs(workspace, runs, batch), chat)
    values = [[each.value for each in stored(workspace, Selection(batch=name))] for name in "ab"]
    assert values == [[1], [0]]


@pytest.mark.parametrize("available", [True, False])
def test_the_local_judge_needs_no_key(workspace, monkeypatch, available):
    from pentad.judges.entailment.local import LocalVerifier

    async def check(self, pairs):
        if not available:
            raise VerifierUnavailable("There is no model.")
        return [Support(supported=True, confidence=1, verifier=self.name) for _ in pairs]

    monkeypatch.setattr(LocalVerifier, "check", check)
    case = Case(input="When?", output="The shop opens at nine.", retrieval_context=["At nine."])
    [result] = scores_of(workspace, [case], resolve_collection(workspace, "rag-local"))
    assert result.judge.startswith("local") and result.cost_usd == 0
    assert (result.status, result.value) == (("scored", 1) if available else ("error", None))


def test_sampling_is_nested_and_the_same_in_another_process():
    def picked(rate):
        return [n for n in range(10_000) if drawn(f"trace-{n}", rate)]

    script = "from pentad.production.sampling import drawn\n"
    script += "print([n for n in range(10_000) if drawn(f'trace-{n}', 0.1)])"
    other = os.environ | {"PYTHONHASHSEED": "7"}
    assert json.loads(subprocess.check_output([sys.executable, "-c", script], env=other)) == picked(
        0.1
    )
    assert set(picked(0.1)) < set(picked(0.25)) and 900 < len(picked(0.1)) < 1100
    assert (len(picked(0)), len(picked(1))) == (0, 10_000)


def test_sample_rates_multiply_and_apply_only_when_asked(workspace):
    metrics = (
        MetricSetting(metric="Exact Match", sample_rate=0.4),
        MetricSetting(metric="Tool Correctness", activated=False),
    )
    collection = Collection(name="some", sample_rate=0.5, metrics=metrics)
    cases = numbered_cases(1000)
    assert 160 < sum(len(sampled_metrics(collection, case.run_id)) for case in cases) < 240
    assert [each.run_id for each in scores_of(workspace, cases[:300], collection)] == [
        case.run_id for case in cases[:300]
    ]


def test_the_judge_grader_grades_and_tries_failures_again(any_workspace, fake_judge):
    workspace = configured(any_workspace)
    runs = numbered_runs(3, expected="Seven", grader="judge")
    selection = store_runs(workspace, [*runs, Run(output="x", grader="judge"), Run(output="y")])
    fake_judge.respond = by_case({"verdict": "correct"}, {"verdict": "incorrect"}, "Hmm.")

    def graded():
        asyncio.run(grade_with_judge(workspace, selection))
        with workspace.store.read() as tx:
            return load_runs(tx, selection)

    runs = graded()
    assert [run.success for run in runs] == [True, False, None, None, None]
    assert (
        runs[0].judge_meta["judge"] == "openai:gpt-4o-mini" and runs[0].judge_meta["cost_usd"] > 0
    )
    assert runs[0].grade_error is None and fake_judge.calls[0].data["reference"] == "Seven"
    assert runs[2].judge_meta["raw"] == "Hmm." and "malformed" in runs[2].grade_error
    assert "no input and no expected answer" in runs[3].grade_error
    fake_judge.respond, fake_judge.calls = None, []
    assert graded()[2].success is True and len(fake_judge.calls) == 1


def test_without_a_judge_such_runs_wait(workspace):
    workspace = configured(workspace)
    selection = store_runs(workspace, numbered_runs(2, grader="judge"))
    asyncio.run(grade_with_judge(workspace, selection))
    assert "--judge" in workspace.progress.said[0]
