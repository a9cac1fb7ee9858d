import asyncio
import json
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from pentad.jobs.work import run_job
from pentad.judge_calls.waiting import Waiting
from pentad.model.collection import MetricSetting
from pentad.model.run import MISSING_ROOT, Source, Span
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.production.filters import parse_filter
from pentad.production.offline import Sweep, run_sweep
from pentad.production.owed import score_wanted
from pentad.production.rules import store_rule
from pentad.production.wanted import Rulebook
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.store.scoring.scores import save_scores, thread_scores
from tests.support import routes
from tests.support.fake_judge import Answer
from tests.support.needs import ROOT
from tests.support.production import (
    arrive,
    collection,
    queued,
    rule,
    scores,
    trace,
    wait_of,
    work,
)
from tests.support.server import in_process, with_settings
from tests.support.word_verifier import rule_by_words


def test_a_trace_and_a_span_that_name_a_collection_are_scored_on_arrival(any_workspace):
    with in_process(any_workspace, online={"quiet_seconds": 0}) as api:
        api.post("/v2/metric-collections", routes.collection())
        sent = routes.trace(metricCollection="Tools")
        sent["spans"][0]["metricCollection"] = "tools"
        api.post("/v2/traces", sent)
        assert api.drain() == []
        for path in ("/v2/traces/t1", "/v2/spans/t1-llm"):
            [result] = api.get(path)["metricsData"]
            assert (result["name"], result["score"]) == ("Tool Correctness", 1)


def test_what_nobody_wants_scored_queues_nothing(workspace):
    collection(workspace)
    collection(workspace, "never", sample_rate=0)
    rule(workspace, name="off", enabled=False)
    rule(workspace, name="rate", sample_rate=0)
    rule(workspace, name="vips", sample_rate=0, filters=parse_filter(["tags=vip"], "run"))
    arrive(
        workspace,
        trace("plain"),
        trace("unknown", metric_collection="no such"),
        trace("multi-turn", metric_collection="chat"),
        trace("unsampled", metric_collection="never"),
        trace("running", metric_collection="watch", status="running"),
        trace("case", metric_collection="watch", batch_id="b", task_id="t", attempt=1),
    )
    assert queued(workspace) == []


def test_a_rules_filter_runs_after_the_traces_are_stored_and_once_for_all(any_workspace):
    workspace, sent = any_workspace, []
    collection(workspace)
    rule(workspace, filters=parse_filter(["tags=vip"], "run"))
    sa.event.listen(
        workspace.store.engine, "before_cursor_execute", lambda *call: sent.append(call)
    )
    rootless = trace("rootless", tags=["vip"], marks=[MISSING_ROOT])
    arrive(workspace, trace("plain"), trace("whole", tags=["vip"]), rootless)
    assert not [call for call in sent if "runs.tags" in call[2]]
    [job] = queued(workspace)
    asyncio.run(run_job(workspace, workspace.project_id, job.kind, job.payload))
    assert len([call for call in sent if "json_" in call[2] and "runs.tags" in call[2]]) == 1
    waits = {each.payload["run_id"]: wait_of(each) for each in queued(workspace)[1:]}
    assert waits.keys() == {"whole", "rootless"} and waits["whole"] <= 5 < 200 < waits["rootless"]


def test_a_trace_is_scored_once_after_its_root_and_a_quiet_time(fake_judge, workspace):
    collection(workspace)
    rule(workspace)
    arrive(workspace, trace(output=None, marks=[MISSING_ROOT]))
    assert wait_of(*queued(workspace)) > 200
    arrive(workspace, trace())
    [first] = queued(workspace)
    assert (first.due_at - first.created_at).total_seconds() > 0 and wait_of(first) <= 5
    arrive(workspace, trace())
    assert queued(workspace)[0].due_at > first.due_at
    assert work(workspace) == []
    arrive(workspace, trace())
    assert work(workspace) == []
    assert len(fake_judge.calls) == 1
    assert [score.status for score in scores(workspace)] == ["scored"]


def test_a_trace_whose_root_never_comes_is_scored_and_again_if_it_does(fake_judge, workspace):
    collection(workspace)
    rule(workspace)
    arrive(workspace, trace(output="half", marks=[MISSING_ROOT]))
    work(workspace)
    arrive(workspace, trace(output="whole"))
    work(workspace)
    assert len(scores(workspace)) == 2 and "whole" in fake_judge.prompts[-1]


def test_a_clients_clock_decides_nothing_and_a_restart_loses_nothing(fake_judge, workspace):
    collection(workspace)
    rule(workspace)
    workspace = with_settings(workspace, online={"quiet_seconds": 0})
    with in_process(workspace, jobs={"in_server": False}) as api:
        api.post("/v2/traces", routes.trace("long") | routes.times(7200, lasting=7200))
        api.post("/v2/traces", routes.trace("early", seconds_ago=-3600))
    assert scores(workspace) == []
    with in_process(workspace) as api:
        assert api.drain() == []
    assert sorted(s.run_id for s in scores(workspace)) == ["early", "long"]


PICK = """
import json, sys
from pentad.workspace import open_workspace
from tests.support.production import arrive, queued, trace
workspace = open_workspace(db=sys.argv[1])
arrive(workspace, *(trace(f"t{n}", expected="a", metric_collection="watch") for n in range(10_000)))
print(json.dumps([job.payload["run_id"] for job in queued(workspace)]))
"""


def test_two_rates_multiply_in_every_process_and_on_demand_ignores_both(workspace, cli, tmp_path):
    metric = MetricSetting(metric="Exact Match", sample_rate=0.4)
    watch = collection(workspace, "watch", metric, sample_rate=0.5)
    assert cli("backup", "second.db").returncode == 0
    command = [sys.executable, "-c", PICK, tmp_path / "second.db"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as second:
        named = {"expected": "a", "metric_collection": "watch"}
        arrive(workspace, *(trace(f"t{n}", **named) for n in range(10_000)))
        picked = json.load(second.stdout)
    assert len(picked) == pytest.approx(2000, abs=120)  # three standard deviations
    assert {job.payload["run_id"] for job in queued(workspace)} == set(picked)

    def choose(tx):  # as each job does, but for all traces at once
        watching = Rulebook(tx, workspace.project_id)
        return [one for run in load_runs(tx, Selection()) for one in watching.of_trace(run)]

    asyncio.run(score_wanted(workspace, choose, Waiting()))
    assert {score.run_id for score in scores(workspace)} == set(picked)

    swept = asyncio.run(run_sweep(workspace, Sweep(collection=watch)))
    assert (swept.matched, swept.scored) == (10_000, 10_000 - len(picked))
    assert len(scores(workspace)) == 10_000


def test_collections_share_a_sample_and_a_rule_draws_by_itself(workspace):
    for name, rate in {"a": 0.1, "b": 0.1, "wide": 0.25, "all": 1}.items():
        rule(workspace, collection(workspace, name, sample_rate=rate).name)
    rule(workspace, "wide", name="halved", sample_rate=0.5)
    with workspace.store.read() as tx:
        watch = Rulebook(tx, workspace.project_id)
        picks = {
            each.name: {n for n in range(10_000) if watch.draw(each, f"t{n}")}
            for each in watch.rules
        }
    assert picks["a"] == picks["b"] < picks["wide"] > picks["halved"]
    assert len(picks["a"]) == pytest.approx(1000, abs=100) and len(picks["all"]) == 10_000
    assert len(picks["halved"]) == pytest.approx(len(picks["wide"]) / 2, abs=150)


def test_the_board_shows_how_many_a_sampled_mean_rests_on(workspace, cli):
    rule(workspace, collection(workspace, "watch", "Exact Match", sample_rate=0.5).name)
    arrive(
        workspace, *(trace(f"t{n}", expected="an answer", environment="live") for n in range(20))
    )
    work(workspace)
    sampled = len(scores(workspace))
    shown = cli("board", "--production", "--by", "environment").stdout
    assert 0 < sampled < 20 and f"1.00 n={sampled}" in shown


def test_a_span_rule_takes_only_its_kind_of_span(fake_judge, workspace):
    collection(workspace)
    rule(workspace, target="span", span_type="LLM")
    spans = [
        Span(kind=kind, seq=n, span_id=f"s{n}", input=f"in {n}", content="out")
        for n, kind in enumerate(["agent", "llm", "llm"])
    ]
    arrive(workspace, trace(spans=spans))
    work(workspace)
    assert [(s.target, s.span_id) for s in scores(workspace)] == [("span", "s1"), ("span", "s2")]


def test_a_thread_is_scored_after_each_idle_time(fake_judge, any_workspace):
    workspace = any_workspace
    collection(workspace, "talk", "Turn Relevancy", multi_turn=True)
    longer = parse_filter(["trace count>=2"], "thread")
    rule(workspace, "talk", target="thread", idle_seconds=120, filters=longer)

    def turn(n):
        started = now() + timedelta(seconds=n)
        arrive(workspace, trace(f"t{n}", thread_id="chat", started_at=started))
        assert 100 < wait_of(*queued(workspace)) <= 120
        assert work(workspace) == []
        with workspace.store.read() as tx:
            return thread_scores(tx, workspace.project_id, "chat", earlier=True)

    assert turn(1) == []
    assert [score.status for score in turn(2)] == ["scored"]
    assert len(turn(3)) == 2 and "ask t3" in "".join(fake_judge.prompts)


def test_collections_that_share_a_metric_do_not_take_turns(fake_judge, workspace):
    for name, threshold in {"first": 0.2, "second": 0.9}.items():
        shared = MetricSetting(metric="Task Completion", threshold=threshold)
        collection(workspace, name, shared, *["Exact Match"] * (name == "second"))
        rule(workspace, name, overwrite=True)
    for _ in range(3):
        arrive(workspace, trace(expected="an answer"))
        assert work(workspace) == []
    made = sorted((score.metric, score.collection) for score in scores(workspace))
    assert made == [("Exact Match", "second"), ("Task Completion", "first")]


def test_a_score_from_elsewhere_stays_unless_the_rule_overwrites(workspace):
    collection(workspace, "watch", "Exact Match")
    made = rule(workspace)
    arrive(workspace, trace(expected="an answer"))
    with workspace.store.write() as tx:
        reported = Score(run_id="t1", metric="Exact Match", status="scored", value=0.25)
        save_scores(tx, workspace.project_id, [reported])
    work(workspace)
    assert [score.value for score in scores(workspace)] == [0.25]
    store_rule(workspace, replace(made, overwrite=True))
    arrive(workspace, trace(expected="an answer"))
    work(workspace)
    assert [score.value for score in scores(workspace)] == [0.25, 1]


def test_a_job_that_runs_twice_adds_nothing_even_to_errors(any_workspace):
    workspace = any_workspace  # which has no judge
    collection(workspace, "watch", "Exact Match", "Task Completion")
    arrive(workspace, trace(expected="a", metric_collection="watch"))

    async def at_once():
        await asyncio.gather(*(run_job(workspace, 1, "score", {"run_id": "t1"}) for _ in range(3)))

    asyncio.run(at_once())
    work(workspace)
    made = {score.metric: score for score in scores(workspace)}
    assert len(scores(workspace)) == 2 and made["Exact Match"].value == 0
    assert made["Task Completion"].status == "error" and "judge" in made["Task Completion"].reason


def test_switching_a_rule_off_or_deleting_a_trace_drops_its_job(fake_judge, workspace):
    collection(workspace)
    made = rule(workspace)
    arrive(workspace, trace("ruled"), trace("gone", metric_collection="watch"))
    store_rule(workspace, replace(made, enabled=False))
    with workspace.store.write() as tx:
        delete_runs(tx, Selection(run_ids=["gone"]))
    assert work(workspace) == [] and fake_judge.calls == []


def test_a_job_that_keeps_failing_is_listed_and_can_be_retried(fake_judge, workspace, cli):
    workspace = with_settings(workspace, jobs={"attempts": 1}, judging={"retries": 0})
    collection(workspace)
    fake_judge.script(Answer(status=503), None, Answer(status=503))  # and a probe between
    arrive(workspace, trace(metric_collection="watch"))
    [failed] = work(workspace)
    listed = json.loads(cli("jobs", "list", "--status", "failed", "--json").stdout)
    assert listed["jobs"][0]["about"] == "t1" and "503" in listed["jobs"][0]["error"]
    assert "1 failed" in cli("jobs", "list").stdout and scores(workspace) == []
    assert cli("jobs", "retry", failed.job_id, failed.job_id + 1).returncode == 2
    assert "again: 1" in cli("jobs", "retry").stdout
    assert work(workspace) == [] and [s.status for s in scores(workspace)] == ["scored"]


def test_a_citation_metric_brings_the_entailment_figures_to_the_board(fake_judge, workspace):
    from pentad.board.build import build_board

    fake_judge.respond = rule_by_words
    settings = replace(workspace.settings, verifier=workspace.settings.judge)
    workspace = replace(workspace, settings=settings)
    collection(workspace, "watch", "Citation Recall")
    cited = {
        "output": "The shop opens at nine [1]. The shop sells red boats [1].",
        "sources": [Source("1", "The shop opens at nine.")],
    }
    arrive(workspace, trace(metric_collection="watch", **cited), trace("unwatched", **cited))
    assert work(workspace) == []  # writing the verdicts back has queued nothing
    board = build_board(workspace.store, Selection(production=True), settings)
    assert board.figures["claim_verified_rate"].value == 0.5
    assert [(score.run_id, score.value) for score in scores(workspace)] == [("t1", 0.5)]
    shown = board.to_json()
    assert shown["n_runs"] == 2 and shown["metrics"]["Citation Recall"]["scored"] == 1
