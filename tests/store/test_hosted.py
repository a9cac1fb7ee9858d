"""PostgreSQL as hosts set it up: a pooler, other defaults, and roles with few rights."""

import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

import pentad
from pentad.model.errors import BusyError, InputError
from pentad.store.engine import migrate
from pentad.store.engine.database import Database
from pentad.store.engine.locks import is_first_to_lock
from pentad.store.engine.statements import lock
from pentad.store.engine.store import Store
from pentad.store.runs.presence import is_present, present
from pentad.workspace import open_workspace
from tests.support import live
from tests.support.crashes import Site
from tests.support.postgres import execute, set_defaults
from tests.support.server import in_process, until

CASES = [{"output": "4", "expected": "4"}]


def test_two_servers_and_two_workers_work_behind_a_pooler(fake_judge, postgres_url, pooled_url):
    set_defaults(postgres_url, default_transaction_isolation="repeatable read")
    settings = "[online]\nquiet_seconds = 0.1\n[jobs]\nin_server = false\n"
    with Site(f"{pooled_url}?prepare_threshold=0&pgbouncer=true", fake_judge, settings) as site:
        workers = [site.worker(), site.worker()]
        processes = [site.server(), site.server(), *(worker.ready() for worker in workers)]
        site.start_load(senders=4, pause=0.05)
        site.await_more_spans(200)
        assert not any(site.tally()[1:]) and set(site.statuses) == {200}
        for process in processes:
            assert "WARNING" not in process.log and "ERROR" not in process.log, process.log


def test_statements_are_prepared_unless_there_is_a_pooler(postgres_url, pooled_url):
    def prepared(url):
        with closing(Store(url)) as store, store.write() as tx:
            for _ in range(10):
                count = tx.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()
            return count

    assert prepared(postgres_url) > 0 and prepared(pooled_url) == 0


def test_backup_restore_sql_and_vacuum_work_behind_a_pooler(pooled_url, cli):
    pentad.evaluate(CASES * 3, db="here.db")
    for command in (["restore", "here.db"], ["backup", "again.db"]):
        assert cli(*command, "--db", pooled_url).returncode == 0
    for db in (pooled_url, "again.db"):
        counted = cli("sql", "SELECT count(*) AS n FROM v_runs", "--json", "--db", db)
        assert json.loads(counted.stdout) == [{"n": 3}]
    deleted = cli("delete", "--older-than", "1d", "--yes", "--vacuum", "--db", pooled_url)
    assert deleted.returncode == 0, deleted.stderr


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_the_hosts_defaults_change_nothing(postgres_url, level):
    set_defaults(postgres_url, default_transaction_isolation=level, synchronous_commit="off")

    def start_and_count(_):
        with closing(Store(postgres_url)) as store:
            for _ in range(10):
                with store.write() as tx:
                    lock(tx, "count")
                    name = tx.exec_driver_sql("SELECT name FROM projects").scalar()
                    tx.exec_driver_sql("UPDATE projects SET name = %s", (f"{name}+",))
                    assert tx.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(start_and_count, range(4)))
    assert execute(postgres_url, "SELECT name FROM projects") == [("default" + "+" * 40,)]


def test_a_transaction_may_lock_any_number_of_names(postgres_url):
    with closing(Store(postgres_url)) as store, store.write() as tx:
        lock(tx, *map(str, range(50_000)))
        lock(tx, "1")
    assert execute(postgres_url, "SELECT count(*) FROM pentad_locks") == [(0,)]


def test_a_test_run_of_7000_cases_is_taken(postgres_url):
    score = {"name": "Mine", "score": 1, "threshold": 0.5, "success": True}
    cases = [
        {"name": f"c{n}", "input": f"q{n}", "actualOutput": "a", "metricsData": [score]}
        for n in range(7000)
    ]
    workspace = open_workspace(db=postgres_url)
    with closing(workspace.store), in_process(workspace, jobs={"in_server": False}) as api:
        assert api.request("POST", "/v1/test-run", {"testCases": cases}).status_code == 200
    assert execute(postgres_url, "SELECT count(*) FROM scores") == [(7000,)]


@pytest.mark.parametrize("way", ["postgres_url", "pooled_url"])
def test_a_process_is_present_through_timeouts_and_a_cut_connection(postgres_url, way, request):
    set_defaults(postgres_url, idle_session_timeout=150, idle_in_transaction_session_timeout=150)
    exempt = f"{postgres_url}?options=-cidle_session_timeout%3D0"
    exempt += "%20-cidle_in_transaction_session_timeout%3D0"
    holders = "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory'"
    holders += " AND datname = current_database()"
    with (
        closing(Store(exempt)) as onlooker,
        closing(Database(request.getfixturevalue(way), 30)) as store,
    ):

        def is_there():
            with onlooker.write() as tx:
                return is_present(onlooker, tx, owner)

        def arrive():
            with suppress(BusyError):  # a slow moment while it connects counts as idle
                return staying.enter_context(present(store))

        with ExitStack() as staying:
            owner = until(arrive, lambda owner: owner is not None)
            first = execute(exempt, f"SELECT pid {holders}")
            time.sleep(0.6)
            assert is_there() and execute(exempt, f"SELECT pid {holders}") == first
            until(lambda: execute(exempt, f"SELECT 1 {holders} AND backend_xmin IS NULL"))
            execute(exempt, f"SELECT pg_terminate_backend(pid, 5000) {holders}")
            until(is_there, seconds=10)
        assert not is_there()


def test_a_second_run_leaves_the_first_its_tasks_though_idle_sessions_end(postgres_url, cli):
    # As idle_session_timeout does, which would also end one that is slow to begin its work.
    end_idle = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
    end_idle += "WHERE state = 'idle' AND datname = current_database()"
    source = """
        import pathlib, time
        def agent(text):
            with open("calls", "a") as calls:
                calls.write(text)
            while not pathlib.Path("go").exists() and len(pathlib.Path("calls").read_text()) < 5:
                time.sleep(0.02)
            return "yes"
    """
    command = ["run", live.task_file(*"abcd"), "--agent", f"{live.module('slow', source)}:agent"]
    command += ["--db", postgres_url, "--batch", "b"]
    first = live.start(*command)
    try:
        until(lambda: Path("calls").exists() and len(Path("calls").read_text()) == 4)
        until(lambda: execute(postgres_url, end_idle))
        assert "4 left to another process" in cli(*command).stderr
    finally:
        Path("go").touch()
        said = first.communicate(timeout=60)[1]
    assert "4 completed" in said and sorted(Path("calls").read_text()) == list("abcd")
    assert [run.status for run in live.stored(postgres_url)] == ["completed"] * 4


def test_an_attempt_that_was_not_stored_is_not_called_completed(db, cli):
    source = f"""
        from pentad.store.engine.store import Store
        def agent(text):
            store = Store({db!r})
            with store.write() as tx:
                tx.exec_driver_sql("DELETE FROM runs WHERE task_id = 'a'")
            store.close()
            return "yes"
    """
    agent = f"{live.module('deleting', source)}:agent"
    said = cli("run", live.task_file(*"ab"), "--agent", agent, "--db", db).stderr
    assert "1 completed, 1 not stored" in said


@pytest.fixture
def role(postgres_url):
    """One that has been granted nothing. Yields its name and its URL."""
    name = f"role_{uuid.uuid4().hex}"
    execute(postgres_url, f"CREATE ROLE {name}", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    yield name, f"{postgres_url}?options=-c%20role%3D{name}"
    execute(postgres_url, f"DROP OWNED BY {name}", f"DROP ROLE {name}")


def test_a_role_is_told_what_it_must_be_granted(postgres_url, role, cli):
    name, url = role
    refused = cli("batches", "--db", url)
    assert refused.returncode == 2 and "GRANT USAGE, CREATE ON SCHEMA public" in refused.stderr
    execute(postgres_url, f"GRANT USAGE, CREATE ON SCHEMA public TO {name}")
    assert pentad.evaluate(CASES, db=url).figures["pass_at_1"].value == 1
    worker = live.start("worker", "--db", url)
    assert "CREATE SCHEMA pentad_dbos AUTHORIZATION" in worker.communicate(timeout=60)[1]

    execute(postgres_url, f"CREATE SCHEMA pentad_dbos AUTHORIZATION {name}")
    with live.start("worker", "--db", url) as worker:
        said = worker.stderr.readline()
        worker.kill()
    assert "takes jobs" in said

    execute(postgres_url, f"REVOKE ALL ON batches FROM {name}")
    refused = cli("batches", "--db", url)
    assert "permission denied for table batches" in refused.stderr and "grant" in refused.stderr
    assert "unexpected" not in refused.stderr


def test_a_role_starts_in_its_own_schema_beside_the_tables_of_others(postgres_url, role):
    name, url = role
    execute(postgres_url, "CREATE TABLE runs (a int)", f"CREATE SCHEMA AUTHORIZATION {name}")
    with pytest.raises(InputError, match="another program's tables"):
        Store(postgres_url)
    for batch in "ab":
        assert pentad.evaluate(CASES, db=url, batch=batch).figures["pass_at_1"].value == 1
    assert execute(postgres_url, "SELECT count(*) FROM public.runs") == [(0,)]
    keys = f"SELECT count(*) FROM {name}.pentad_mask_key"
    assert execute(url, keys) == [(1,)]
    assert execute(postgres_url, "SET ROLE pg_read_all_data", keys) == [(0,)]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:tiger@127.0.0.1:{port}/postgres",
        "postgresql://ann@127.0.0.1:{port}/postgres?password=tiger",
        "postgresql:///postgres?host=127.0.0.1&port={port}&user=ann&password=tiger",
        "postgresql://ann:tiger@127.0.0.1:{port}/postgres?no_such_option=1",
        "postgresql://ann:tiger@127.0.0.1:{port}/postgres?sslmode=sometimes",
        "postgresql://ann:a@tiger@127.0.0.1:{port}/postgres",
        "postgresql://ann:tiger@127.0.0.1:x{port}/postgres",
    ],
)
def test_a_url_that_does_not_work_is_not_repeated(postgres_url, url, cli):
    port = execute(postgres_url, "SHOW port")[0][0]
    failed = cli("batches", "--db", url.format(port=port))
    assert failed.returncode in (2, 3) and failed.stderr.count("\n") == 1
    for word in ('"ann"', "ann@", "tiger", "127.0.0.1", port, "unexpected"):
        assert word not in failed.stderr


def test_a_worker_that_waits_for_the_schema_does_not_hold_up_its_indexes(postgres_url, monkeypatch):
    is_waiting = threading.Event()

    def slow_try(tx, name):
        is_waiting.set()
        tx.exec_driver_sql("SELECT pg_sleep(0.5)")
        return is_first_to_lock(tx, name)

    def second_worker():
        with migrate.making_schema(store, "theirs"):
            return "had its turn"

    with closing(Store(postgres_url)) as store, ThreadPoolExecutor(1) as other:
        with migrate.making_schema(store, "theirs"):
            monkeypatch.setattr(migrate, "is_first_to_lock", slow_try)
            monkeypatch.setattr(migrate, "_SCHEMA_WAIT_SECONDS", 30)
            second = other.submit(second_worker)
            is_waiting.wait()
            execute(postgres_url, "CREATE INDEX CONCURRENTLY ON batches (name)")
        assert second.result() == "had its turn"
