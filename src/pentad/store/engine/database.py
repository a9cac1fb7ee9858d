"""Opening the database, and its transactions. A write that has returned is on disk."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError, MissingExtraError, PentadError
from pentad.store.engine.privacy import create_privately
from pentad.store.engine.statements import copy_rows
from pentad.store.engine.writer import SharedWriter, Write

Tx = sa.Connection
T = TypeVar("T")
Item = TypeVar("Item")


class Database:
    """A SQLite file or a PostgreSQL database, whatever it holds."""

    def __init__(self, location: str, lock_wait: float) -> None:
        self.location = location
        self.is_sqlite = "://" not in location
        self.engine = _sqlite(location, lock_wait) if self.is_sqlite else _postgresql(location)
        self._lock_wait = lock_wait
        # Threads queue here in turn, which SQLite's own polling for its lock does not promise.
        self._write_turn = threading.Lock()
        self._writer = SharedWriter(self.write)

    @property
    def path(self) -> Path:
        """Of a SQLite store."""
        return Path(str(self.engine.url.database))

    @property
    def name(self) -> str:
        """The location, without a password."""
        if self.is_sqlite:
            return self.location
        url = self.engine.url.set(drivername="postgresql")
        return str(url.difference_update_query(["password", "sslpassword"]))

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """A consistent snapshot. It blocks no writer."""
        with self._explained(), self.engine.connect() as tx:
            if self.is_sqlite:
                tx.exec_driver_sql("BEGIN")
            else:
                tx.execution_options(isolation_level="REPEATABLE READ")
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A transaction, committed on leaving. Keep it short: SQLite has one writer at a time."""
        turn = self._turn() if self.is_sqlite else nullcontext()
        with self._explained(), turn, self.engine.begin() as tx:
            if self.is_sqlite:
                tx.exec_driver_sql("BEGIN IMMEDIATE")
            yield tx

    @contextmanager
    def outside_transactions(self) -> Iterator[sa.Connection]:
        """For the statements that can run in none, such as VACUUM."""
        with self._explained(), self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    async def aread(self, work: Callable[[Tx], T]) -> T:
        return await asyncio.to_thread(_within, self.read, work)

    async def awrite(self, work: Callable[[Tx], T]) -> T:
        """Run `work` in a transaction. On SQLite, callers that wait together share a commit, so
        `work` is rolled back and run again if another's fails.
        """
        if not self.is_sqlite:
            return await asyncio.to_thread(_within, self.write, work)
        result: T = await self._submit(Write(object(), lambda _, tx: work(tx)))
        return result

    def awrite_jointly(
        self,
        kind: Hashable,
        work: Callable[[list[Item], Tx], T],
        items: Sequence[Item],
        keys: Collection[str] = (),
    ) -> asyncio.Future[T]:
        """For many small writes, whose statements cost more than their rows: see `Write`."""
        return self._submit(Write(kind, work, items, keys))

    def _submit(self, write: Write) -> asyncio.Future[Any]:
        # Two kinds in one of PostgreSQL's transactions would take their locks in no set order.
        lane = None if self.is_sqlite else write.kind
        return asyncio.wrap_future(self._writer.submit(write, lane))

    def close(self) -> None:
        self._writer.close()
        self.engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._write_turn.acquire(timeout=self._lock_wait):
            raise BusyError(f"{self.name} is busy with another write. Try again.")
        try:
            yield
        finally:
            self._write_turn.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise BusyError(f"{self.name} has no free connection. Try again.") from error
        except sa.exc.DBAPIError as error:
            explained = self._explain(error)
            if explained is None:
                raise
            raise explained from error

    def _explain(self, error: sa.exc.DBAPIError) -> PentadError | None:
        cause = str(error.orig).partition("\n")[0]
        if not self.is_sqlite:
            if (getattr(error.orig, "sqlstate", None) or "").startswith(("54", "22")):
                return InputError(f"A value cannot be stored: {cause}.")
            if error.connection_invalidated or isinstance(error, sa.exc.OperationalError):
                return BusyError(f"Cannot use {self.name} now: {cause}. Check it and try again.")
            return None
        match getattr(error.orig, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return BusyError(f"{self.name} is locked by another process. Try again.")
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return BusyError(f"Cannot write {self.name}: {cause}. Free some space and retry.")
            case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                return InputError(f"{self.name}: {cause}. Give --db a file that pentad can write.")
            case sqlite3.SQLITE_CORRUPT:
                return PentadError(f"{self.name} is damaged ({cause}). Restore it from a backup.")
        return None


def _within(transaction: Callable[[], Any], work: Callable[[Tx], T]) -> T:
    with transaction() as tx:
        return work(tx)


def _sqlite(location: str, lock_wait: float) -> sa.Engine:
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


def _postgresql(location: str) -> sa.Engine:
    if not location.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        scheme = location.partition("://")[0]
        raise InputError(
            f"--db takes a SQLite file's path or a postgresql:// URL, not {scheme}://."
        )
    try:
        url = sa.make_url(location).set(drivername="postgresql+psycopg")
        engine = sa.create_engine(
            url,
            connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
            pool_pre_ping=True,
            pool_size=20,
            max_overflow=0,  # an overflow connection would be opened anew for each burst
            hide_parameters=True,
        )
    except ImportError as error:
        raise MissingExtraError("PostgreSQL", "postgres") from error
    except (ValueError, sa.exc.ArgumentError) as error:
        raise InputError("--db is not a URL like postgresql://user@host:5432/name.") from error
    sa.event.listen(engine, "do_executemany", copy_rows)
    return engine
