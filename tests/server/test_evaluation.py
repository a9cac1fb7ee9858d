import asyncio
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

from pentad.jobs.work import run_job
from pentad.model.selection import Selection
from pentad.store.engine.paging import EVERYTHING
from pentad.store.queue import jobs
from pentad.store.scoring.scores import load_scores
from pentad.workspace import open_workspace
from tests.support.fake_judge import Answer
from tests.support.routes import TOOLS, case, collection, trace
from tests.support.server import in_process, until

TURNS = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]


def evaluate(api, cases, name="tools", **more):
    started = api.post("/v2/evaluate", {"metricCollection": name, "testCases": cases, **more})
    api.drain()
    return api.get(f"/v2/test-runs/{started['id']}")


def results(item):
    return {each["name"]: each["score"] for each in item["metricsData"]}


def all_scores(workspace):
    with workspace.store.read() as tx:
        return load_scores(tx, Selection(), earlier=True)


def test_a_test_run_tells_passes_failures_and_unchecked_cases_apart(any_api):
    any_api.post("/v2/metric-collections", collection(sampleRate=0))
    cases = [case("hit"), case("miss", expectedTools=[{"name": "other"}]), {"input": "bare"}]
    done = evaluate(any_api, [*cases, case("hit")], identifier="night/ly\n")
    assert [each["success"] for each in done["testCases"]] == [True, False, None, True]
    assert done["testCases"][2]["metricsData"][0]["skipped"] is True
    assert [done[key] for key in ("status", "testsPassed", "testsFailed", "totalTests")] == [
        *("COMPLETED", 2, 1, 4)
    ]
    (row,) = done["metricsScores"]
    assert (row["scores"], row["passes"], row["fails"], row["errors"]) == ([1, 0, 1], 2, 1, 0)
    (listed,) = any_api.get("/v1/test-runs", status="COMPLETED", multiTurn=False)["testRuns"]
    assert listed == {key: done[key] for key in listed}
    assert any_api.get("/v2/test-runs", status="IN_PROGRESS")["totalTestRuns"] == 0

    page = any_api.get("/v2/metrics-data", pageSize=3, page=2, searchTerm="TOOL", multiTurn=False)
    assert (page["totalMetricsData"], len(page["metricsData"])) == (4, 1)
    assert page["metricsData"][0]["testRunId"] == done["id"]
    assert any_api.get("/v2/metrics-data", searchTerm="%")["metricsData"] == []


def test_a_test_run_is_a_batch_that_the_command_line_shows_and_rescores(api, cli):
    api.post("/v2/metric-collections", collection())
    api.post("/v2/metric-collections", collection("exact", "Exact Match"))
    done = evaluate(api, [case("q1", expectedOutput="a"), case("q2", expectedOutput="b")])
    board = json.loads(cli("board", done["id"], "--json").stdout)
    assert (board["n_runs"], board["metrics"]["Tool Correctness"]["mean"]) == (2, 1)
    assert api.get("/v2/test-runs")["testRuns"][0]["testsPassed"] == 2
    assert cli("rescore", done["batch"], "--collection", "exact").returncode == 0
    assert api.get("/v2/test-runs")["testRuns"][0]["testsPassed"] == 1


def test_a_metric_with_no_judge_is_an_error_and_the_others_still_run(api):
    api.post("/v2/metric-collections", collection("tools", "Answer Relevancy", "Tool Correctness"))
    done = evaluate(api, [case()])
    (only,) = done["testCases"]
    assert results(only) == {"Answer Relevancy": None, "Tool Correctness": 1}
    assert "judge" in only["metricsData"][0]["error"]
    assert (only["success"], done["testsPassed"], done["testsFailed"]) == (False, 0, 1)


def test_a_case_that_defeats_the_judge_leaves_a_test_run_errored_until_it_is_retried(
    fake_judge, workspace
):
    fake_judge.respond = lambda call: None if call.is_probe else Answer(status=503)
    settings = {"jobs": {"attempts": 2, "retry_seconds": 0}, "judging": {"retries": 0}}
    with in_process(workspace, **settings) as api:
        api.post("/v2/metric-collections", collection("chat", "Turn Relevancy", multiTurn=True))
        failed = evaluate(api, [{"turns": TURNS}], "chat")
        assert (failed["status"], failed["multiTurn"]) == ("ERRORED", True)
        assert "503" in failed["error"]
        fake_judge.respond = lambda call: call.valid()
        with workspace.store.write() as tx:
            jobs.retry_failed(tx, 1)
        assert api.drain() == []
        assert api.get(f"/v2/test-runs/{failed['id']}")["testsPassed"] == 1


@pytest.mark.parametrize(
    ("status", "change", "said"),
    [
        (404, {"metricCollection": "tool"}, "Did you mean 'tools'"),
        (404, {"metricCollection": "local.json"}, "no collection"),
        (422, {"metricCollection": "idle"}, "no active metric"),
        (422, {"testCases": []}, "no test cases"),
        (422, {"testCases": [case(), {"turns": TURNS}]}, "Name a multi-turn collection"),
        (422, {"testCases": [case(), {"actualOutput": "a"}]}, "testCases[1]: A test case needs"),
        (422, {"testCases": [case(toolsCalled=[{}])]}, "testCases[0].toolsCalled[0].name"),
        (413, {"testCases": [0] * 10_001}, "10,000 test cases"),
    ],
)
def test_a_bad_evaluation_request_says_why_and_stores_nothing(api, status, change, said):
    Path("local.json").write_text(json.dumps(collection()))
    api.post("/v2/metric-collections", collection())
    api.post("/v2/metric-collections", {"name": "idle"})
    body = {"metricCollection": "tools", "testCases": [case()]} | change
    assert said in api.refused(status, "POST", "/v1/evaluate", body)
    assert api.get("/v2/test-runs")["testRuns"] == []


def test_a_job_outlives_its_collection_and_adds_nothing_when_run_again(any_workspace):
    with in_process(any_workspace, jobs={"in_server": False}) as api:
        api.post("/v2/metric-collections", collection())
        started = api.post("/v2/evaluate", {"metricCollection": "tools", "testCases": [case()]})
        api.delete("/v2/metric-collections/tools")
        assert api.get(f"/v2/test-runs/{started['id']}")["status"] == "IN_PROGRESS"
    with any_workspace.store.read() as tx:
        (job,) = jobs.list_jobs(tx, 1, EVERYTHING).items

    async def at_once(times):
        runs = (run_job(any_workspace, 1, job.kind, job.payload) for _ in range(times))
        await asyncio.gather(*runs)

    asyncio.run(at_once(3))
    asyncio.run(at_once(1))
    assert [(s.metric, s.value) for s in all_scores(any_workspace)] == [("Tool Correctness", 1)]


def test_on_demand_a_score_is_replaced_only_when_that_is_asked_for(api):
    def score(path, **more):
        api.post(f"/v2/evaluate/{path}", {"metricCollection": "tools", **more})
        assert api.drain() == []
        return results(api.get(f"/v2/{path}"))

    api.post("/v2/metric-collections", collection(sampleRate=0))
    api.post("/v2/traces", trace("a/b"))
    assert score("traces/a/b") == score("spans/a/b-llm") == {"Tool Correctness": 1}
    api.post("/v2/traces", trace("a/b", toolsCalled=[{"name": "other"}]))
    assert score("traces/a/b") == {"Tool Correctness": 1}
    assert score("traces/a/b", overwriteMetrics=True) == {"Tool Correctness": 0}
    assert len(all_scores(api.workspace)) == 3
    for missing in ("traces/x", "spans/x", "threads/x"):
        api.refused(404, "POST", f"/v1/evaluate/{missing}", {"metricCollection": "tools"})


def test_a_thread_is_scored_as_a_conversation(fake_judge, api):
    api.post("/v2/metric-collections", collection("chat", "Role Adherence", multiTurn=True))
    api.post("/v2/metric-collections", collection())
    api.post("/v2/traces", trace("t2", 10, "second question", threadId="u/1"))
    api.post("/v2/traces", trace("t1", 20, "first question", threadId="u/1"))
    api.refused(422, "POST", "/v2/evaluate/threads/u/1", {"metricCollection": "tools"})
    api.post("/v2/evaluate/threads/u/1", {"metricCollection": "chat", "chatbotRole": "a pirate"})
    assert api.drain() == []
    assert results(api.get("/v2/threads/u/1")) == {"Role Adherence": 1}
    prompt = fake_judge.prompts[0]
    assert "a pirate" in prompt and prompt.index("first question") < prompt.index("second question")
    assert api.get("/v2/metrics-data", multiTurn=True)["metricsData"][0]["threadId"] == "u/1"


def test_traces_that_name_an_open_test_run_become_its_cases(api):
    api.post("/v2/metric-collections", collection())
    opened = api.post("/v2/test-runs", {"metricCollection": "tools"})["id"]
    assert api.get(f"/v2/test-runs/{opened}")["status"] == "IN_PROGRESS"
    for uuid, expected in (("t1", [{"name": "other"}]), ("t2", TOOLS), ("t1", TOOLS)):
        api.post("/v2/traces", trace(uuid, testRunId=opened, expectedTools=expected))
        api.drain()
    done = api.get(f"/v2/test-runs/{opened}")
    assert (done["status"], done["totalTests"], done["testsPassed"]) == ("COMPLETED", 2, 2)


def test_an_upload_may_number_its_conversations_apart_from_its_other_cases(api):
    chat = {"order": 0, "success": False, "turns": [{"role": "user", "content": "Hi"}]}
    both = {"testCases": [case(order=0, success=True)], "conversationalTestCases": [chat]}
    done = api.get(f"/v2/test-runs/{api.post('/v1/test-run', both)['id']}")
    assert (done["totalTests"], done["testsPassed"], done["testsFailed"]) == (2, 1, 1)


def test_an_upload_is_complete_once_its_announced_cases_are_in_and_a_resend_adds_none(any_api):
    def scored(order, **result):
        results = [{"name": "Mine", "threshold": 0.5} | result] * 2
        return case(order=order, success=order == 0, metricsData=results)

    first = {"testCases": [scored(0, score=7)], "testPassed": 1, "testFailed": 1}
    reply = any_api.request("POST", "/v1/test-run", first).json()
    uploaded = reply["data"]["id"]
    assert reply["link"].endswith(f"/batches/{uploaded}")
    assert any_api.get(f"/v1/test-runs/{uploaded}")["status"] == "IN_PROGRESS"
    for _ in range(2):
        rest = [scored(1, score=0.9, error="The judge timed out.")]
        any_api.put("/v1/test-run", {"testRunId": uploaded, "testCases": rest})
    done = any_api.get(f"/v1/test-runs/{uploaded}")
    assert (done["status"], done["testsPassed"], done["testsFailed"]) == ("COMPLETED", 1, 1)
    assert [results(each) for each in done["testCases"]] == [
        {"Mine": 7, "Mine (2)": 7},
        {"Mine": None, "Mine (2)": None},
    ]


def test_kill_9_in_the_middle_of_500_cases_leaves_each_score_exactly_once(fake_judge, db, serve):
    Path("pentad.toml").write_text("[jobs]\nlease_seconds = 2\nat_once = 4\n")
    gate = threading.Event()

    def hold_the_second_half(call):
        if len(fake_judge.calls) > 250:  # more than four jobs hold, so some have saved
            gate.wait(60)
        return call.valid()

    fake_judge.respond = hold_the_second_half
    cases = [case(f"q{n}") for n in range(500)]
    metrics = ("Task Completion", "Tool Correctness")
    first = serve("--db", db)
    first.post("/v1/metric-collections", collection("both", *metrics))
    started = first.post("/v1/evaluate", {"metricCollection": "both", "llmTestCases": cases})
    workspace = open_workspace(db=db)
    try:
        until(lambda: len(fake_judge.calls) > 250 and all_scores(workspace))
        first.kill()
    finally:
        gate.set()  # or closing the judge would wait a minute for each call
    assert 0 < len(all_scores(workspace)) < 1000

    second = serve("--db", db)
    until(lambda: second.get("/v2/test-runs", status="COMPLETED")["testRuns"])
    done = second.get(f"/v2/test-runs/{started['id']}")
    assert (done["totalTests"], done["testsPassed"]) == (500, 500)
    stored = Counter((score.run_id, score.metric) for score in all_scores(workspace))
    assert stored == Counter((each["id"], name) for each in done["testCases"] for name in metrics)
    workspace.store.close()
