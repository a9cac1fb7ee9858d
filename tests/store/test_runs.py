import asyncio
import copy
import hashlib
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError
from pentad.model.facts import AgentUse, Derived, RunFacts, ToolUse
from pentad.model.run import Claim, Run, Source, Span, ToolCall, Turn, Verdict
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.model.settings import Limits
from pentad.store.engine.migrate import VERSION_TABLE
from pentad.store.engine.paging import EVERYTHING
from pentad.store.engine.store import Store
from pentad.store.projects.names import project_names
from pentad.store.runs.batches import find_batch, list_batches, touch_batch
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import Prepared, find_run, load_runs, save_runs
from pentad.store.runs.uses import USES_LENGTH, UseTotals, use_columns
from pentad.store.sandbox.read_only import QueryError
from pentad.store.sandbox.user_sql import run_query
from pentad.store.schema import metadata
from pentad.store.schema.views import VIEWS
from pentad.store.scoring.scores import load_scores, save_scores, scored_metrics
from pentad.text.masking import mask
from tests.support.first_release import put_first_release
from tests.support.masks import hidden

KEY = "sk-" + "a1B2" * 8


@pytest.fixture
def store(any_workspace):
    return any_workspace.store


def save(store, *runs, derived=None):
    with store.write() as tx:
        save_runs(tx, 1, [Prepared(run, derived or Derived(RunFacts())) for run in runs])


def attempt(task="q", number=1, **fields):
    return Run(batch_id="b", task_id=task, attempt=number, **fields)


def load(store):
    with store.read() as tx:
        return load_runs(tx, Selection())


def rows(store, query):
    return run_query(store, query, Limits()).records()


def layout(tx):
    look = sa.inspect(tx)
    parts = [look.get_indexes, look.get_check_constraints, look.get_unique_constraints]
    parts += [look.get_foreign_keys]
    return {
        table: [
            [(c["name"], str(c["type"]), c["nullable"]) for c in look.get_columns(table)],
            look.get_pk_constraint(table),
            *(sorted(re.sub(r" at 0x\w+", "", repr(each)) for each in of(table)) for of in parts),
        ]
        for table in metadata.tables
    }


def test_the_migrations_give_the_schema_of_a_new_store(db):
    with closing(Store(db)) as new, new.read() as tx:
        created = layout(tx)
        assert project_names(tx) == {1: "default"}
    put_first_release(db)
    with closing(Store(db)) as migrated, migrated.read() as tx:
        assert layout(tx) == created
        assert len(load_runs(tx, Selection())) > 10


def test_every_text_column_is_masked():
    bare = [c for t in metadata.tables.values() for c in t.c if isinstance(c.type, sa.String)]
    assert (
        bare + [c for t in metadata.tables.values() for c in t.c if type(c.type) is sa.JSON] == []
    )


def test_a_run_comes_back_as_it_went_in(store):
    call = ToolCall("lookup", {"id": 7})
    run = attempt(
        output="007",
        expected={"total": 8},
        success=False,
        started_at=datetime(2026, 3, 1, 9, 30, 0, 123456, tzinfo=UTC),
        sources=[Source("d1", "서울은 수도다.")],
        claims=[Claim("c1", "Seoul is the capital.", ["d1"])],
        turns=[Turn("assistant", "hi", tools_called=[call])],
        metadata={"n": 1.5},
        spans=[
            Span(kind="retriever", tool_args=8, result_seq=1, documents=[Source("d1", "x")]),
            Span(kind="verdict", seq=2, eval_meta=Verdict(ok=True, evidence=[Source("d1", "x")])),
            Span(kind="llm", seq=3, overhead=True, cached_tokens=3, attributes={"k": [1]}),
        ],
    )
    save(store, run)
    assert load(store) == [run]
    with store.read() as tx:
        assert find_run(tx, 1, "b/q/1") == find_run(tx, 1, run.run_id[:6]) == run


def test_saving_again_rewrites_the_run_and_keeps_its_scores(store):
    run = attempt(output="old", team="a", spans=[Span(kind="message", content="old")])
    save(store, run)
    with store.write() as tx:
        save_scores(tx, 1, [Score(run_id=run.run_id, metric="m", status="scored", value=1)])
    changed = attempt(output="new")
    save(store, changed)
    assert load(store) == [changed]
    with store.read() as tx:
        assert [score.value for score in load_scores(tx, Selection())] == [1]


def test_a_needless_score_is_dropped_and_earlier_ones_are_kept(store):
    save(store, run := attempt())
    first = Score(run_id=run.run_id, metric="m", status="scored", value=0.5, fingerprint="a")
    second = copy.copy(first)
    second.value, second.fingerprint = 0.25, "b"

    def repeats(new, current):
        return new.fingerprint == current.fingerprint

    with store.write() as tx:
        assert [save_scores(tx, 1, [each], repeats) for each in (first, first, second)] == [1, 0, 1]
        assert [s.value for s in load_scores(tx, Selection(), earlier=True)] == [0.5, 0.25]
        assert [s.value for s in load_scores(tx, Selection(batch="b"))] == [0.25]
        assert scored_metrics(tx, Selection(batch="b")) == {second.metric}


@pytest.mark.parametrize(
    "fields",
    [{"expected": "x"}, {"failure_stage": "planning"}, {"status": "lost"}, {"number": 0}],
)
def test_constraints_refuse_an_inconsistent_run(store, fields):
    with pytest.raises(sa.exc.IntegrityError):
        save(store, attempt(**fields))


def test_batch_task_and_attempt_are_unique(store):
    with pytest.raises(sa.exc.IntegrityError):
        save(store, attempt(run_id="one"), attempt(run_id="two"))


def test_secrets_reach_neither_the_file_nor_the_hash(workspace):
    span = Span(
        kind="tool",
        result_seq=1,
        tool_args={"api_key": "plain words", "max_tokens": 50},
        tool_result=f"키는{KEY}",
        error=f"401 for {KEY}",
    )
    save(workspace.store, attempt(input=f"use {KEY}", metadata={KEY: [KEY]}, spans=[span]))
    written = b"".join(path.read_bytes() for path in Path(".pentad").iterdir())
    assert KEY.encode() not in written and b"plain words" not in written
    call, result = rows(workspace.store, "SELECT * FROM events ORDER BY seq")
    assert hidden(call["tool_args"]) == {"api_key": "§", "max_tokens": 50}
    assert result["tool_result_hash"] == hashlib.sha256(mask(f"키는{KEY}").encode()).hexdigest()


@pytest.mark.parametrize("bad", ["\x00", "\ud800"])
def test_unstorable_characters_are_replaced(store, bad):
    text = f"a{bad}b"
    save(store, attempt(text, output=text, spans=[Span(kind="other", attributes={text: text})]))
    [run] = load(store)
    assert (run.task_id, run.output) == ("a\ufffdb", "a\ufffdb")
    assert run.spans[0].attributes == {"a\ufffdb": "a\ufffdb"}


def test_events_unfold_calls_and_cut_long_text_between_characters(store):
    spans = [
        Span(kind="message", seq=0, content="가" * 3000),
        Span(kind="tool", seq=1, result_seq=4, call_id="a", tool_result="나" * 1000, tokens=9),
        Span(kind="tool", seq=2, result_seq=3, call_id="b", tool_result="Error: no"),
        Span(kind="tool", seq=5, call_id="c"),
        Span(kind="agent", seq=6),
    ]
    save(store, attempt(spans=spans))
    events = rows(store, "SELECT * FROM events ORDER BY seq")
    assert [(e["message_type"], e["call_id"], e["tokens"]) for e in events] == [
        ("agent_message", None, None),
        ("tool_call", "a", 9),
        ("tool_call", "b", None),
        ("tool_error", "b", None),
        ("tool_result", "a", None),
        ("tool_call", "c", None),
    ]
    assert (events[0]["content"], events[0]["content_truncated"]) == ("가" * 2730, True)
    assert events[4]["tool_result"] == "나" * 682
    assert load(store)[0].spans == spans
    [features] = rows(store, "SELECT * FROM v_run_features")
    assert (features["tool_calls"], features["truncated_results"]) == (3, 1)
    assert features["any_tool_err"] is True


def test_views_and_totals_aggregate_the_facts(store):
    for number, (success, latency) in enumerate(
        [(True, 10), (False, 20), (True, 40), (None, None)]
    ):
        facts = RunFacts(success=success, latency_ms=latency, total_tokens=100)
        used = Derived(facts, [ToolUse("t", 2, 1, 0, 30, 2)], [AgentUse("a", 3)])
        save(store, attempt(number=number + 1), derived=used)
    [summary] = rows(store, "SELECT * FROM mv_batch_summary")
    assert summary["p95_latency"] == pytest.approx(38)
    assert (summary["pass_at_1"], summary["tokens_per_success"]) == (pytest.approx(2 / 3), 150)
    [task] = rows(store, "SELECT k, pass_any, pass_all FROM mv_passk")
    assert task == {"k": 3, "pass_any": True, "pass_all": False}
    assert all(rows(store, f"SELECT * FROM {view}") for view in VIEWS if "events" not in view)
    with store.write() as tx:
        assert list(load_facts(tx, Selection(batch="b"), ["team"])["success"][:3]) == [1, 0, 1]
        assert len(load_facts(tx, Selection(batch="none"), ["team"])) == 0
        extra = load_facts(tx, Selection(), ["uses", USES_LENGTH]).extra
        uses = UseTotals.of(use_columns(extra["uses"], extra[USES_LENGTH]), extra["run_pk"])
        assert uses.tools(tx) == [ToolUse("t", 8, 4, 0, 120, 8)]
        assert uses.agents(tx) == [AgentUse("a", 12)]
        assert touch_batch(tx, 1, "b") == find_batch(tx, 1)
        assert [(b.n_runs, b.n_tasks) for b in list_batches(tx, 1, EVERYTHING).items] == [(4, 1)]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM runs",
        "SELECT 1; DELETE FROM runs",
        "WITH gone AS (DELETE FROM runs RETURNING pk) SELECT * FROM gone",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA writable_schema = ON",
        "UPDATE sqlite_master SET sql = ''",
        "SELECT pg_read_file('PG_VERSION')",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n",
        "",
    ],
)
def test_a_users_query_only_reads_and_always_ends(store, query):
    save(store, attempt())
    with pytest.raises(QueryError):
        run_query(store, query, Limits(sql_seconds=0.1, sql_rows=100))
    assert len(load(store)) == 1 and not Path("other.db").exists()


def test_one_failed_write_does_not_undo_those_it_shares_a_commit_with(store):
    def saving(run):
        return store.awrite(lambda tx: save_runs(tx, 1, [Prepared(run, None)]))

    async def write_all():
        runs = [attempt(str(i), expected="ungraded" if i == 3 else None) for i in range(8)]
        return await asyncio.gather(*map(saving, runs), return_exceptions=True)

    assert [i for i, error in enumerate(asyncio.run(write_all())) if error] == [3]
    assert sorted(run.task_id for run in load(store)) == list("0124567")


def test_a_locked_file_is_busy():
    store = Store("busy.db", lock_wait=0.05)
    other = sqlite3.connect("busy.db")
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(BusyError):
        save(store, attempt())


def test_other_files_are_refused_and_left_alone():
    Path("notes.txt").write_text("not a database, but long enough to be read as one" * 9)
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript("CREATE TABLE orders (id)")
    Store("newer.db").close()
    with closing(sqlite3.connect("newer.db")) as newer:
        newer.executescript(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    for name, cause in [
        ("notes.txt", "not a database"),
        ("shop.db", "orders"),
        ("newer.db", "newer"),
    ]:
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=cause):
            Store(name)
        assert Path(name).read_bytes() == before
