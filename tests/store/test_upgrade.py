"""Upgrades, with a second migration that is made here."""

import shutil
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest

from pentad.model.errors import InputError, PentadError
from pentad.model.run import Span
from pentad.store import migrate
from pentad.store.database import Store
from pentad.store.schema import metadata
from pentad.store.views import VIEWS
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
