"""A judge that is away costs time, and never a score, an attempt or a word of untruth."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import pentad
from pentad.board.build import build_board
from pentad.judge_calls import waiting
from pentad.judges import throttle
from pentad.store.queue import jobs
from tests.support.fake_judge import Answer
from tests.support.production import arrive, collection, queued, rule, scores, trace, work
from tests.support.server import in_process, until, with_settings
from tests.support.verifier import real_verifier

QUICK = {"jobs": {"attempts": 1, "retry_seconds": 0}, "online": {"quiet_seconds": 0}}
OUTAGES = [
    ("down", Answer(status=503)),
    ("down", Answer(hang_up=True)),
    ("down", Answer(body=b"<html>Back soon</html>")),
    ("down", Answer(status=404)),
    ("key", Answer(status=401)),
    ("key", Answer(status=403)),
    ("credit", Answer(status=429, error={"code": "insufficient_quota"})),
    ("rate_limit", Answer(status=429, retry_after=86400)),
]
CASES = [
    {
        "input": f"When does shop {n} open?",
        "output": f"Shop {n} opens at nine.",
        "expected": "nine",
        "sources": [f"Shop {n} opens at nine."],
        "grader": "judge",
    }
    for n in range(3)
]
METRICS = ["Task Completion", "Exact Match", "success"]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(throttle, "FIRST_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr(waiting, "PROBE_SECONDS", 0.05)


def all_waiting(workspace, count):
    return until(
        lambda: queued(workspace), lambda left: [bool(j.wait_cause) for j in left] == [True] * count
    )


def statuses(workspace):
    return sorted((score.metric, score.status) for score in scores(workspace))


def test_work_waits_out_every_kind_of_outage_and_says_why(fake_judge, any_workspace):
    with in_process(any_workspace, **QUICK) as api:
        workspace = api.workspace
        rule(workspace, collection(workspace).name)
        arrive(workspace, trace("first"))
        assert api.drain() == []
        for number, (cause, answer) in enumerate(OUTAGES, 1):
            fake_judge.respond = lambda call, answer=answer: answer
            arrive(workspace, trace(f"t{number}"))
            (job,) = all_waiting(workspace, 1)
            assert (job.wait_cause, job.attempts, len(scores(workspace))) == (cause, 0, number)
            assert f'awaiting_judge{{cause="{cause}"}} 1' in api.request("GET", "/metrics").text
            fake_judge.respond = None
            assert api.drain() == []
        assert statuses(workspace) == [("Task Completion", "scored")] * (1 + len(OUTAGES))


def test_what_needs_no_judge_goes_on_and_the_board_says_what_waits(fake_judge, workspace, cli):
    fake_judge.respond = lambda call: Answer("Incorrect key", status=401)
    with in_process(workspace, **QUICK) as api:
        workspace = api.workspace
        rule(workspace, collection(workspace, "watch", "Task Completion", "Exact Match").name)
        arrive(workspace, *(trace(f"t{n}", expected="an answer") for n in range(40)))
        all_waiting(workspace, 40)
        assert statuses(workspace) == [("Exact Match", "scored")] * 40
        (wait,) = api.get("/api/board", production=True)["jobs"]["waiting"]
        assert (wait["cause"], wait["jobs"]) == ("key", 40) and "Check its key" in wait["reason"]
        assert api.get("/v2/jobs")["waiting"] == [wait]
        for printed in (cli("board", "--production").stdout, cli("jobs", "list").stdout):
            assert "once it is back: 40 jobs" in " ".join(printed.split())
        for path in ("/jobs", "/production"):
            page = api.request("GET", path).text
            assert "40 jobs wait for a judge" in page and "Check its key" in page


def test_a_judge_that_hangs_holds_neither_the_queue_nor_its_own_return(
    fake_judge, workspace, monkeypatch
):
    monkeypatch.setattr(throttle, "SILENCE_SECONDS", 0.6)
    fake_judge.respond = lambda call: Answer(latency=600)
    settings = QUICK | {"jobs": QUICK["jobs"] | {"at_once": 4}, "judging": {"concurrency": 2}}
    with in_process(workspace, **settings) as api:
        workspace = api.workspace
        collection(workspace), collection(workspace, "free", "Exact Match")
        arrive(workspace, *(trace(f"t{n}", metric_collection="watch") for n in range(8)))
        arrive(workspace, trace("free", metric_collection="free", expected="an answer"))
        until(lambda: statuses(workspace) == [("Exact Match", "scored")])
        until(lambda: sum(call.is_probe for call in fake_judge.calls) > 1)
        fake_judge.respond = None
        assert api.drain() == []  # in less than the 120 s after which a call times out
        assert [status for _, status in statuses(workspace)] == ["scored"] * 9


@pytest.fixture
def judged(fake_judge, workspace):
    """The judge checks the claims too."""
    return replace(
        workspace, settings=replace(workspace.settings, verifier=workspace.settings.judge)
    )


def upload(api):
    collection(api.workspace, "all", *METRICS)
    files = {"file": ("b.jsonl", "\n".join(map(json.dumps, CASES)))}
    assert api.request("POST", "/api/batches", files=files, data={"collection": "all"}).is_success


def assert_complete(workspace):
    board = build_board(workspace.store, workspace.batch("b"), workspace.settings)
    assert board.unfinished == [] and board.figures["claim_verified_rate"].n == 3
    assert board.figures["pass_at_1"].n == 3
    assert statuses(workspace) == sorted([(metric, "scored") for metric in METRICS] * 3)


def test_an_upload_waits_with_its_grades_claims_and_scores(fake_judge, judged):
    fake_judge.respond = lambda call: Answer(status=402)
    with in_process(judged, **QUICK) as api:
        upload(api)
        all_waiting(judged, 1)
        status = api.get("/api/batches/b")
        assert status["pending"] == 1 and status["waiting"][0]["cause"] == "credit"
        assert statuses(judged) == [("Exact Match", "scored")] * 3
        assert "credit" in api.get("/api/board", batch="b")["unfinished"][0]
        page = api.request("GET", "/jobs/batch?name=b").text
        assert "Waiting for a judge" in page and "has finished" not in page
        assert "Not measured yet" in api.request("GET", "/batches/b").text
        fake_judge.respond = None
        assert api.drain() == []
    assert_complete(judged)


def test_a_retry_redoes_the_grade_claims_and_scores_of_the_run_that_defeated_the_judge(
    fake_judge, judged
):
    fake_judge.respond = lambda call: Answer(status=500) if "hop 1" in call.prompt else None
    with in_process(judged, **QUICK) as api:
        upload(api)
        (failed,) = api.drain()
        assert "answers other questions" in failed.error
        assert [status for _, status in statuses(judged)] == ["scored"] * 7
        assert api.get("/api/board", batch="b")["jobs"]["failed"] == 1
        assert "1 job has failed" in api.request("GET", "/batches/b").text
        fake_judge.respond = None
        assert api.post("/v2/jobs/retry", {}) == {"retried": 1}
        assert api.drain() == []
    assert_complete(judged)


def test_of_a_jobs_cases_only_the_one_at_fault_is_set_aside(fake_judge, workspace):
    fake_judge.respond = lambda call: Answer(status=500) if "poison" in call.prompt else None
    cases = [{"input": text, "actualOutput": "Yes."} for text in ("a?", "poison?", "b?")]
    with in_process(workspace, **QUICK) as api:
        collection(workspace)
        api.post("/v2/evaluate", {"metricCollection": "watch", "testCases": cases})
        (failed,) = api.drain()
        run_id = failed.error.removeprefix("On ").partition(":")[0]
        assert api.get(f"/api/runs/{run_id}")["input"] == "poison?"
        assert statuses(workspace) == [("Task Completion", "scored")] * 2


def test_a_score_that_rests_on_a_prose_grade_does_not_run_ahead_of_it(workspace, monkeypatch):
    real_verifier("en")
    monkeypatch.setattr(jobs, "GRADES_AT_ONCE", 0)  # as behind a long backlog of them
    workspace = replace(workspace, settings=replace(workspace.settings, verifier="local"))
    collection(workspace, "watch", "success")
    prose = {
        "input": "What is the capital of France?",
        "expected": "Paris is the capital of France.",
    }
    output = "The French capital has long been the city of Paris."
    arrive(workspace, trace(**prose, output=output, metric_collection="watch"))
    assert [job.kind for job in work(workspace)] == ["grade"]
    assert [(score.status, score.value) for score in scores(workspace)] == [("scored", 1)]


def test_a_spending_cap_makes_jobs_wait(fake_judge, workspace):
    rule(workspace, collection(workspace).name)
    arrive(workspace, trace())
    (job,) = work(with_settings(workspace, judging={"daily_cost_usd": 0}))
    assert job.wait_cause == "cap" and scores(workspace) == []
    with in_process(workspace, **QUICK) as api:
        assert api.drain() == [] and len(scores(workspace)) == 1


def test_a_command_stops_at_once_for_a_judge_that_never_answered(fake_judge, judged, monkeypatch):
    Path("pentad.toml").write_text(f'verifier = "{judged.settings.judge}"')
    monkeypatch.delenv("PENTAD_VERIFIER", raising=False)
    monkeypatch.setattr(throttle, "CLOSED_SECONDS", 0)
    fake_judge.respond = lambda call: Answer(status=401)
    report = pentad.evaluate(CASES, metrics=METRICS, batch="b")
    (said,) = report.board["unfinished"]
    assert "3 grades, 3 cross-examinations, 6 scores" in said and "Check its key" in said
    assert not report.passed and report.metrics["Task Completion"].mean is None
    assert statuses(judged) == [("Exact Match", "scored")] * 3
    fake_judge.respond = None
    pentad.evaluate(CASES, metrics=METRICS, batch="b")
    assert_complete(judged)


def test_a_command_waits_for_a_judge_that_went_away(fake_judge):
    Path("pentad.toml").write_text("[judging]\nconcurrency = 1\n")
    fake_judge.script(None, *[Answer(status=401)] * 4)
    cases = [{"input": f"Question {n}?", "output": "Yes."} for n in range(5)]
    report = pentad.evaluate(cases, metrics=["Task Completion"])
    assert report.passed and report.metrics["Task Completion"].scored == 5
