"""Bring a database to this version's schema."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError, PentadError
from pentad.store.engine.database import Database
from pentad.store.engine.locks import (
    LOCK_TABLE,
    create_lock_table,
    is_first_to_lock,
    lock_schema,
)
from pentad.store.engine.privacy import FILE_MODE
from pentad.store.schema.base import metadata, projects
from pentad.store.schema.columns import now
from pentad.store.schema.partitions import partition_spans
from pentad.store.schema.search import create_search_index
from pentad.store.schema.vectors import pack_afresh
from pentad.store.schema.views import create_views, drop_views, has_current_views
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim

MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = "pentad_version"
_SCHEMA_WAIT_SECONDS = 120


def known_versions() -> list[str]:
    """A migration's file is named for its revision, so telling needs no slow import of Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(store: Database) -> None:
    with store.read() as tx:
        if _is_current(store, tx):
            return
    with _sqlite_change(store) if store.is_sqlite else _postgresql_change(store) as tx:
        if _is_current(store, tx):
            return  # another process was quicker
        if sa.inspect(tx).has_table(VERSION_TABLE):
            drop_views(tx)
            _upgrade(tx)
            pack_afresh(tx)
        else:
            _create(tx)
        create_views(tx)
        if not store.is_sqlite:
            create_lock_table(tx)


@contextmanager
def _postgresql_change(store: Database) -> Iterator[sa.Connection]:
    from pentad.store.engine.postgresql import NOT_ALLOWED, sqlstate

    with store.write(is_long=True) as tx:
        lock_schema(tx)
        schema = tx.exec_driver_sql("SELECT quote_ident(current_schema())").scalar() or "public"
        try:
            yield tx
        except sa.exc.DBAPIError as error:
            if sqlstate(error) not in (NOT_ALLOWED, "3F000"):  # or: no schema to create in
                raise
            raise InputError(
                f"This role may not make or change pentad's tables in {store.name}. Use the role "
                f"that owns them, or for a new store: GRANT USAGE, CREATE ON SCHEMA {schema} "
                "TO the_role."
            ) from error


@contextmanager
def making_schema(store: Database, schema: str) -> Iterator[None]:
    """One process at a time, while a library makes or migrates a PostgreSQL schema of its own."""
    allowed = (
        f"SELECT to_regnamespace('{schema}') IS NOT NULL "
        "OR has_database_privilege(current_database(), 'CREATE')"
    )
    deadline = time.monotonic() + _SCHEMA_WAIT_SECONDS
    while time.monotonic() < deadline:
        # A transaction for each try: the holder's CREATE INDEX CONCURRENTLY waits for the end of
        # any that it finds in a statement.
        with store.write(is_long=True) as tx:
            if not tx.exec_driver_sql(allowed).scalar():
                raise InputError(
                    f"This role may not make the schema {schema} in {store.name}. Have its owner "
                    f"run: CREATE SCHEMA {schema} AUTHORIZATION the_role."
                )
            if is_first_to_lock(tx, schema):
                yield
                return
        time.sleep(0.1)
    raise BusyError(f"Another process is still making {schema}. Try again.")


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
    if tx.dialect.name == "postgresql":
        partition_spans(tx)
        create_search_index(tx)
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
        if not store.is_sqlite:  # the later schemas of the search path may be anyone's
            own = tx.exec_driver_sql("SELECT current_schema()").scalar()
            tables = sa.inspect(tx).get_table_names(own) if own else []
        if tables:
            raise InputError(
                f"{store.name} holds another program's tables, such as '{tables[0]}'. "
                "Give --db a new file, an empty database, or a role with an empty schema."
            )
        return False
    version = tx.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    known = known_versions()
    if version not in known:
        raise InputError(f"{store.name} was written by a newer pentad. Upgrade pentad to open it.")
    has_locks = store.is_sqlite or LOCK_TABLE in tables
    return version == known[-1] and has_locks and has_current_views(tx)
