"""Bring a database to this version's schema."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from pentad.model.errors import InputError
from pentad.store.columns import now
from pentad.store.schema.base import metadata, projects
from pentad.store.statements import lock
from pentad.store.views import create_views, drop_views

if TYPE_CHECKING:
    from pentad.store.database import Store

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "pentad_version"


def known_versions() -> list[str]:
    """A migration's file is named for its revision, so telling needs no slow import of Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(store: "Store") -> None:
    with store.read() as tx:
        if _is_current(store, tx):
            return
    if store.is_sqlite:
        from filelock import FileLock

        # Changing the journal mode does not wait for SQLite's own lock.
        with FileLock(f"{store.engine.url.database}.lock"), store.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with store.write() as tx:
        lock(tx, "migration")
        if _is_current(store, tx):
            return  # another process was quicker
        if sa.inspect(tx).has_table(VERSION_TABLE):
            drop_views(tx)
            upgrade(tx)
        else:
            _create(tx)
        create_views(tx)


def _create(tx: sa.Connection) -> None:
    """What all the migrations would make, as a test holds, without the wait for Alembic."""
    metadata.create_all(tx, checkfirst=False)
    tx.execute(projects.insert().values(name="default", created_at=now()))
    tx.exec_driver_sql(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)")
    tx.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{known_versions()[-1]}')")


def upgrade(tx: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _is_current(store: "Store", tx: sa.Connection) -> bool:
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
    return bool(version == known[-1])
