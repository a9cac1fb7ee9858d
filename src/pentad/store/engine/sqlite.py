"""A SQLite file: its connections, and what its failures mean."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError, PentadError
from pentad.store.engine.privacy import create_privately

_OUR_FAULT = (0, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_MISUSE)


def new_engine(location: str, lock_wait: float) -> sa.Engine:
    path = Path(location).expanduser().absolute()
    try:
        create_privately(path)
    except OSError as error:
        raise InputError(
            f"Cannot create {error.filename}: {error.strerror}. Check --db."
        ) from error
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        # With no isolation level the driver leaves BEGIN to us, who know what is a write.
        connect_args={"timeout": lock_wait, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,  # or an error would print secrets
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16000;"
            # An index's page changes in many commits, and is copied from the log only once.
            "PRAGMA wal_autocheckpoint = 16000"
        )

    return engine


def begin(engine: sa.Engine, opening: str, wait: float) -> sa.Connection:
    tx = engine.connect()
    try:
        _wait_for_locks(tx, wait)
        tx.exec_driver_sql(opening)
    except BaseException:
        tx.close()
        raise
    return tx


def _wait_for_locks(connection: sa.Connection, seconds: float) -> None:
    if connection.info.get("wait") != seconds:  # it outlasts the transaction, as the pragma does
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
        connection.info["wait"] = seconds


def log_of(path: Path) -> Path:
    """Its write-ahead log."""
    return path.with_name(f"{path.name}-wal")


def empty_log(connection: sa.Connection) -> bool:
    _wait_for_locks(connection, 2)  # writers wait meanwhile
    return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def explain(error: BaseException, name: str, *, has_opened: bool) -> PentadError | None:
    """None for a fault of pentad's own. A file that has opened before is no wrong argument."""
    cause = str(error).partition("\n")[0]
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return BusyError(f"{name} is locked by another process. Try again.")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return BusyError(f"Cannot write {name}: {cause}. Free some space and retry.")
        case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            kind = BusyError if has_opened else InputError
            return kind(f"{name}: {cause}. Give --db a file that pentad can write.")
        case sqlite3.SQLITE_CORRUPT:
            return BusyError(f"{name} is damaged ({cause}). Restore it from a backup.")
        case sqlite3.SQLITE_TOOBIG:
            return InputError(f"A value cannot be stored: {cause}.")
        case sqlite3.SQLITE_ERROR if not cause.startswith("no such table"):
            return None
        case code if code in _OUR_FAULT:
            return None
    return BusyError(f"Cannot use {name} now: {cause}. Check it and try again.")
