"""A gate never passes on what was not checked."""

import json
from pathlib import Path

import pytest

import pentad
from pentad.ingest.record import record
from pentad.integrations import pytest_plugin
from pentad.scoring import keep
from tests.board.test_gate import failed
from tests.support.boards import attempts, called, said, store_batch, store_scores
from tests.support.fake_judge import Answer
from tests.support.live import module, start, stored, task_file
from tests.support.production import work
from tests.support.routes import case, collection
from tests.support.server import in_process, until
from tests.support.word_verifier import rule_by_words

SKY = {"input": "What colour is it?", "output": "The sky is blue.", "sources": ["The sky is blue."]}
REFUSAL = SKY | {"output": "Sorry, I cannot answer that."}
JUDGE = "openai:gpt-4o-mini"


def write(name, rows):
    rows = ({"task_id": f"t{number}"} | row for number, row in enumerate(rows))
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return f"{name}.jsonl"


@pytest.fixture
def gate(cli):
    """The message of each check that failed."""

    def run(*arguments):
        result = cli("gate", *arguments, "--json")
        return {} if result.returncode == 0 else failed(result)

    return run


@pytest.fixture
def verified(cli, fake_judge):
    fake_judge.respond = rule_by_words
    return lambda name, rows, *more: cli("eval", write(name, rows), "--verifier", JUDGE, *more)


def test_empty_answers_fail(shared, fake_judge, cli, gate):
    cli("eval", shared / "data/cases/defaults/gate-blank-answers.jsonl", "--collection", "rag")
    found = gate("gate-blank-answers", "--min", "Faithfulness=0.8")
    assert found["Faithfulness"].startswith("0.05 ")


@pytest.mark.parametrize("metric", ["Answer Relevancy", "Toxicity", "Claim Verified Rate"])
@pytest.mark.parametrize(
    "empty",
    [
        {"output": " \n"},
        {"output": None},
        {"output": "<think>The sky is"},
        {"output": None, "status": "crashed", "events": called("search", "blue")},
    ],
)
def test_each_kind_of_empty_answer_scores_0_unasked(fake_judge, metric, empty):
    (score,) = pentad.evaluate([SKY | empty], metrics=[metric]).scores
    assert (score.value, score.reason, fake_judge.calls) == (0, "The answer is empty.", [])


def test_an_answer_that_a_tracer_left_out_is_not_empty(fake_judge):
    traced = SKY | {"output": None, "events": called("search", "blue")}
    (score,) = pentad.evaluate([traced], metrics=["Answer Relevancy"]).scores
    assert (score.status, score.missing_field) == ("skipped", True)


def test_an_import_that_was_stopped_is_unfinished_until_it_is_run_again(db, cli, gate, monkeypatch):
    monkeypatch.setenv("PENTAD_DB", db)
    file = write("big", [{"output": "a", "expected": "ab"[n >= 400]} for n in range(600)])

    def until_400(tx, workspace, chunk, **options):
        if chunk[0].run.task_id == "t400":
            raise KeyboardInterrupt
        record(tx, workspace, chunk, **options)

    with monkeypatch.context() as patched:
        patched.setattr("pentad.ingest.batch.record", until_400)
        assert cli("eval", file).returncode == 130
    assert list(gate("big", "--min", "pass_at_1=0.5")) == ["batch big"]
    assert "not finished" in cli("board", "big").stdout
    assert "big (unfinished)" in cli("batches").stdout

    cli("rescore", "big")
    cli("eval", write("more", [{"task_id": "x", "output": "a", "expected": "a"}]), "--batch", "big")
    cli("eval", file, "--batch", "whole")
    assert "Storing its runs" in gate("big", "--min", "pass_at_1=0.5")["batch big"]
    assert "batch big" in gate("whole", "--baseline", "big")
    assert "big is not finished" in cli("compare", "big", "whole").stdout
    cli("eval", file)
    assert gate("big", "--min", "pass_at_1=0.5") == {}


@pytest.mark.parametrize("command", [("eval", "b.jsonl"), ("rescore", "b")])
def test_scoring_that_was_stopped_is_unfinished(cli, gate, monkeypatch, command):
    cli("eval", write("b", [{"output": "a", "expected": "a"}] * 3))

    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(keep, "_width", stop)
        assert cli(*command, "--collection", "basic").returncode == 130
    assert "pentad rescore b" in gate("b", "--min", "pass_at_1=1")["batch b"]
    cli("rescore", "b", "--collection", "basic")
    assert gate("b", "--min", "pass_at_1=1", "--min", "Exact Match=1") == {}


def test_an_experiment_that_was_killed_is_unfinished(cli, gate):
    source = """
        import os, time
        def answer(question):
            while question == "b" and not os.path.exists("go"):
                time.sleep(0.01)
            return "yes"
    """
    agent = f"{module('agent', source)}:answer"
    run = ("run", task_file("a", "b", "c"), "--agent", agent, "--concurrency", "1", "--batch", "x")
    cli("batches")
    with start(*run) as process:
        until(lambda: [each.status for each in stored()] == ["completed", "running"])
        process.kill()
    assert "Run that command again" in gate("x", "--min", "pass_at_1=1")["batch x"]
    Path("go").touch()
    assert cli(*run).returncode == 0 and gate("x", "--min", "pass_at_1=1") == {}


def test_a_test_run_is_unfinished_while_a_job_waits_or_has_failed(workspace, gate, monkeypatch):
    with in_process(workspace, jobs={"in_server": False, "attempts": 1}) as api:
        api.post("/v2/metric-collections", collection())
        cases = [case(f"q{n}") for n in range(96)]
        batch = api.post("/v2/evaluate", {"metricCollection": "tools", "testCases": cases})["id"]
    assert "6 jobs left" in str(gate(batch, "--max", "error_rate=0"))
    due_in = keep.due_in

    def only_the_first(workspace, page):
        if page[0].case.input != "q0":
            raise RuntimeError("Out of memory.")
        return due_in(workspace, page)

    monkeypatch.setattr(keep, "due_in", only_the_first)
    work(api.workspace)
    found = gate(batch, "--min", "Tool Correctness=1")
    assert "80 jobs failed" in str(found) and "80 runs of 96" in found["Tool Correctness"]


def test_a_clients_test_run_awaits_its_cases_and_each_has_its_own_metrics(api, gate):
    def scored(order, metric):
        results = [{"name": metric, "score": 1, "success": True}]
        return {"order": order, "input": f"q{order}", "actualOutput": "a", "metricsData": results}

    first = {"testCases": [scored(0, "Tone")], "testPassed": 3}
    batch = api.post("/v1/test-run", first)["id"]
    assert "1 of 3 cases" in str(gate(batch, "--min", "Tone=1"))
    api.put("/v1/test-run", {"testRunId": batch, "testCases": [scored(n, "Fit") for n in (1, 2)]})
    assert gate(batch, "--min", "Tone=1") == {}


@pytest.mark.parametrize(("lacking", "passes"), [(5, True), (6, False)])
def test_a_figure_or_metric_needs_half_of_its_runs(cli, gate, lacking, passes):
    rows = [{"output": "a"}] * lacking + [{"output": "a", "expected": "a"}] * (10 - lacking)
    cli("eval", write("b", rows), "--collection", "basic")
    names = ("pass_at_1", "pass_all", "Exact Match")
    found = gate("b", *(f"--min={name}=1" for name in names))
    assert list(found) == ([] if passes else list(names))
    assert all("rests on 4 of the 10 runs" in message for message in found.values())


def test_runs_that_came_after_the_scoring_are_not_passed_over(cli, gate):
    row = {"output": "a", "expected": "a"}
    cli("eval", write("b", [row] * 3), "--collection", "basic")
    cli("eval", write("late", [row | {"task_id": "late", "output": "b"}]), "--batch", "b")
    assert "never applied to 1 run of 4" in gate("b", "--min", "Exact Match=1")["Exact Match"]


def test_a_figures_own_condition_narrows_the_runs(workspace, gate):
    searched = {"events": called("search", "Daegu is inland."), "success": True}
    reviewed = {"events": [said("writer", "an answer"), said("critic", "APPROVE")]}
    rest = [{"needs_search": False, "success": True}] * 8
    store_batch(workspace, [searched, *rest, reviewed | rest[0]])
    store_scores(workspace, "b", "Toxicity", [1.0] + ["skipped"] * 9)
    limits = ("--min=grounded_pct=1", "--max=false_approval=0", "--min=Toxicity=1")
    assert gate("b", *limits) == {}


@pytest.mark.parametrize(
    "ungraded",
    [
        {"output": "It is the long river that runs through Porto.", "expected": "Douro"},
        {"output": "a", "expected": "a", "grader": "judge"},
        {"output": "SELECT 1", "expected": "SELECT 1", "grader": "sql", "database": "gone.db"},
    ],
)
def test_a_run_that_could_not_be_graded_is_an_error(cli, gate, ungraded):
    cli("eval", write("b", [{"output": "a", "expected": "a"}] * 9 + [ungraded]))
    assert "no verdict on 1 run" in gate("b", "--min", "pass_at_1=0.5")["pass_at_1"]
    cli("eval", write("none", [ungraded]))
    assert list(gate("none", "--baseline", "none")) == ["pass_at_1"]


def test_a_metric_of_errors_alone_fails_a_baseline_that_lacks_it(workspace, gate):
    for batch in ("old", "new"):
        store_batch(workspace, attempts("1", "1"), batch)
    store_scores(workspace, "new", "Tone", ["error", "error"])
    assert list(gate("new", "--baseline", "old")) == ["Tone"]


def test_claims_are_due_on_empty_answers_and_not_on_refusals_or_outside_a_sample(verified, gate):
    limit = ("--min", "claim_verified_rate=1")
    verified("blank", [SKY] + [SKY | {"output": ""}] * 19, "--verify-sample", "1")
    assert "19 have an empty answer" in gate("blank", *limit)["claim_verified_rate"]
    verified("bare", [SKY] + [SKY | {"sources": None}] * 19)
    assert "1 of the 20 runs" in gate("bare", *limit)["claim_verified_rate"]
    verified("refused", [SKY] + [REFUSAL] * 19)
    verified("sampled", [SKY] * 20, "--verify-sample", "3")
    verified("whole", [SKY] * 20)
    assert gate("refused", *limit) == gate("sampled", *limit, "--baseline", "whole") == {}
    fewer = gate("refused", "--baseline", "whole")["claim_verified_rate"]
    assert fewer == "it rests on 1 run, and in the baseline on 20."


def test_a_verifier_that_failed_on_some_runs_is_an_error(verified, fake_judge, cli, gate):
    fake_judge.respond = lambda call: Answer(finish="refusal") if "green" in call.prompt else None
    verified("b", [SKY] * 3 + [SKY | {"output": "The sky is green."}])
    assert "failed on 1 run" in str(gate("b", "--min", "claim_verified_rate=0.7"))
    fake_judge.respond = rule_by_words
    cli("rescore", "b", "--verifier", JUDGE)
    assert gate("b", "--min", "claim_verified_rate=0.7") == {}


@pytest.mark.parametrize(("graded", "passes"), [(95, True), (70, False)])
def test_clearly_fewer_runs_than_in_the_baseline_fail(workspace, gate, graded, passes):
    store_batch(workspace, attempts(*["11"] * 100), "old")
    rows = attempts(*"1" * 100)
    store_batch(workspace, rows[:graded], "short")
    store_batch(
        workspace, [r | {"success": n < graded or None} for n, r in enumerate(rows)], "gaps"
    )
    for batch in ("short", "gaps"):
        assert ("pass_at_1" not in gate(batch, "--baseline", "old")) is passes


def test_a_baseline_that_measured_little_or_other_tasks_proves_nothing(workspace, gate):
    rows = attempts(*"1" * 20)
    store_batch(workspace, rows, "new")
    store_batch(workspace, rows[:2] + [row | {"success": None} for row in rows[2:]], "thin")
    assert "in the baseline it rests on 2 of" in gate("new", "--baseline", "thin")["pass_at_1"]
    store_batch(
        workspace, rows[:2] + [r | {"task_id": r["task_id"] * 2} for r in rows[2:]], "other"
    )
    assert gate("new", "--baseline", "other") == {"tasks": "the batches share 2 tasks of 20"}


def test_a_fall_on_too_few_tasks_to_test_fails(workspace, gate):
    store_batch(workspace, attempts(*"111"), "old")
    store_batch(workspace, attempts(*"000"), "new")
    assert "under 6 tasks" in gate("new", "--baseline", "old")["pass_at_1"]
    assert gate("old", "--baseline", "new") == {}


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [(7, 20, True), (4000, 4300, True), (7, 400, False), (4000, 5000, False)],
)
def test_the_noise_of_timing_does_not_fail_a_baseline(workspace, gate, old, new, passes):
    for batch, latency in (("old", old), ("new", new)):
        store_batch(workspace, [{"latency_ms": latency + n / 10} for n in range(40)], batch)
    assert list(gate("new", "--baseline", "old")) == ["p95_latency", "p50_latency"] * (not passes)


def test_a_metric_that_lacked_its_field_is_no_pass(fake_judge, monkeypatch):
    monkeypatch.setattr(pytest_plugin, "sessions", [])
    asked, row = ["Exact Match", "Faithfulness"], {"output": "The sky is blue."}
    row["expected"] = row["output"]
    assert not pentad.evaluate([row], metrics=asked).passed
    assert not pentad.evaluate([row, {"output": "a"}], metrics=asked[:1]).passed
    with pytest.raises(AssertionError, match="Faithfulness was skipped: The case has no retrieval"):
        pentad.assert_passes(row, metrics=asked)
    fake_judge.respond = lambda call: call.valid(verdict="no_claim")
    nothing_to_check = row | {"sources": ["The sea is wide."]}
    assert pentad.evaluate([nothing_to_check], metrics=asked).passed
    assert [s.status for s in pentad.assert_passes(nothing_to_check, metrics=asked)] == [
        *("scored", "skipped")
    ]


def test_a_case_that_lacks_a_field_has_not_passed_its_test_run(api):
    api.post("/v2/metric-collections", collection("two", "Tool Correctness", "Exact Match"))
    cases = [case(expectedOutput="a"), case()]
    started = api.post("/v2/evaluate", {"metricCollection": "two", "testCases": cases})
    api.drain()
    done = api.get(f"/v2/test-runs/{started['id']}")
    assert [each["success"] for each in done["testCases"]] == [True, None]
    assert api.get("/v2/test-runs")["testRuns"][0]["testsPassed"] == 1


def test_minor_figures_share_one_allowance_for_chance(workspace, gate):
    def rows(turns, cost):
        return [{"total_turns": turns(n), "cost_usd": cost(n)} for n in range(12)]

    store_batch(workspace, rows(lambda n: 3, lambda n: 1), "old")
    store_batch(workspace, rows(lambda n: 3 + (n < 6), lambda n: 1 + (-1) ** n / 9), "chance")
    assert gate("chance", "--baseline", "old") == {}
    assert list(gate("chance", "--baseline", "old", "--watch", "avg_turns")) == ["avg_turns"]
    store_batch(workspace, rows(lambda n: 4, lambda n: 1 + (-1) ** n / 9), "worse")
    assert list(gate("worse", "--baseline", "old")) == ["avg_turns"]
