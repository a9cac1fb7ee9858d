"""Bring a database to this version's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from pentad.model.errors import InputError, PentadError
from pentad.store.engine.database import Database
from pentad.store.engine.privacy import FILE_MODE
from pentad.store.engine.statements import lock
from pentad.store.schema.base import metadata, projects
from pentad.store.schema.columns import now
from pentad.store.schema.vectors import pack_afresh
from pentad.store.schema.views import create_views, drop_views, has_current_views
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim

MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = "pentad_version"


def known_versions() -> list[str]:
    """A migration's file is named for its revision, so telling needs no slow import of Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(store: Database) -> None:
    with store.read() as tx:
        if _is_current(store, tx):
            return
    with _sqlite_change(store) if store.is_sqlite else store.write() as tx:
        lock(tx, "migration")
        if _is_current(store, tx):
            return  # another process was quicker
        if sa.inspect(tx).has_table(VERSION_TABLE):
            drop_views(tx)
            _upgrade(tx)
            pack_afresh(tx)
        else:
            _create(tx)
        create_views(tx)


@contextmanager
def _sqlite_change(store: Database) -> Iterator[sa.Connection]:
    """SQLite alters a column by copying its table and dropping the old one. With foreign keys on,
    that drop would delete every row that refers to it, so they are checked once, at the end.
    """
    from filelock import FileLock

    # Changing the journal mode does not wait for SQLite's own lock.
    with (
        FileLock(f"{store.path.resolve()}.lock", mode=FILE_MODE),
        store.outside_transactions() as tx,
    ):
        tx.detach()  # so that it is closed afterwards, and never used again with the keys off
        for step in ("PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
            tx.exec_driver_sql(step)
        yield tx
        if orphan := tx.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise PentadError(
                f"Upgrading {store.name} would leave rows of '{orphan.table}' without their "
                f"'{orphan.parent}'. Nothing changed, so the earlier pentad still opens it."
            )
        tx.commit()


def _create(tx: sa.Connection) -> None:
    """What the migrations make of an older store too, as a test holds."""
    for table in metadata.sorted_tables:
        tx.execute(sa.schema.CreateTable(table))
        # Of two indexes that look as good, SQLite takes the later. `create_all` has no order.
        for index in sorted(table.indexes, key=lambda index: str(index.name)):
            index.create(tx)
    tx.execute(projects.insert().values(name="default", created_at=now()))
    tx.exec_driver_sql(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)")
    tx.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{known_versions()[-1]}')")


def _upgrade(tx: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with masking_by(Verbatim()):  # what is stored stays as it is, under whatever rules it came
        command.upgrade(config, "head")


def _is_current(store: Database, tx: sa.Connection) -> bool:
    tables = sa.inspect(tx).get_table_names()
    if VERSION_TABLE not in tables:
        if tables:
            raise InputError(
                f"{store.name} holds another program's tables, such as '{tables[0]}'. "
                "Give --db a new file or an empty database."
            )
        return False
    version = tx.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    known = known_versions()
    if version not in known:
        raise InputError(f"{store.name} was written by a newer pentad. Upgrade pentad to open it.")
    return version == known[-1] and has_current_views(tx)
