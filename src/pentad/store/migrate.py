"""Bring a database to this version's schema."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from filelock import FileLock

from pentad.model.errors import InputError
from pentad.store.statements import lock
from pentad.store.views import create_views, drop_views

if TYPE_CHECKING:
    from alembic.config import Config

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
        # Changing the journal mode does not wait for SQLite's own lock.
        with FileLock(f"{store.engine.url.database}.lock"), store.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with store.write() as tx:
        lock(tx, "migration")
        if _is_current(store, tx):
            return  # another process was quicker
        from alembic import command

        drop_views(tx)
        command.upgrade(alembic_config(tx), "head")
        create_views(tx)


def alembic_config(tx: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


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
