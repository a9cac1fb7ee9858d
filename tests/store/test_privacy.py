"""Who can read a store, and where its mask key lives."""

import asyncio
import os
import sqlite3
import stat
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import pentad
from pentad.model.errors import InputError
from pentad.store.engine.mask_key import kept_key
from pentad.store.engine.store import Store
from pentad.store.runs.presence import present
from tests.promises.record import releases
from tests.promises.test_stores import unpacked
from tests.promises.tour import printed, write_lines
from tests.support.live import stored
from tests.support.routes import trace

CASE = {"input": "Is my password hunter2023?", "output": "password: hunter2024"}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(*paths):
    return [str(path) for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


def git(*arguments):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.com")
    return subprocess.run(
        ["git", *who, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_the_store_and_its_side_files_are_the_owners_alone(workspace):
    with present(workspace.store), workspace.store.read() as tx:
        tx.exec_driver_sql("SELECT * FROM runs")
        files = list(Path(".pentad").glob("pentad.db*"))
        assert {"pentad.db-wal", "pentad.db-shm", "pentad.db.mask-key"} <= {f.name for f in files}
        assert open_to_others(Path(".pentad"), *files) == []


def test_an_older_store_becomes_private_and_ignored():
    git("init")
    Path(".pentad").mkdir()
    with closing(sqlite3.connect(unpacked(releases()[0], ".pentad/pentad.db"))) as other:
        other.execute("SELECT * FROM runs").fetchall()
        assert len(open_to_others(*Path(".pentad").iterdir())) == 3
        printed("batches")
        assert open_to_others(Path(".pentad"), *Path(".pentad").glob("pentad.db*")) == []
    assert git("status", "--porcelain") == ""


@pytest.mark.parametrize("linked", [False, True])
def test_git_adds_no_store_or_backup_but_all_else_beside_them(linked, monkeypatch, cli):
    git("init")
    if linked:
        git("commit", "--allow-empty", "-m", "first")
        git("worktree", "add", "tree")
        monkeypatch.chdir("tree")
    Path("evals").mkdir()
    Path("evals/notes.txt").write_text("mine")
    pentad.evaluate([CASE], db="evals/my [1].db")
    assert cli("backup", "backups/a.db", "--db", "evals/my [1].db").returncode == 0
    assert git("status", "--porcelain", "-uall") == "?? evals/notes.txt\n"
    assert open_to_others(*Path().glob("*/*.db*"), Path("evals")) == ["evals"]


def test_another_programs_database_is_left_as_it_is():
    with closing(sqlite3.connect("theirs.db")) as theirs:
        theirs.execute("CREATE TABLE t (a)")
    with pytest.raises(InputError, match="another program"):
        Store("theirs.db")
    assert open_to_others(*Path().iterdir()) == ["theirs.db"]


def test_a_password_in_the_databases_address_is_not_in_its_name(postgres_url):
    with closing(Store(f"{postgres_url}?password=tiger")) as store:
        assert "tiger" not in store.name


def key_of(db):
    with closing(Store(db)) as store:
        return kept_key(store)


def test_processes_that_start_together_agree_on_the_key(db):
    def opened(_):
        with closing(Store(db)) as store:
            return store.mask_key.tag("a")

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(opened, range(4)))) == 1


def test_servers_that_share_postgresql_mask_alike(postgres_url, serve, monkeypatch):
    for name in ("one", "other"):
        Path(name).mkdir()
        monkeypatch.chdir(name)
        serve("--db", postgres_url).post("/v1/traces", trace(name, text=CASE["output"]))
    first, second = stored(postgres_url)
    assert first.input == second.input != CASE["output"]


def test_stores_that_one_process_works_on_together_each_keep_their_key():
    async def both():
        await asyncio.gather(*(pentad.aevaluate([CASE], db=db) for db in ("a.db", "b.db")))

    asyncio.run(both())
    outputs = []
    for db in ("a.db", "b.db"):
        pentad.evaluate([CASE], db=db)
        outputs.append({run.output for run in stored(db)})
    assert [len(each) for each in outputs] == [1, 1] and outputs[0] != outputs[1]


@pytest.mark.parametrize("to_postgresql", [False, True])
def test_the_key_is_backed_up_beside_the_backup_and_restored(db, to_postgresql, cli, request):
    write_lines("runs.jsonl", [CASE])
    printed("eval runs.jsonl", "--db", db)
    key = key_of(db)
    assert cli("backup", "copy.db", "--db", db).returncode == 0
    assert key.encode() not in Path("copy.db").read_bytes()
    assert Path("copy.db.mask-key").read_text().strip() == key
    target = request.getfixturevalue("postgres_url") if to_postgresql else "new.db"
    assert cli("restore", "copy.db", "--db", target, "--replace").returncode == 0
    assert key_of(target) == key
    assert "1 known" in cli("eval", "runs.jsonl", "--db", target).stderr


def test_a_key_from_the_environment_is_written_nowhere(db, cli, monkeypatch):
    monkeypatch.setenv("PENTAD_MASK_KEY", "k" * 32)
    for each in (db, "other.db"):
        pentad.evaluate([CASE], db=each)
    cli("backup", "copy.db", "--db", db)
    assert stored(db)[0].output == stored("other.db")[0].output
    assert key_of(db) is None and not list(Path().glob("*.mask-key"))
    monkeypatch.setenv("PENTAD_MASK_KEY", "short")
    assert "under 32 characters" in cli("batches", "--db", db).stderr


def test_without_its_key_a_store_opens_and_guesses_at_nothing(cli):
    write_lines("tasks.jsonl", [{"task_id": "t", "input": "?", "expected": CASE["output"]}])
    write_lines("runs.jsonl", [{"input": "My password: hunter2023", "output": "Yes"}])
    printed("datasets import tasks.jsonl --name d")
    printed("eval runs.jsonl")
    Path(".pentad/pentad.db.mask-key").unlink()

    again = cli("eval", "runs.jsonl")
    assert again.returncode == 2 and "another key" in again.stderr
    pentad.evaluate([{"task_id": "t", "output": CASE["output"]}], tasks="d", batch="new")
    (run,) = stored(batch="new")
    assert run.success is None and "different keys" in run.grade_error


def test_a_role_that_may_only_read_can_read_and_cannot_see_the_key(postgres_url):
    import psycopg

    pentad.evaluate([CASE], db=postgres_url)
    role = f"reader_{uuid.uuid4().hex}"
    as_reader = f"{postgres_url}?options=-c%20role%3D{role}"
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
        try:
            assert printed("board", "--db", as_reader)["n_runs"] == 1
            with pytest.raises(InputError, match="PENTAD_MASK_KEY"):
                key_of(as_reader)
        finally:
            admin.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
