"""SQLite has no statistics to go by, so the order of the indexes decides some of its plans."""

from contextlib import closing

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.production.choice import as_checked
from pentad.store.engine.paging import Paging
from pentad.store.engine.store import Store
from pentad.store.runs.listing import list_runs, list_spans, list_threads
from pentad.store.runs.lookups import count_marks


def test_a_new_file_has_each_tables_indexes_in_order_of_name():
    query = "SELECT tbl_name, name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    with closing(Store("new.db")) as store, store.read() as tx:
        indexes = tx.exec_driver_sql(f"{query} ORDER BY tbl_name, rowid").all()
    assert len(indexes) > 10
    assert indexes == sorted(indexes)


def plan_of(read, *arguments):
    sent = []
    with closing(Store("new.db")) as store, store.read() as tx:
        sa.event.listen(tx, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
        read(tx, *arguments)
        query, values = sent[0]
        return str(tx.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", values).all())


def test_lists_of_production_do_not_step_over_the_runs_of_batches():
    for listed in (list_runs, list_spans, list_threads):
        assert "ix_runs_traces" in plan_of(listed, Selection(production=True), Paging())


def test_a_search_reads_only_the_spans_that_failed():
    searched = as_checked(Selection(), ["text ~ timeout"])
    assert "ix_spans_failed" in plan_of(list_runs, searched, Paging())


def test_marks_are_counted_without_a_look_at_the_unmarked():
    for selection in (Selection(batch="b"), Selection(production=True)):
        assert "ix_runs_marked" in plan_of(count_marks, selection)
