"""SQLite has no statistics to go by, so the order of the indexes decides some of its plans."""

from contextlib import closing

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.paging import Paging
from pentad.store.engine.store import Store
from pentad.store.runs.listing import list_runs, list_spans, list_threads


def test_a_new_file_has_each_tables_indexes_in_order_of_name():
    query = "SELECT tbl_name, name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    with closing(Store("new.db")) as store, store.read() as tx:
        indexes = tx.exec_driver_sql(f"{query} ORDER BY tbl_name, rowid").all()
    assert len(indexes) > 10
    assert indexes == sorted(indexes)


def test_lists_of_production_do_not_step_over_the_runs_of_batches():
    sent = []
    with closing(Store("new.db")) as store, store.read() as tx:
        sa.event.listen(tx, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
        for listed in (list_runs, list_spans, list_threads):
            sent.clear()
            listed(tx, Selection(production=True), Paging())
            query, values = sent[0]
            plan = tx.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", values).all()
            assert "ix_runs_traces" in str(plan)
