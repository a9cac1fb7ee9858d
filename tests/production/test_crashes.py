"""benchmarks/durability.py does the same at length."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from pentad.ingest.record import prepare, record
from pentad.store.queue import jobs
from pentad.store.queue.workers import live_workers
from pentad.store.schema.jobs import jobs as job_table
from pentad.store.schema.judging import judge_turns
from tests.support.crashes import Site
from tests.support.fake_judge import Answer
from tests.support.production import arrive, queued, scores, trace
from tests.support.server import until, with_settings

QUICK = "[online]\nquiet_seconds = 0.1\n[jobs]\nlease_seconds = 1.5\nretry_seconds = 0.1\n"
ONLY_WORKERS = f"{QUICK}in_server = false\nat_once = 4\n"


def assert_whole(tally):
    assert tally.acknowledged_spans and not any(tally[1:]), tally


def workers_of(site):
    with site.workspace.store.read() as tx:
        return live_workers(tx)


def test_killing_the_server_loses_no_span_and_doubles_no_score(fake_judge):
    fake_judge.latency = 0.2
    with Site("pentad.db", fake_judge, QUICK) as site:
        site.start_load(senders=2, pause=0.1)
        for _ in range(3):
            server = site.server()
            site.await_more_spans(20)
            until(lambda: site.jobs()["running"])
            site.kill(server)
        site.server()
        assert_whole(site.tally())


def test_two_servers_outlive_a_killed_worker_and_a_crash_of_postgresql(fake_judge, own_postgres):
    fake_judge.latency = 600  # so that the worker dies with a job in hand
    with Site(own_postgres.url, fake_judge, ONLY_WORKERS) as site:
        doomed = site.worker()
        site.server(), site.server(), doomed.ready()
        site.start_load(senders=2, pause=0.5)
        until(lambda: fake_judge.in_flight)
        doomed.kill()
        fake_judge.latency = 0.3
        survivor = site.worker().ready()
        until(lambda: "Taking over" in survivor.log)

        asked = len(fake_judge.calls)
        until(lambda: len(fake_judge.calls) > asked)
        own_postgres.crash()
        until(lambda: 503 in site.statuses)
        own_postgres.start()
        site.await_more_spans(8)
        assert_whole(site.tally())

        until(lambda: len(workers_of(site)) == 1)
        survivor.process.terminate()
        assert survivor.process.wait(30) == 0
        assert workers_of(site) == set()


def test_workers_share_a_rate_limit_and_keep_failed_jobs(fake_judge, postgres_url, cli):
    calls = []
    fake_judge.respond = lambda call: calls.append(time.time())
    settings = f"{ONLY_WORKERS}attempts = 1\n[judging]\nrequests_per_minute = 360\nretries = 0\n"
    # A worker that seems dead for a moment has its calls made again.
    settings = settings.replace("lease_seconds = 1.5", "lease_seconds = 4")
    with Site(postgres_url, fake_judge, settings) as site:
        site.environment["DBOS__CLOUD"] = "true"  # which DBOS would refuse to start with
        for worker in [site.worker(), site.worker()]:
            worker.ready()
        until(lambda: len(workers_of(site)) == 2)
        workspace = with_settings(site.workspace, online={"quiet_seconds": 0})
        began = time.time()
        arrive(workspace, *(trace(f"t{n}") for n in range(24)))
        site.drain()
        assert len(scores(workspace)) == len(calls) == 24
        # Both book their turns in one row, and wait for them. Late calls can come bunched.
        with workspace.store.read() as tx:
            last_turn = tx.execute(sa.select(judge_turns.c.last_turn)).scalar_one()
        assert began + 23 / 6 < last_turn < calls[-1] + 0.01

        # Each worker sits out an outage, which uses no attempt.
        fake_judge.respond = lambda call: Answer(status=401)
        arrive(workspace, trace("patient"))
        until(lambda: any(job.wait_cause for job in queued(workspace)))
        fake_judge.respond = None
        site.drain()
        assert len(scores(workspace)) == 25

        fake_judge.respond = lambda call: None if call.is_probe else Answer(status=503)
        arrive(workspace, trace("unlucky"))
        site.drain()
        assert "0 running, 1 failed" in cli("jobs", "list", "--db", postgres_url).stdout
        fake_judge.respond = None
        assert cli("jobs", "retry", "--db", postgres_url).returncode == 0
        site.drain()
        assert len(scores(workspace)) == 26

        def workflows():
            with workspace.store.read() as tx:
                count = "SELECT count(*) FROM pentad_dbos.workflow_status"
                return tx.exec_driver_sql(count).scalar()

        until(lambda: workflows() == 0)

        # As in a restored backup: the job is DBOS's, and DBOS has never heard of it.
        with workspace.store.write() as tx:
            record(tx, workspace, [prepare(trace("lost"), workspace.settings)])
            assert jobs.claim(tx, "dbos/before", 1, None)
        site.drain()
        assert len(scores(workspace)) == 27


JUDGE_THAT_KILLS = """\
#!/bin/sh
if grep -q poison; then kill -9 $PPID; else sleep 0.3; fi
echo '{"reason": "Done.", "score": 1}'
"""


@pytest.mark.parametrize("engine", ["server", "worker"])
def test_only_the_item_that_kills_its_process_is_set_aside(fake_judge, request, engine):
    Path("judge").write_text(JUDGE_THAT_KILLS)
    Path("judge").chmod(0o700)
    db = request.getfixturevalue("postgres_url") if engine == "worker" else "pentad.db"
    settings = "[jobs]\nlease_seconds = 0.6\nattempts = 1\n[judging]\nconcurrency = 8\n"
    with Site(db, fake_judge, settings) as site:
        site.environment["PENTAD_JUDGE"] = f"command:{Path('judge').resolve()}"
        workspace = with_settings(site.workspace, online={"quiet_seconds": 0})
        arrive(workspace, *map(trace, ["t1", "t2", "poison", "t3"]))
        with workspace.store.write() as tx:  # all have been in hand at two deaths already
            tx.execute(job_table.update().values(takeovers=jobs.SUSPECT_AFTER_TAKEOVERS - 1))
        with suppress(AssertionError):  # it may be dead before it has said where it listens
            assert getattr(site, engine)().process.wait(60) == -9
        survivor = getattr(site, engine)()
        site.drain()
        (failed,) = queued(workspace)
        assert failed.payload["run_id"] == "poison" and "even alone" in failed.error
        assert sorted(score.run_id for score in scores(workspace)) == ["t1", "t2", "t3"]
        assert survivor.process.poll() is None


def test_a_worker_says_what_it_lacks(cli, monkeypatch):
    on_sqlite = cli("worker")
    assert on_sqlite.returncode == 2 and "postgresql://" in on_sqlite.stderr
    monkeypatch.delitem(sys.modules, "pentad.jobs.dbos_engine")
    monkeypatch.setitem(sys.modules, "dbos", None)
    assert "'workers' extra" in cli("worker").stderr
