"""PostgreSQL's partitions of spans, and the retention limit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from pentad import deletion
from pentad.jobs.upkeep import Upkeep, kept_since
from pentad.model.errors import BusyError, NotFoundError
from pentad.model.run import Span
from pentad.model.selection import Selection
from pentad.model.settings import RetentionSettings
from pentad.store.projects.names import ensure_project
from pentad.store.runs import erasure, growing, partitions
from pentad.store.runs.listing import run_id_of_span
from pentad.store.runs.presence import alone
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.store.schema.runs import runs
from pentad.workspace import open_workspace
from tests.support.crashes import Site
from tests.support.first_release import put_first_release
from tests.support.partitions import turn_to
from tests.support.postgres import execute
from tests.support.production import arrive, trace
from tests.support.server import until

CASE = {"batch_id": "b", "task_id": "t", "attempt": 1}


@pytest.fixture
def space(postgres_url):
    workspace = open_workspace(db=postgres_url)
    with closing(workspace.store):
        yield workspace


def arrived(workspace, days_ago, run_id, **fields):
    arrive(workspace, trace(run_id, spans=[Span(kind="llm", span_id=run_id)], **fields))
    with workspace.store.write() as tx:
        then = runs.update().values(recorded_at=now() - timedelta(days_ago))
        tx.execute(then.where(runs.c.run_id == run_id))


def days(workspace, *ago):
    """Each has a partition and a trace, which is named for its age."""
    made = []
    for each in ago:
        made.append(turn_to(workspace.store, each).name)
        arrived(workspace, each, f"d{each}")
    return made


def places(url):
    """The partition of each span, or None for a run that has lost its own."""
    query = "SELECT run_id, spans.tableoid::regclass::text FROM runs LEFT JOIN spans ON pk = run_pk"
    return dict(execute(url, query))


def names(workspace):
    with workspace.store.read() as tx:
        return [each.name for each in partitions.partitions(tx)]


def of_another_project(workspace):
    with workspace.store.write() as tx:
        return replace(workspace, project_id=ensure_project(tx, "other"))


def keeping(workspace, days):
    settings = replace(workspace.settings, retention=RetentionSettings(days=days))
    return Upkeep(replace(workspace, settings=settings))


def delete_older(workspace, days, **more):
    return deletion.delete(workspace, deletion.Deletion(before=now() - timedelta(days), **more))


def test_a_large_store_gets_tomorrows_partition_and_turns_to_it_on_the_day(space, postgres_url):
    today, store = now().date(), space.store
    tomorrow = partitions.Partition(today + timedelta(1))
    arrived(space, 0, "small")
    partitions.keep_ahead(store, today)
    assert names(space) == []
    with patch.object(partitions, "LEAST_BYTES", 1), ThreadPoolExecutor(4) as several:
        for day, run_id in ((today, "today"), (tomorrow.day, "tomorrow"), (today, "slow clock")):
            list(several.map(partitions.keep_ahead, [store] * 4, [day] * 4))
            assert names(space)[0] == tomorrow.name
            arrived(space, 0, run_id)
    arrived(space, 0, "case", **CASE)
    assert places(postgres_url) == {
        **dict.fromkeys(["small", "today", "case"], "spans_first"),
        **dict.fromkeys(["tomorrow", "slow clock"], tomorrow.name),
    }


def test_spans_are_found_across_the_gaps_between_keys(space):
    arrived(space, 9, "first")
    days(space, 5, 2)
    arrived(space, 0, "case", **CASE)
    ids = ["first", "d5", "d2", "case"]
    with space.store.read() as tx:
        assert [run_id_of_span(tx, 1, id_) for id_ in ids] == ids
        with pytest.raises(NotFoundError):
            run_id_of_span(tx, 1, "none")
        sizes = list(growing.sizes(tx, 1, ids).values())
        assert [size.spans for size in sizes] == [1] * 4
        assert growing.stored_ids(tx, sizes, [*ids, "none"]) == set(ids)


def test_deletion_drops_the_days_that_hold_nothing_else(space, postgres_url):
    arrived(space, 12, "first")
    days(space, 9)
    arrived(space, 9, "case", **CASE)
    (shared,) = days(space, 8)
    arrived(of_another_project(space), 8, "theirs")
    (long,) = days(space, 7)
    arrived(space, 4, "newer")
    (last,) = days(space, 2)
    with patch.object(partitions, "_briefly", wraps=partitions._briefly) as briefly:
        assert delete_older(space, 5, environment="none").runs == 0
        assert delete_older(space, 5).runs == 4
    assert [call.args[1].split()[0] for call in briefly.call_args_list] == ["TRUNCATE", "DROP"]
    assert names(space) == [shared, long, last]
    left = {"case": "spans_first", "theirs": shared, "newer": long, "d2": last}
    assert places(postgres_url) == left


def test_the_current_partition_stays_when_all_is_deleted(space, postgres_url):
    _, last = days(space, 9, 8)
    assert delete_older(space, 0).runs == 2
    arrived(space, 0, "new")
    assert places(postgres_url) == {"new": last}


def test_upkeep_finishes_an_interrupted_deletion_and_a_late_span_has_a_place(space, postgres_url):
    old, last = days(space, 9, 2)
    stopped = patch.object(erasure, "erase_runs", side_effect=KeyboardInterrupt)
    with stopped, pytest.raises(KeyboardInterrupt):
        delete_older(space, 5)
    assert places(postgres_url) == {"d9": None, "d2": last}
    arrived(space, 9, "d9")
    assert places(postgres_url)["d9"] == old
    Upkeep(space).expire()
    assert (places(postgres_url), names(space)) == ({"d2": last}, [last])


def test_a_long_read_holds_up_neither_a_deletion_nor_what_arrives(space, postgres_url):
    old, last = days(space, 9, 2)
    with space.store.read() as long, ThreadPoolExecutor() as aside:
        assert long.exec_driver_sql("SELECT count(*) FROM spans").scalar() == 2
        with patch.object(partitions, "TRIES", 1):
            deleting = aside.submit(delete_older, space, 5)
            until(lambda: arrived(space, 0, "new") or deleting.done())
        assert deleting.result().runs == 1 and names(space) == [old, last]
        assert long.exec_driver_sql("SELECT count(*) FROM spans").scalar() == 2
    Upkeep(space).expire()
    assert (places(postgres_url), names(space)) == ({"d2": last, "new": last}, [last])


def test_the_limit_takes_every_projects_old_traces_and_no_batch(any_workspace, monkeypatch):
    monkeypatch.setattr(deletion, "RUNS_IN_MEMORY", 2)
    other = of_another_project(any_workspace)
    for number in range(5):
        arrived(any_workspace, 32, f"old{number}")
    arrived(other, 32, "theirs")
    arrived(any_workspace, 32, "case", **CASE)
    arrived(any_workspace, 29.99, "kept")

    def left():
        with any_workspace.store.read() as tx:
            both = (Selection(project_id=id_) for id_ in (1, other.project_id))
            return [run.run_id for each in both for run in load_runs(tx, each)]

    Upkeep(any_workspace).expire()
    assert len(left()) == 8
    keeping(any_workspace, 30).expire()
    assert left() == ["case", "kept"]


@pytest.mark.parametrize(("time_", "day"), [("00:09", 1), ("00:10", 2), ("23:59", 2)])
def test_traces_go_a_day_at_a_time_and_never_early(time_, day):
    at = datetime.fromisoformat(f"2026-03-09T{time_}Z")
    assert kept_since(7, at) == datetime(2026, 3, day, 0, 10, tzinfo=UTC)


def test_a_process_passes_while_another_deletes_and_comes_back_to_it(space, postgres_url):
    _, last = days(space, 9, 2)
    upkeep = keeping(space, 5)
    with alone(space.store, deletion._BY_AGE):
        upkeep.expire()
    assert None not in places(postgres_url).values() and len(names(space)) == 2
    upkeep.expire()
    assert (places(postgres_url), names(space)) == ({"d2": last}, [last])


def test_servers_and_workers_keep_the_store_up_together_under_load(fake_judge, pooled_url):
    settings = "[online]\nquiet_seconds = 0.1\n[retention]\ndays = 5\n"
    with Site(pooled_url, fake_judge, settings) as site:
        space = site.workspace
        with alone(space.store, deletion._BY_AGE):  # until there is load
            days(space, 9, 8, 7)
            turn_to(space.store, 3)
            arrived(space, 3, "kept")
            worker = site.worker()
            processes = [site.server(), site.server(), worker.ready()]
            site.start_load(senders=3, pause=0.02)
            site.await_more_spans(40)
        with ThreadPoolExecutor() as several:
            for done in [several.submit(keeping(space, 5).expire) for _ in range(3)]:
                done.result()
        until(lambda: Upkeep(space).expire() or len(names(space)) == 1)
        assert {"d9", "d8", "d7", "kept"} & places(pooled_url).keys() == {"kept"}
        until(lambda: is_todays_in_use(space))
        site.await_more_spans(40)
        assert not any(site.tally()[1:]) and set(site.statuses) == {200}
        until(lambda: execute(pooled_url, "SELECT count(*) FROM pentad_unindexed") == [(0,)])
        unindexed = "SELECT pk FROM runs EXCEPT SELECT run_pk FROM pentad_search"
        assert execute(pooled_url, unindexed) == []
        for process in processes:
            assert "WARNING" not in process.log and "ERROR" not in process.log, process.log


def is_todays_in_use(workspace):
    with suppress(BusyError):
        return turn_to(workspace.store, 0).name in places(workspace.store.location).values()


def test_a_backup_brings_its_partitions_back(space, postgres_url, cli):
    arrived(space, 12, "first")
    _, last = days(space, 9, 2)
    arrived(space, 0, "case", **CASE)
    before = places(postgres_url)
    assert cli("backup", "all.db", "--db", postgres_url).returncode == 0
    days(space, 1)
    partitions.empty_expired(space.store, now(), None)
    assert cli("restore", "all.db", "--replace", "--db", postgres_url).returncode == 0
    Upkeep(space).expire()
    arrived(space, 0, "second", **CASE | {"attempt": 2})
    arrived(space, 0, "new")
    assert places(postgres_url) == before | {"second": "spans_first", "new": last}


def test_the_upgrade_copies_no_span_and_keeps_others_views_and_grants(postgres_url):
    put_first_release(postgres_url)
    view = "CREATE VIEW mine AS SELECT span_id FROM spans WHERE span_id LIKE 'd_'"
    file = "SELECT pg_relation_filenode('{0}'), pg_relation_filenode('{1}')"
    grant = "GRANT SELECT ON spans TO PUBLIC"
    before = execute(postgres_url, view, grant, file.format("spans", "ix_spans_span_id"))
    workspace = open_workspace(db=postgres_url)
    with closing(workspace.store):
        days(workspace, 1)
    assert execute(postgres_url, file.format("spans_first", "spans_first_span_id")) == before
    assert execute(postgres_url, "TABLE mine") == [("d1",)]
    may = "SELECT has_table_privilege('public', 'spans', 'SELECT')"
    assert execute(postgres_url, may) == [(True,)]
    indexes = "SELECT count(*) FROM pg_indexes WHERE tablename = 'spans_first'"
    assert execute(postgres_url, indexes) == [(2,)]
