"""Backup and restore. A backup of either database is a pentad store in one SQLite file, with
the mask key in a file beside it.
"""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from pentad.model.errors import BusyError, ConflictError, InputError, NotFoundError, PentadError
from pentad.store.engine.database import Tx
from pentad.store.engine.mask_key import (
    VARIABLE,
    keep_key,
    kept_key,
    key_file_of,
    read_key_file,
    write_key_file,
)
from pentad.store.engine.migrate import VERSION_TABLE, known_versions
from pentad.store.engine.privacy import FILE_MODE, keep_private, sync
from pentad.store.engine.sqlite import log_of
from pentad.store.engine.statements import insert_many
from pentad.store.engine.store import Store
from pentad.store.runs.partitions import lay_out_as
from pentad.store.schema import metadata
from pentad.store.schema.accounts import links, sessions
from pentad.store.schema.base import projects
from pentad.store.schema.runs import runs
from pentad.store.schema.search import search_index, unindexed
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim

ROWS_AT_ONCE = 500


def back_up(location: str, path: Path, *, replace: bool = False) -> int:
    """One moment of the store, while others go on writing. Returns how many runs it holds."""
    if "://" not in location and not Path(location).expanduser().is_file():
        raise NotFoundError(f"There is no store at {location}. Check --db.")
    _check_apart(location, path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not replace:
        raise ConflictError(f"{path} exists. Give another name, or add --replace.")
    if log_of(path).exists():
        raise ConflictError(f"{path} is in use as a store. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(Store(location)) as store, _scratch(path.parent) as draft:
        if store.is_sqlite:
            with store.outside_transactions() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))  # omits free pages
        with closing(Store(str(draft), is_lasting=False)) as copy:
            if not store.is_sqlite:
                with store.read() as source, copy.write() as target:
                    # No snapshot keeps the rows of a partition that is emptied meanwhile.
                    source.exec_driver_sql("LOCK TABLE spans IN ACCESS SHARE MODE")
                    _copy_rows(source, target)
            with copy.outside_transactions() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            count = _count_runs(copy)
        draft.chmod(FILE_MODE)
        if not os.environ.get(VARIABLE) and (key := kept_key(store)):
            write_key_file(key_file_of(path), key)
        else:
            key_file_of(path).unlink(missing_ok=True)  # that of a backup which this replaces
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    keep_private(path)
    return count


def restore(path: Path, location: str, *, replace: bool = False) -> int:
    """All or nothing. The backup is left as it is. Returns how many runs the store now holds."""
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Give one that `pentad backup` wrote.")
    _check_apart(location, path)
    key = read_key_file(key_file_of(path))
    with _scratch(None) as draft:
        _read_backup(path, draft)
        with (
            closing(Store(str(draft), is_lasting=False)) as copy,
            closing(Store(location)) as store,
        ):
            with copy.write() as tx:  # these may have been ended or used since the backup
                for passing in (sessions, links):
                    tx.execute(passing.delete())
            with store.write(is_long=True) as target:
                if not store.is_sqlite:
                    names = ", ".join(table.name for table in metadata.sorted_tables)
                    target.exec_driver_sql(f"LOCK TABLE {names}")
                if not replace and _holds_anything(target):
                    raise ConflictError(
                        f"{store.name} is not empty. Give --db a new file or an empty database, "
                        "or add --replace to lose all that it holds."
                    )
                if not store.is_sqlite:
                    with copy.read() as source:
                        _copy_rows(source, target)
            if store.is_sqlite:
                _copy_pages(draft, store)
            if key and not os.environ.get(VARIABLE):
                keep_key(store, key, replace=True)
            return _count_runs(store)


def _check_apart(location: str, path: Path) -> None:
    if "://" not in location and Path(location).expanduser().resolve() == path.resolve():
        raise InputError(f"{path} is the store itself. Give another file, or another --db.")


@contextmanager
def _scratch(folder: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".pentad-backup-", dir=folder) as made:
        yield Path(made) / "backup.db"


def _read_backup(path: Path, draft: Path) -> None:
    """Into a copy, which may then be migrated. A store that is in use can be read too."""
    mode = "mode=ro" if log_of(path).exists() else "immutable=1"
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            versions = source.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchall()
            if not any(version in known_versions() for (version,) in versions):
                raise InputError(f"{path} was written by a newer pentad. Upgrade to restore it.")
            source.backup(copy)
            if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise PentadError(f"{draft.parent} has no room for a copy. Set TMPDIR.") from error
        raise InputError(f"{path} is not a whole backup ({error}). Nothing changed.") from error


def _copy_pages(draft: Path, store: Store) -> None:
    def give_up_if_busy(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise BusyError(f"{store.name} is locked by another process. Stop it and try again.")

    with closing(sqlite3.connect(draft)) as source, store.outside_transactions() as connection:
        target = connection.connection.driver_connection
        assert target is not None
        try:
            source.backup(target, progress=give_up_if_busy)
        except sqlite3.DatabaseError as error:
            raise PentadError(f"Cannot write {store.name}: {error}. Nothing changed.") from error


def _holds_anything(tx: Tx) -> bool:
    tables = [table for table in metadata.sorted_tables if table is not projects]
    several_projects = tx.execute(sa.select(sa.func.count()).select_from(projects)).scalar_one() > 1
    return several_projects or any(tx.scalar(sa.select(sa.exists(t.select()))) for t in tables)


def _copy_rows(source: Tx, target: Tx) -> None:
    tables = metadata.sorted_tables
    if target.dialect.name == "postgresql":
        emptied = (table.name for table in [*tables, search_index, unindexed])
        target.exec_driver_sql(f"TRUNCATE {', '.join(emptied)}")
        lay_out_as(source, target)
    else:
        target.execute(projects.delete())  # a new store has the default one
    for table in tables:
        rows = source.execute(table.select().execution_options(yield_per=ROWS_AT_ONCE)).mappings()
        for page in rows.partitions():
            stated = [{k: v for k, v in row.items() if v is not None} for row in page]
            with masking_by(Verbatim()):  # today's rules would change old ids, and move claims
                insert_many(target, table, stated)
        if target.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
            last = sa.func.max(key)
            sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
            target.execute(
                sa.select(sa.func.setval(sequence, sa.func.coalesce(last, 1), last.is_not(None)))
            )
    if target.dialect.name == "postgresql":
        target.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")


def _count_runs(store: Store) -> int:
    with store.read() as tx:
        return tx.execute(sa.select(sa.func.count()).select_from(runs)).scalar_one()
