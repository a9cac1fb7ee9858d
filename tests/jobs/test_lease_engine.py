import asyncio
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pentad.jobs import lease, work
from pentad.jobs.lease import LeaseEngine
from pentad.model.errors import BusyError, InputError
from pentad.store.engine.paging import EVERYTHING
from pentad.store.queue import jobs
from pentad.store.queue.jobs import NewJob
from tests.support.masks import hidden
from tests.support.server import Api, in_process, until, with_settings


@pytest.fixture
def enqueue(monkeypatch):
    """Queue jobs that call a function."""

    def add(workspace, function, count=1):
        monkeypatch.setitem(sys.modules, "job_under_test", SimpleNamespace(work=function))
        monkeypatch.setitem(work.KINDS, "test", "job_under_test:work")
        with workspace.store.write() as tx:
            jobs.enqueue(tx, 1, [NewJob("test", str(n), {"n": n}) for n in range(count)])

    return add


def run_engines(workspace, count=1, **settings):
    """Until no job is left to do. Returns the failed ones."""
    with ExitStack() as running:
        for _ in range(count):
            engine = LeaseEngine(with_settings(workspace, jobs={"retry_seconds": 0} | settings))
            engine.start()
            running.callback(engine.stop)
        return Api(None, None, workspace).drain()


def test_two_engines_do_each_job_once(any_workspace, enqueue):
    done = Counter()

    async def count(workspace, payload):
        done[payload["n"]] += 1
        await asyncio.sleep(0.01)

    enqueue(any_workspace, count, 60)
    assert run_engines(any_workspace, 2, at_once=4) == []
    assert done == Counter(range(60))


@pytest.mark.parametrize(
    ("error", "failures", "calls", "kept"),
    [
        (RuntimeError("boom"), 2, 3, []),
        (RuntimeError("sk-" + "a" * 30), 99, 3, ["RuntimeError: §"]),
        (InputError("It never will."), 99, 1, ["It never will."]),
        (BusyError("Later."), 5, 6, []),
    ],
)
def test_what_becomes_of_a_job_that_raises(workspace, enqueue, error, failures, calls, kept):
    made = []

    async def flaky(workspace, payload):
        made.append(payload)
        if len(made) <= failures:
            raise error

    enqueue(workspace, flaky)
    assert [hidden(job.error) for job in run_engines(workspace, attempts=3)] == kept
    assert len(made) == calls


@pytest.mark.parametrize(("method", "most_claimed"), [("GET", 1), ("POST", 8)])
def test_after_a_read_jobs_are_claimed_singly_and_still_gather(
    workspace, enqueue, monkeypatch, method, most_claimed
):
    claim, claimed, all_here = jobs.claim, [], asyncio.Barrier(8)

    def counting_claim(*arguments):
        claimed.append(claim(*arguments))
        return claimed[-1]

    async def wait_for_the_others(workspace, payload):
        await all_here.wait()

    monkeypatch.setattr(jobs, "claim", counting_claim)
    monkeypatch.setattr(lease, "GIVE_WAY_SECONDS", 600)
    with in_process(workspace) as api:
        api.request(method, "/v2/traces")
        enqueue(workspace, wait_for_the_others, 8)
        assert api.drain() == []
    assert max(map(len, claimed)) == most_claimed


def test_a_job_of_an_unknown_kind_is_kept(workspace):
    with workspace.store.write() as tx:
        jobs.enqueue(tx, 1, [NewJob("from the future", "a", {})])
    assert "Upgrade" in run_engines(workspace)[0].error


def test_a_job_whose_end_cannot_be_written_is_done_again(workspace, enqueue, monkeypatch):
    finish, calls = jobs.finish, []

    async def note(workspace, payload):
        calls.append(payload)

    def finish_the_second_time(tx, job):
        if len(calls) == 1:
            raise BusyError("The disk is full.")
        finish(tx, job)

    monkeypatch.setattr(jobs, "finish", finish_the_second_time)
    enqueue(workspace, note)
    assert run_engines(workspace) == [] and len(calls) == 2


def test_a_job_that_blocks_stops_neither_requests_nor_its_heartbeat(workspace, enqueue):
    started, release = threading.Event(), threading.Event()

    async def block(workspace, payload):
        started.set()
        release.wait(30)

    def may_take_over():
        with workspace.store.read() as tx:
            return jobs.any_claimable(tx, "another worker")

    enqueue(workspace, block)
    with in_process(workspace, jobs={"lease_seconds": 0.4}) as api:
        assert started.wait(30)
        time.sleep(0.5)
        until(may_take_over, lambda may: not may, seconds=10)
        assert api.get("/v2/traces")["traces"] == []
        release.set()
        assert api.drain() == []


def test_stopping_gives_running_jobs_back_at_once(workspace, enqueue):
    started = threading.Event()

    async def wait(workspace, payload):
        started.set()
        await asyncio.sleep(600)

    enqueue(workspace, wait)
    with in_process(workspace):
        assert started.wait(30)
    with workspace.store.read() as tx:
        assert [(job.status, job.attempts) for job in jobs.list_jobs(tx, 1, EVERYTHING).items] == [
            ("queued", 0)
        ]
