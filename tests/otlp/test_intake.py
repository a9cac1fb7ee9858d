"""Spans are acknowledged once appended, and settled later."""

import asyncio
import json
import os
import signal
import threading
from pathlib import Path

import pytest
import sqlalchemy as sa

from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.packed import unpack
from pentad.formats.otlp.raw import Rejections
from pentad.ingest import intake, merge, settle, settler
from pentad.model.errors import PentadError
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.store.schema.arrivals import arrivals
from pentad.workspace import open_workspace
from tests.support.crashes import descendants
from tests.support.otlp import backlog, encoded, llm, post, send, span, stored, trace_id
from tests.support.server import in_process, until

SINCE = {"start": "2020-01-01T00:00:00Z"}


@pytest.fixture
def no_settler(monkeypatch):
    monkeypatch.setattr(settler.Settlers, "_start_if_needed", lambda self: None)


@pytest.fixture
def stuck(no_settler, monkeypatch):
    """Nothing is settled, by anyone."""
    monkeypatch.setattr(settle, "settle_some", lambda *arguments, **options: 0)
    monkeypatch.setattr(settle, "READ_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(intake, "ROOM_WAIT_SECONDS", 0.05)


def take(workspace, *spans):
    """With no server."""
    raw = spans_in_protobuf(encoded(spans), rejected := Rejections())
    asyncio.run(intake.Intake().take(workspace, raw, rejected, 0))


def as_sql_sees(workspace):
    with workspace.store.read() as tx:
        return load_runs(tx, Selection(project_id=workspace.project_id))


def has_ended(pid):
    try:
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_trace_in_parts_is_put_together_once(any_workspace, monkeypatch):
    sizes, assemble = [], merge.assemble
    monkeypatch.setattr(
        merge, "assemble", lambda g, s: sizes.append(len(g.spans)) or assemble(g, s)
    )
    for number in range(2, 12):
        take(any_workspace, span(number, 1, llm()))
        assert settle.settle_some(any_workspace) == 0
    take(any_workspace, span(1))
    assert settle.settle_some(any_workspace) == 11
    assert sizes == [11] and backlog(any_workspace) == 0
    assert as_sql_sees(any_workspace)[0].total_tokens == 1000


def test_a_late_span_does_not_wait_for_a_root_that_is_there(any_workspace):
    take(any_workspace, span(1))
    settle.settle_some(any_workspace)
    take(any_workspace, span(2, 1))
    until(lambda: settle.settle_some(any_workspace), seconds=5)
    assert len(as_sql_sees(any_workspace)[0].spans) == 2


def test_what_waits_is_masked(workspace):
    key = "sk-proj-" + "Ab1x" * 8
    said = {"input.value": f"Use {key}", "db.password": "hunter2!x", "note": "it is hunter2!x"}
    take(workspace, span(1, None, said), span(2, 9, said, trace=2))
    with workspace.store.read() as tx:
        waiting = [each for row in tx.scalars(sa.select(arrivals.c.packed)) for each in unpack(row)]
    assert len(waiting) == 2
    assert key not in repr(waiting) and "hunter2" not in repr(waiting)


def test_a_secret_that_one_part_names_is_masked_where_another_repeats_it(any_workspace):
    take(any_workspace, span(2, 1, {"db.password": "hunter2!x"}))
    take(any_workspace, span(1, None, {"output.value": "It is hunter2!x"}))
    assert "hunter2" not in repr(stored(any_workspace))


def test_every_read_shows_what_was_acknowledged(no_settler, api, cli):
    send(api, span(1), span(2, 1, trace=2))
    assert as_sql_sees(api.workspace) == []
    assert "pentad_unsettled_spans 2\n" in api.request("GET", "/metrics").text
    assert len(api.get("/v2/traces", **SINCE)["traces"]) == 2
    send(api, span(1, trace=3))
    counted = cli("sql", "SELECT count(*) AS n FROM runs", "--json")
    assert (json.loads(counted.stdout), counted.stderr) == ([{"n": 3}], "")


def test_a_read_that_lacks_spans_says_so(stuck, api, cli):
    send(api, span(1), span(2, 1))
    said = "2 spans have arrived that are in no trace yet"
    reply = api.request("GET", f"/v2/traces/{trace_id(1)}")
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1") and said in reply.text
    assert said in api.request("GET", "/production", headers={"accept": "text/html"}).text
    assert said in cli("sql", "SELECT 1").stderr
    refused = cli("delete", "--trace", trace_id(1), "--yes")
    assert refused.returncode == 3 and said in refused.stderr
    assert api.other("another").get("/v2/traces", **SINCE)["traces"] == []
    api.get("/v1/metric-collections")
    api.post("/v2/prompts", {"alias": "greeting", "text": "Hello."})
    adding = {"name": "seen", "choice": {"production": True}}
    assert said in api.refused(503, "POST", "/api/commands/edit/add_to_dataset", adding)


def test_past_the_bound_senders_are_asked_to_retry(stuck, any_workspace):
    with in_process(any_workspace, server={"backlog_spans": 3}) as api:
        send(api, span(1), span(2, 1), span(3, 1))
        reply = post(api, encoded([span(1, trace=2)]))
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    assert b"Over 3 spans wait" in reply.content and backlog(any_workspace) == 3


def test_a_full_backlog_is_first_worked_off_by_its_senders(no_settler, any_workspace, monkeypatch):
    monkeypatch.setattr(intake, "ROOM_WAIT_SECONDS", 60)
    with in_process(any_workspace, server={"backlog_spans": 2}) as api:
        for trace in range(1, 8):
            send(api, span(2, 1, trace=trace))  # which would wait for their roots
            assert backlog(any_workspace) <= 2
    assert len(as_sql_sees(any_workspace)) == 7  # the rest, as the server stopped


def test_only_the_trace_that_cannot_be_settled_is_set_aside(no_settler, any_workspace, monkeypatch):
    prepare = merge.prepare

    def failing(run, settings, **options):
        return 1 / 0 if run.run_id == trace_id(2) else prepare(run, settings, **options)

    monkeypatch.setattr(merge, "prepare", failing)
    with in_process(any_workspace, jobs={"attempts": 1, "retry_seconds": 0}) as api:
        send(api, *(span(1, trace=trace) for trace in (1, 2, 3)))
        assert [run.run_id for run in stored(api.workspace)] == [trace_id(1), trace_id(3)]
        [failed] = api.drain()
        assert failed.kind == "settle_trace" and "ZeroDivisionError" in failed.error
        monkeypatch.setattr(merge, "prepare", prepare)
        api.post("/v2/jobs/retry", {})
        assert api.drain() == [] and len(stored(api.workspace)) == 3


def test_a_trace_is_set_aside_whole(any_workspace):
    """Or its root would be scored alone, and then again."""
    take(any_workspace, span(2, 1))
    take(any_workspace, span(1))
    settle.set_aside_first(any_workspace)
    take(any_workspace, span(3, 1))
    asyncio.run(settle.settle_job(any_workspace, {"run_id": trace_id(1)}))
    assert len(as_sql_sees(any_workspace)[0].spans) == 3 and backlog(any_workspace) == 0


def test_a_damaged_row_holds_up_no_other(any_workspace):
    for trace in (1, 2):
        take(any_workspace, span(1, trace=trace))
    with any_workspace.store.write() as tx:
        tx.execute(arrivals.update().where(arrivals.c.id == 1).values(packed=b"not zstd"))
    assert [run.run_id for run in stored(any_workspace)] == [trace_id(2)]
    with pytest.raises(PentadError, match="cannot be read back"):
        asyncio.run(settle.settle_job(any_workspace, {"run_id": "arrival-1"}))


def test_what_is_set_aside_is_deleted_too(workspace, cli):
    for trace, user in ((1, "ann"), (2, "bo")):
        take(workspace, span(1, None, {"user.id": user}, trace=trace))
    settle.set_aside_first(workspace)
    assert cli("delete", "--user", "ann", "--yes").returncode == 0
    with workspace.store.read() as tx:
        assert tx.scalars(sa.select(arrivals.c.trace_id)).all() == [trace_id(2)]


def test_a_spare_settler_joins_in_under_load_and_nothing_is_doubled(any_workspace, monkeypatch):
    first_may_start, restart = threading.Event(), settler.Settlers._restart
    monkeypatch.setattr(
        settler.Settlers, "_restart", lambda *given: first_may_start.is_set() and restart(*given)
    )
    with in_process(any_workspace, server={"backlog_spans": 12_000}) as api:
        for start in range(0, 100, 10):
            traces = range(start + 1, start + 11)
            send(
                api, *(span(n, 1 if n > 1 else None, trace=t) for t in traces for n in range(1, 81))
            )
        until(lambda: backlog(any_workspace) < 8000)
        first_may_start.set()
        until(lambda: backlog(any_workspace) == 0)
    assert [len(run.spans) for run in as_sql_sees(any_workspace)] == [80] * 100


def test_the_settler_is_restarted_and_ends_with_its_server(db, serve):
    server, workspace = serve("--db", db), open_workspace(db=db)
    send(server, span(1))
    until(lambda: as_sql_sees(workspace))
    [first] = descendants(server.process.pid)
    os.kill(first, signal.SIGKILL)
    send(server, span(1, trace=2))
    until(lambda: len(as_sql_sees(workspace)) == 2)
    [second] = descendants(server.process.pid)
    send(server, span(2, 1, trace=3))  # which waits for its root
    server.kill()
    until(lambda: has_ended(second))
    assert len(stored(workspace)) == 3
    workspace.store.close()
