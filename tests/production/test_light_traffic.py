"""Claims are checked with no rule, while traces are few. The live LangGraph test sees it done."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from pentad.ingest.record import prepare, record
from pentad.model.run import Run, Source
from pentad.production.light_traffic import check_job
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.store.schema.runs import runs
from tests.support.production import queued
from tests.support.server import with_settings
from tests.support.verifier import real_verifier


def checks_after(workspace, ids, verifier="local", **fields):
    light = with_settings(workspace, online={"light_traffic": 2})
    light = replace(light, settings=replace(light.settings, verifier=verifier))
    fields = {"output": "It is open.", "sources": [Source("1", "It is open.")]} | fields
    with light.store.write() as tx:
        record(tx, light, [prepare(Run(run_id=id_, **fields), light.settings) for id_ in ids])
    return [job.payload["run_ids"] for job in queued(workspace) if job.kind == "check"]


def test_only_light_traffic_is_checked(any_workspace):
    assert checks_after(any_workspace, "ab") == [["a", "b"]]
    assert checks_after(any_workspace, "c") == [["a", "b"]]


def test_traffic_is_light_by_its_arrival_and_not_by_its_clocks(workspace):
    checks_after(workspace, "xyz", started_at=now() + timedelta(hours=1))
    with workspace.store.write() as tx:
        tx.execute(runs.update().values(recorded_at=now() - timedelta(hours=1)))
    for run_id in "abc":
        found = checks_after(workspace, run_id)
    assert found == [["a"], ["b"]]


@pytest.mark.parametrize(
    "other",
    [
        {"verifier": "none"},
        {"verifier": "openai:m"},
        {"verifier": "localai"},
        {"sources": None},
        {"metric_collection": "x"},
    ],
)
def test_nothing_is_paid_for_or_done_in_vain(workspace, other):
    assert checks_after(workspace, "a", **other) == []


@pytest.mark.parametrize("verifier", ["local", "local+openai:m"])
def test_no_judge_is_asked_unasked(fake_judge, workspace, verifier):
    real_verifier()
    said = "The Douro crosses Porto, where Ana works, and Lisbon lies on the Tagus"
    sources = [Source("1", "The Douro crosses Porto."), Source("2", "Ana works in Porto.")]
    checks_after(workspace, "a", verifier, output=f"{said} [1][2].", sources=sources)
    judged = replace(workspace.settings, judge="openai:m", verifier=verifier)
    asyncio.run(check_job(replace(workspace, settings=judged), {"run_ids": ["a"]}))
    with workspace.store.read() as tx:
        assert load_runs(tx, workspace.runs(["a"]))[0].verdicts
    assert fake_judge.calls == []


def test_a_rule_takes_over(workspace, cli):
    assert cli("rules", "create", "all", "traces", "--collection", "basic").returncode == 0
    assert checks_after(workspace, "a") == []
