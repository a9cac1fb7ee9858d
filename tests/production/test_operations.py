import json
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from pentad.model.annotation import Annotation
from pentad.model.selection import Selection
from pentad.store.queue.jobs import NewJob, claim, enqueue, fail
from pentad.store.review.annotations import add_annotations
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.workspace import open_workspace
from tests.support import routes
from tests.support.production import arrive, collection, rule, trace, work
from tests.support.server import in_process

DELETIONS = "/v2/deletions"


def run_ids(workspace):
    with workspace.store.read() as tx:
        return {run.run_id for run in load_runs(tx, Selection(project_id=workspace.project_id))}


def rows(store):
    return {name: sorted(map(repr, found)) for name, found in routes.stored_rows(store).items()}


def test_prometheus_sees_the_depth_and_lag_of_its_own_project(any_workspace):
    with in_process(any_workspace, jobs={"in_server": False}) as api:
        with any_workspace.store.write() as tx:
            waits = [-100, -60, -30, 60]
            enqueue(tx, 1, [NewJob("trace", str(wait), {}, delay=wait) for wait in waits])
            fail(tx, *claim(tx, "w", 1, 60), "broken", retry_in=None)

        def samples(caller):
            lines = caller.request("GET", "/metrics").text.splitlines()
            return {k: float(v) for k, v in (s.split() for s in lines if not s.startswith("#"))}

        seen = samples(api.other(read_only=True))
        states = ("waiting", "due", "running", "failed")
        assert [seen[f'pentad_jobs{{kind="trace",state="{s}"}}'] for s in states] == [1, 2, 0, 1]
        assert 60 <= seen['pentad_job_lag_seconds{kind="trace"}'] < 100
        assert set(samples(api.other("elsewhere")).values()) == {0}
        assert api.http.get("/metrics").status_code == 401

        assert [job["error"] for job in api.get("/v2/jobs", status="failed")["jobs"]] == ["broken"]
        assert api.post("/v2/jobs/retry", {}) == {"retried": 1}


def test_deleting_a_user_leaves_none_of_their_words(fake_judge, any_workspace):
    workspace, words = any_workspace, "my passport is blue"
    fake_judge.respond = lambda call: call.valid(reason=words) if words in call.prompt else None
    rule(workspace, collection(workspace).name)
    talk = collection(workspace, "talk", "Conversation Completeness", multi_turn=True)
    rule(workspace, talk.name, target="thread")
    arrive(workspace, trace("bo", user_id="bo"))
    work(workspace)
    arrive(workspace, *(trace(f"a{n}", user_id="ana", thread_id="c", input=words) for n in (1, 2)))
    work(workspace)
    places = [{"run_id": "a1"}, {"thread_id": "c"}, {"run_id": "bo", "user_id": "ana"}]
    with workspace.store.write() as tx:
        add_annotations(tx, 1, [Annotation(value=0, explanation=words, **on) for on in places])
    before = rows(workspace.store)
    assert all(words in "".join(before[name]) for name in ("runs", "scores", "judge_cache"))

    with in_process(workspace) as api:
        assert (
            api.other("elsewhere").post(DELETIONS, {"userId": "ana", "confirm": True})["runs"] == 0
        )
        counted = api.post(DELETIONS, {"userId": "ana"})
        assert (counted["deleted"], counted["runs"], len(run_ids(workspace))) == (False, 2, 3)
        assert api.post(DELETIONS, {"userId": "ana", "confirm": True})["runs"] == 2
    after = rows(workspace.store)
    assert words not in str(after) and run_ids(workspace) == {"bo"}
    assert len(after["scores"]) == len(after["judge_cache"]) == 1
    if workspace.store.is_sqlite:
        assert not [
            file for file in Path().glob("pentad.db*") if words.encode() in file.read_bytes()
        ]


def test_deletion_by_age_thread_and_batch(any_workspace, db, cli):
    old = {"started_at": now() - timedelta(days=40)}
    arrive(
        any_workspace,
        *(trace(f"old{n}", **old) for n in range(250)),
        trace("new"),
        trace("chat", thread_id="c/1"),
    )
    Path("cases.jsonl").write_text(json.dumps({"output": "a", "started_at": "2020-01-01"}))
    assert cli("eval", "cases.jsonl", "--db", db).returncode == 0

    def delete(*arguments):
        return cli("delete", *arguments, "--db", db)

    assert "would delete 250 runs." in delete("--older-than", "30d", "--dry-run").stdout
    unasked = delete("--older-than", "30d")
    assert unasked.returncode == 2 and "--yes" in unasked.stderr
    assert "Deleted 250 runs." in delete("--older-than", "30d", "--yes", "--vacuum").stdout
    assert "Deleted 1 run " in delete("--thread", "c/1", "--yes").stdout
    assert "Deleted 1 run (1 in batches)" in delete("--batch", "cases", "--yes").stdout
    assert run_ids(any_workspace) == {"new"}
    assert "no batch 'cases'" in delete("--batch", "cases", "--yes").stderr


def test_a_deletion_that_could_take_too_much_is_refused(api):
    arrive(api.workspace, trace(user_id="ana"))
    for body in [
        {},
        {"environment": "production"},
        {"userId": ""},
        {"user": "bo", "olderThan": "0s"},
        {"olderThan": "2999-01-01"},
        {"olderThan": "a while"},
    ]:
        api.refused(422, "POST", DELETIONS, body | {"confirm": True})
    assert run_ids(api.workspace) == {"t1"}


@pytest.mark.parametrize("onto", ["sqlite", "postgresql"])
def test_a_restored_store_equals_the_one_backed_up(onto, any_workspace, db, cli, request):
    with in_process(any_workspace) as api:
        routes.seed(api)
    expected = rows(any_workspace.store)
    assert cli("backup", "nightly/one.db", "--db", db).returncode == 0
    assert {file.name for file in Path("nightly").iterdir()} == {"one.db", "one.db.mask-key"}

    target = "new.db" if onto == "sqlite" else request.getfixturevalue("postgres_url")
    if target == db:
        arrive(any_workspace, trace("later"))
    restored = cli("restore", "nightly/one.db", "--db", target, *["--replace"] * (target == db))
    assert restored.returncode == 0, restored.stderr
    workspace = open_workspace(db=target)
    with closing(workspace.store):
        assert rows(workspace.store) == expected
        arrive(workspace, trace("afterwards", expected="a", metric_collection="basic"))
        assert work(workspace) == []
        refused = cli("restore", "nightly/one.db", "--db", target)
        assert refused.returncode == 2 and "--replace" in refused.stderr
        assert "afterwards" in run_ids(workspace)
        assert cli("restore", "nightly/one.db", "--db", target, "--replace").returncode == 0
        assert rows(workspace.store) == expected


def test_a_backup_is_of_one_moment_while_traces_arrive(any_workspace, db, cli):
    stop = threading.Event()

    def send():
        for n in range(10**6):
            arrive(any_workspace, trace(f"t{n}", metric_collection="basic"))
            if stop.is_set():
                return

    arrive(any_workspace, trace("first", metric_collection="basic"))
    sender = threading.Thread(target=send)
    sender.start()
    try:
        assert cli("backup", "moment.db", "--db", db).returncode == 0
    finally:
        stop.set()
        sender.join()
    with closing(open_workspace(db="moment.db").store) as store:
        kept = routes.stored_rows(store)
    assert 0 < len(kept["runs"]) == len(kept["run_facts"]) == len(kept["jobs"])


def test_backup_and_restore_overwrite_nothing_by_mistake(workspace, cli):
    arrive(workspace, trace())
    assert cli("backup", "one.db").returncode == 0
    Path("notes.txt").write_text("not a database, " * 20)
    Path("empty.db").touch()
    Path("cut.db").write_bytes(Path("one.db").read_bytes()[:50_000])
    for arguments, said in [
        (("backup", "one.db"), "--replace"),
        (("backup", ".pentad/pentad.db", "--replace"), "the store itself"),
        (("backup", "two.db", "--db", "typo.db"), "no store"),
        (("backup", ".pentad"), "folder"),
        (("restore", "absent.db"), "no file"),
        *((("restore", bad, "--replace"), "not a whole") for bad in ("notes.txt", "empty.db")),
        (("restore", "cut.db", "--replace"), "not a whole"),
    ]:
        refused = cli(*arguments)
        assert refused.returncode == 2 and said in refused.stderr, arguments
    assert run_ids(workspace) == {"t1"}
