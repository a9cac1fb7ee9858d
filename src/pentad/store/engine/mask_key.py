"""The key that masks are made with. It is kept apart from them, since with both one can try
guesses: in a file beside SQLite, and in a schema of its own on PostgreSQL.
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
        if kept is None:
            _execute(tx, store, f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}")
            _execute(tx, store, f"CREATE TABLE IF NOT EXISTS {_TABLE} (secret text NOT NULL)")
        tx.exec_driver_sql(f"DELETE FROM {_TABLE}")
        tx.exec_driver_sql(f"INSERT INTO {_TABLE} VALUES (%s)", (key,))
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


def _stored(tx: sa.Connection, store: Database) -> str | None:
    listed = f"SELECT 1 FROM pg_tables WHERE schemaname = '{_SCHEMA}' AND tablename = 'mask_key'"
    if not tx.exec_driver_sql(listed).first():
        return None
    key: str | None = _execute(tx, store, f"SELECT secret FROM {_TABLE}").scalar()
    return key


def _execute(tx: sa.Connection, store: Database, statement: str) -> sa.CursorResult[str]:
    try:
        return tx.exec_driver_sql(statement)
    except sa.exc.ProgrammingError as error:
        raise InputError(
            f"This role may not make or read {_TABLE} in {store.name}, which holds the key for "
            f"masking secrets. Grant that, or give every process the same {VARIABLE}."
        ) from error
