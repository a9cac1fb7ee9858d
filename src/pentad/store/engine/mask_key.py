"""The key that masks are made with. It is kept apart from them, since with both one can try
guesses: in a file beside SQLite, and in a schema of its own on PostgreSQL. For a role that may
make no schema, it is in a table whose rows only its owner sees.
"""

import os
import secrets
import tempfile
from pathlib import Path

import sqlalchemy as sa

from pentad.model.errors import InputError
from pentad.store.engine.database import Database
from pentad.store.engine.privacy import FILE_MODE, sync
from pentad.store.engine.statements import lock

VARIABLE = "PENTAD_MASK_KEY"
SHORTEST = 32
_SCHEMA = "pentad_key"
_TABLE = f"{_SCHEMA}.mask_key"
_OWNERS_TABLE = "pentad_mask_key"


def key_file_of(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f"{path.name}.mask-key")


def mask_key(store: Database) -> str:
    """The environment's, or else the store's own, which is made if there is none."""
    if given := os.environ.get(VARIABLE, "").strip():
        return _checked(given, VARIABLE)
    if not store.is_sqlite and not _may_write(store):
        return secrets.token_hex()  # nothing that it masks is stored
    return kept_key(store) or keep_key(store, secrets.token_hex(), replace=False)


def kept_key(store: Database) -> str | None:
    if store.is_sqlite:
        return read_key_file(key_file_of(store.path))
    with store.read() as tx:
        return _stored(tx, store)


def keep_key(store: Database, key: str, *, replace: bool) -> str:
    """Returns the key that then holds: without `replace`, another process may have been quicker."""
    if store.is_sqlite:
        from filelock import FileLock

        file = key_file_of(store.path)
        with FileLock(f"{store.path.resolve()}.lock", mode=FILE_MODE):
            if not replace and (kept := read_key_file(file)):
                return kept
            write_key_file(file, key)
        return key
    with store.write() as tx:
        lock(tx, "mask key")
        if (kept := _stored(tx, store)) and not replace:
            return kept
        table = _table(tx) or _new_table(tx, store)
        _execute(tx, store, f"DELETE FROM {table}")
        _execute(tx, store, f"INSERT INTO {table} VALUES (%s)", key)
    return key


def read_key_file(file: Path) -> str | None:
    try:
        return _checked(file.read_text("utf-8", "replace").strip(), str(file))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check its owner.") from None


def write_key_file(file: Path, key: str) -> None:
    """Whole or not at all, and for its owner alone."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, prefix=file.name, delete=False) as draft:
        draft.write(f"{key}\n")
    sync(Path(draft.name))
    Path(draft.name).replace(file)
    sync(file.parent)


def _checked(key: str, source: str) -> str:
    if len(key) < SHORTEST:
        raise InputError(
            f"{source} is under {SHORTEST} characters, so it is no mask key. Put the store's key "
            "there, or for a new store one from `openssl rand -hex 32`."
        )
    return key


def _may_write(store: Database) -> bool:
    with store.read() as tx:
        query = "SELECT has_table_privilege('runs', 'INSERT') AND NOT pg_is_in_recovery()"
        return bool(tx.exec_driver_sql(query).scalar())


def _table(tx: sa.Connection) -> str | None:
    if tx.exec_driver_sql(f"SELECT to_regclass('{_OWNERS_TABLE}')").scalar():
        return _OWNERS_TABLE
    listed = f"SELECT 1 FROM pg_tables WHERE schemaname = '{_SCHEMA}' AND tablename = 'mask_key'"
    return _TABLE if tx.exec_driver_sql(listed).first() else None


def _new_table(tx: sa.Connection, store: Database) -> str:
    if tx.exec_driver_sql("SELECT has_database_privilege(current_database(), 'CREATE')").scalar():
        _execute(tx, store, f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}")
        _execute(tx, store, f"CREATE TABLE {_TABLE} (secret text NOT NULL)")
        return _TABLE
    _execute(tx, store, f"CREATE TABLE {_OWNERS_TABLE} (secret text NOT NULL)")
    # With no policy, a grant on all the schema's tables shows nothing of this one.
    _execute(tx, store, f"ALTER TABLE {_OWNERS_TABLE} ENABLE ROW LEVEL SECURITY")
    return _OWNERS_TABLE


def _stored(tx: sa.Connection, store: Database) -> str | None:
    table = _table(tx)
    return _execute(tx, store, f"SELECT secret FROM {table}").scalar() if table else None


def _execute(
    tx: sa.Connection, store: Database, statement: str, *values: str
) -> sa.CursorResult[str]:
    try:
        return tx.exec_driver_sql(statement, values)
    except sa.exc.ProgrammingError as error:
        raise InputError(
            f"This role may not make or read the key for masking secrets in {store.name}. Use the "
            f"role that owns the store, or give every process the same {VARIABLE}."
        ) from error
