"""Whatever ails the database, a caller is told to try again, and the rest goes on."""

import asyncio
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psycopg
import pytest
from google.rpc.status_pb2 import Status

import pentad
from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.ingest.intake import Intake
from pentad.ingest.settle import settle_some
from pentad.model.errors import BusyError
from pentad.model.settings import Settings
from pentad.store.engine import health, postgresql, turns
from pentad.store.engine.statements import lock
from pentad.store.engine.store import Store
from pentad.workspace import Workspace, open_workspace
from tests.support import live, otlp
from tests.support.judging import numbered_cases, scores_of
from tests.support.needs import absent
from tests.support.postgres import PgBouncer, execute, pgbouncer_program, set_defaults
from tests.support.server import Api, in_process, until, without_background_work

TRACE = {"uuid": "t", "startTime": "2025-01-01T00:00:00Z", "endTime": "2025-01-01T00:00:01Z"}
COLLECTION = {"name": "c", "metricSettings": [{"metric": {"name": "Exact Match"}}]}
CONNECT, OPENED = postgresql._connect, postgresql._opened


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A store's wait also limits PostgreSQL's silence, and a slow host is no outage."""
    monkeypatch.setattr(postgresql, "_connect", lambda given, _: CONNECT(given, 30))
    monkeypatch.setattr(postgresql, "_opened", lambda tx, _, *more: OPENED(tx, 30, *more))


@contextmanager
def impatient():
    """For while PostgreSQL really is silent."""
    with (
        patch.multiple(postgresql, _connect=CONNECT, _opened=OPENED),
        patch.object(health, "ANSWER_SECONDS", 0.5),
    ):
        yield


@contextmanager
def serving(db, wait):
    workspace = Workspace(Store(db, lock_wait=wait), Settings())
    with closing(workspace.store), in_process(workspace, jobs={"in_server": False}) as api:
        yield api


def assert_retryable(api):
    """Each way of writing: by OTLP, from an async route, and from a thread."""
    export = otlp.post(api, otlp.encoded([otlp.span(1)]))
    assert export.headers["content-type"] == "application/x-protobuf"
    assert "gain" in Status.FromString(export.content).message or b"--db" in export.content
    for reply in (
        export,
        api.request("POST", "/v2/traces", TRACE),
        api.request("POST", "/v1/metric-collections", COLLECTION),
    ):
        assert (reply.status_code, reply.headers.get("retry-after")) == (503, "1"), reply.content
        assert b"127.0.0.1" not in reply.content and b"INSERT" not in reply.content


def health_of(api):
    reply = Api(api.http, None).request("GET", "/healthz")
    assert reply.status_code == 200 or reply.headers["retry-after"] == "1"
    return reply.json().get("error", "ready")


def assert_recovers(api):
    until(lambda: otlp.post(api, otlp.encoded([otlp.span(1)])).status_code == 200, seconds=20)
    until(lambda: health_of(api) == "ready", seconds=20)


def test_a_server_outlasts_a_crash_a_freeze_and_a_failover(own_postgres, caplog):
    if not pgbouncer_program():
        absent("PgBouncer is not installed")
    with (
        closing(PgBouncer(own_postgres.url)) as pooler,
        serving(f"{own_postgres.url}?password=tiger", 0.5) as direct,
        serving(pooler.url, 0.5) as pooled,
    ):
        with impatient(), own_postgres.suspended():
            for api in (direct, pooled):
                assert otlp.post(api, otlp.encoded([otlp.span(1)])).status_code == 503
                assert health_of(api) == "The store cannot be reached."
        own_postgres.crash()
        with impatient():
            for api in (direct, pooled):
                assert_retryable(api)
                assert health_of(api) == "The store cannot be reached."
                assert "postgres" not in api.refused(503, "GET", "/v2/traces").lower()
        own_postgres.start()
        own_postgres.restart(as_replica=True)
        for api in (direct, pooled):
            until(lambda api=api: health_of(api) == "The store is read-only.", seconds=20)
            assert_retryable(api)
            api.get("/v2/traces")
        own_postgres.promote()
        assert_recovers(direct)
        assert_recovers(pooled)
    assert "tiger" not in caplog.text and "127.0.0.1" not in caplog.text


def test_a_server_leaves_connections_that_are_read_only(postgres_url):
    with serving(postgres_url, 5) as api:
        set_defaults(postgres_url, default_transaction_read_only="on")
        api.workspace.store.engine.dispose()
        assert_retryable(api)
        assert health_of(api) == "The store is read-only."
        name = postgres_url.rpartition("/")[2]
        execute(
            postgres_url,
            "SET default_transaction_read_only = off",
            f"ALTER DATABASE {name} RESET ALL",
        )
        assert_recovers(api)


@pytest.mark.parametrize("state", ["53100", "53200", "57014", "40P01", "XX001", "42501", "42P01"])
def test_no_failure_of_postgresql_is_a_500(postgres_url, state):
    with serving(postgres_url, 5) as api:
        fail_writes(postgres_url, state)
        for reply in (
            otlp.post(api, otlp.encoded([otlp.span(1)])),
            api.request("POST", "/v1/metric-collections", COLLECTION),
        ):
            assert (reply.status_code, reply.headers.get("retry-after")) == (503, "1")


def fail_writes(url, state, table="%"):
    tables = (
        f"SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename LIKE '{table}'"
    )
    execute(
        url,
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE 'it failed' USING ERRCODE = '{state}'; END $$",
        *(
            f"CREATE TRIGGER fail BEFORE INSERT ON {name} EXECUTE FUNCTION fail()"
            for (name,) in execute(url, tables)
        ),
    )


def test_a_sqlite_file_that_goes_bad_is_retryable_and_not_named_to_strangers():
    # A connection that is open as the file changes would answer from its cache and its log.
    workspace = open_workspace(db="secret-place.db")
    with closing(workspace.store), without_background_work(workspace) as api:
        assert api.workspace.store.empty_log()
        api.workspace.store.engine.dispose()
        whole = Path("secret-place.db").read_bytes()
        for damaged in (b"no database" * 1000, whole[:4096] + b"\xff" * (len(whole) - 4096)):
            Path("secret-place.db").write_bytes(damaged)
            assert_retryable(api)
            assert "secret-place" not in api.refused(503, "GET", "/v2/traces") + health_of(api)
            api.workspace.store.engine.dispose()
        Path("secret-place.db").write_bytes(whole)
        api.workspace.store.engine.dispose()
        assert_recovers(api)


def test_the_driver_logs_no_address(postgres_url, caplog):
    """It does when a pipeline, which inserts many rows, meets a second error as it ends."""
    with closing(Store(postgres_url)) as store, pytest.raises(BusyError), store.write() as tx:
        connection = tx.connection.driver_connection
        with connection.pipeline():
            connection.execute("DO $$ BEGIN PERFORM pg_sleep(0.2); RAISE 'second'; END $$")
            raise psycopg.OperationalError("first")
    assert "host=" not in caplog.text


def test_the_drivers_own_errors_are_explained_too(postgres_url):
    with closing(Store(postgres_url)) as store, pytest.raises(BusyError), store.write() as tx:
        tx.connection.driver_connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")


@pytest.mark.parametrize("state", ["53100", "42P01", "23514", "54000"])
def test_a_failed_write_to_the_cache_is_never_a_score(fake_judge, postgres_url, state):
    workspace = open_workspace(db=postgres_url)
    fail_writes(postgres_url, state, "judge_cache")
    with closing(workspace.store):
        if state in ("53100", "42P01"):
            with pytest.raises(BusyError):
                scores_of(workspace, numbered_cases(2))
        else:  # it is the reply that is refused, and always would be
            assert [s.status for s in scores_of(workspace, numbered_cases(2))] == ["scored"] * 2


def test_a_failure_while_settling_leaves_the_spans_waiting_and_blames_no_trace(postgres_url):
    workspace = open_workspace(db=postgres_url)
    body, rejected = otlp.encoded([otlp.span(1)]), Rejections()
    with closing(workspace.store):
        asyncio.run(Intake().take(workspace, spans_in_protobuf(body, rejected), rejected, 1))
        fail_writes(postgres_url, "53100", "spans")
        with pytest.raises(BusyError):
            settle_some(workspace)
        execute(postgres_url, "DROP FUNCTION fail CASCADE")
        assert settle_some(workspace) == 1 and len(otlp.stored(workspace)) == 1


@pytest.mark.parametrize("within", ["between statements", "a copy"])
def test_a_stalled_write_loses_its_locks(postgres_url, monkeypatch, within):
    def can_write():
        try:
            with store.write() as tx:
                lock(tx, "held")
        except BusyError:
            return False
        return True

    with closing(Store(postgres_url, lock_wait=0.2)) as store:
        monkeypatch.setattr(postgresql, "STALLED_SECONDS", 0.5)
        with pytest.raises(BusyError), store.write() as stalled:
            lock(stalled, "held")
            if within == "a copy":
                with stalled.connection.driver_connection.cursor().copy("COPY projects FROM STDIN"):
                    until(can_write, seconds=10)
            else:
                until(can_write, seconds=10)


@contextmanager
def writes_blocked(db):
    if "://" not in db:
        with closing(sqlite3.connect(db)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield
        return
    with psycopg.connect(db) as other:
        tables = other.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        names = ", ".join(name for (name,) in tables if name != "pentad_locks")

        def has_them_all():
            """To wait for one while holding others could deadlock with a server's upkeep."""
            with suppress(psycopg.errors.LockNotAvailable), other.transaction():
                other.execute(f"LOCK TABLE {names} IN EXCLUSIVE MODE NOWAIT")
                return True

        until(has_them_all)
        yield


def test_a_server_that_is_suspended_within_a_write_does_not_hang_another(postgres_url, serve):
    def export(server, trace):
        return otlp.post(server, otlp.encoded([otlp.span(1, trace=trace)])).status_code

    Path("pentad.toml").write_text("[jobs]\nin_server = false\n")
    stalled = serve("--db", f"{postgres_url}?password=tiger")
    assert "tiger" not in stalled.log and "postgres@" not in stalled.log
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with serving(postgres_url, 1.5) as other, ThreadPoolExecutor(8) as callers:
        with writes_blocked(postgres_url):
            first = callers.submit(export, stalled, 1)
            until(lambda: execute(postgres_url, f"{waiting} AND datname = current_database()"))
            stalled.process.send_signal(signal.SIGSTOP)
        try:
            resent = [callers.submit(export, other, 1) for _ in range(7)]
            assert [export(other, trace) for trace in range(2, 12)] == [200] * 10
            assert health_of(other) == "ready"
            assert {each.result() for each in resent} <= {200, 503}
        finally:
            stalled.process.send_signal(signal.SIGCONT)
        assert first.result() == export(other, 1) == 200


def test_attempts_wait_out_a_crash_of_the_database(own_postgres):
    back = threading.Timer(0.5, own_postgres.start)
    calls = []

    def agent(text):
        calls.append(text)
        if text == "a":
            own_postgres.crash()
            back.start()
        return "yes"

    report = pentad.run(live.tasks(*"abc"), agent, db=own_postgres.url, concurrency=1)
    back.join()
    assert calls == list("abc") and report.figures["pass_at_1"].value == 1
    assert [run.status for run in live.stored(own_postgres.url)] == ["completed"] * 3


def test_reads_do_not_wait_behind_writes(db, monkeypatch):
    monkeypatch.setattr(turns, "STUCK_SECONDS", 0.2)
    with serving(db, 30) as api, ThreadPoolExecutor(90) as callers:
        with writes_blocked(db):
            writes = [
                callers.submit(api.request, "POST", path, body)
                for n in range(45)
                for path, body in (
                    ("/v1/metric-collections", COLLECTION | {"name": f"c{n}"}),
                    ("/v2/traces", TRACE | {"uuid": f"t{n}"}),
                )
            ]
            until(lambda: any(write.done() for write in writes), seconds=20)
            assert health_of(api) == "ready"
            api.get("/v2/traces"), api.get("/v1/metric-collections")
            assert not all(write.done() for write in writes)
        assert {write.result().status_code for write in writes} == {200, 503}


def test_a_locked_table_is_retryable_and_leaves_health_alone(postgres_url):
    with serving(postgres_url, 0.3) as api, psycopg.connect(postgres_url) as other:
        other.execute("LOCK TABLE runs")
        assert "locked" in api.refused(503, "GET", "/v2/traces")
        assert health_of(api) == "ready"
