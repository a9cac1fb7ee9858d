"""Upgrades, with a second migration that is made here."""

import runpy
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from pentad.model.errors import InputError, PentadError
from pentad.model.run import Span
from pentad.model.selection import Selection
from pentad.store.engine import migrate
from pentad.store.engine.database import Database
from pentad.store.engine.store import Store
from pentad.store.runs.facts import load_facts
from pentad.store.schema import metadata, views
from pentad.store.schema.views import VIEWS
from tests.support.boards import called, said, store_batch
from tests.support.first_release import put_first_release
from tests.support.production import arrive, trace

MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{last}"

def upgrade():
    with op.batch_alter_table("runs") as table:
        table.alter_column("run_id", existing_type=sa.Text, nullable=True)
    {more}
"""


@contextmanager
def next_version(folder, more=""):
    shutil.copytree(migrate.MIGRATIONS, folder)
    script = MIGRATION.format(last=migrate.known_versions()[-1], more=more)
    (folder / "versions" / "9999_next.py").write_text(script)
    with patch.object(migrate, "MIGRATIONS", folder):
        yield


def counts(location):
    with closing(Store(location)) as store, store.read() as tx:
        if store.is_sqlite:
            assert tx.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
        names = [*metadata.tables, *VIEWS]
        return {n: tx.exec_driver_sql(f"SELECT count(*) FROM {n}").scalar() for n in names}


def filled(workspace):
    arrive(workspace, trace(spans=[Span(kind="tool", seq=0, tool_name="search")]))
    return workspace.store.location


def test_an_upgrade_keeps_rows_and_views_and_the_older_version_refuses(any_workspace, tmp_path):
    db = filled(any_workspace)
    before = counts(db)
    with next_version(tmp_path / "next"):
        assert counts(db) == before and before["spans"] > 0
    with pytest.raises(InputError, match="newer pentad"):
        Store(db)


def test_an_upgrade_that_would_orphan_rows_changes_nothing(workspace, tmp_path):
    db = filled(workspace)
    before = counts(db)
    with (
        next_version(tmp_path / "next", 'op.execute("DELETE FROM runs")'),
        pytest.raises(PentadError, match="Nothing changed"),
    ):
        Store(db)
    assert counts(db) == before


def test_views_of_another_text_are_made_afresh_without_a_migration(any_workspace):
    db = filled(any_workspace)
    other = {"v_figures": "SELECT 1 AS gone WHERE FALSE"}
    with patch.dict(VIEWS, other), patch.object(views, "_THESE", "pentad_views_other"):
        assert counts(db)["v_figures"] == 0
    assert counts(db)["v_figures"] == 1


def test_a_migration_that_changes_facts_reaches_the_board(any_workspace, tmp_path):
    db = filled(any_workspace)
    change = """op.execute("UPDATE run_facts SET latency_ms = 7, vector = ''")"""
    with next_version(tmp_path / "next", change), closing(Store(db)) as store, store.read() as tx:
        assert list(load_facts(tx, Selection())["latency_ms"]) == [7]


def test_stored_runs_gain_their_tokens_and_calls_as_facts(any_workspace):
    rows = [{}, {"tools_called": []}, {"tools_called": [{"name": "a"}], "input_tokens": 5}]
    rows += [{"events": [said("a", "Hi.")]}, {"events": called("a", "[]") + called("b", "4")}]
    store_batch(any_workspace, rows)
    names = ("input_tokens", "output_tokens", "tool_calls", "tool_errors")
    query = f"SELECT {', '.join(names)} FROM run_facts ORDER BY run_pk"
    (path,) = migrate.MIGRATIONS.glob("versions/*_since_first_release.py")
    with any_workspace.store.write() as tx, Operations.context(MigrationContext.configure(tx)):
        derived = tx.exec_driver_sql(query).all()
        views.drop_views(tx)
        for name in names:
            tx.exec_driver_sql(f"ALTER TABLE run_facts DROP COLUMN {name}")
        runpy.run_path(path)["add_facts_of_metrics"]()
        assert tx.exec_driver_sql(query).all() == derived
    assert [row.tool_calls for row in derived] == [None, 0, 1, 0, 2]


KILLED = """
import os, sys
import sqlalchemy as sa
from pentad.store.engine.store import Store

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if sys.argv[2] in statement:
        os.kill(os.getpid(), 9)

Store(sys.argv[1])
"""


def test_a_killed_upgrade_loses_nothing_and_the_next_start_finishes_it(db):
    def contents():
        with closing(Database(db, 30)) as store, store.read() as tx:
            look = sa.inspect(tx)
            names = [*look.get_table_names(), *look.get_view_names()]
            rows = {name: tx.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}
        return {name: sorted(map(repr, found)) for name, found in rows.items()}

    put_first_release(db)
    before = contents()
    for statement in ("DELETE FROM spans", "CREATE VIEW"):  # as verdicts move, and at the very end
        assert subprocess.run([sys.executable, "-c", KILLED, db, statement]).returncode == -9
        assert contents() == before
    after = counts(db)
    assert after["runs"] == len(before["runs"]) and after["verdicts"] > 0
    assert after["spans"] + after["verdicts"] == len(before["spans"])
