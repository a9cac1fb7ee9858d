"""Opening the database, and its transactions. A write that has returned is on disk.

Any failure of the database leaves a transaction as a BusyError.
"""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError, MissingExtraError
from pentad.store.engine import sqlite
from pentad.store.engine.turns import Turns
from pentad.store.engine.writer import SharedWriter, Write

Tx = sa.Connection
T = TypeVar("T")
Item = TypeVar("Item")

# On PostgreSQL. The rest of the connections are for reads, however many writes are waiting.
CONNECTIONS, WRITES_AT_ONCE = 19, 12
_LEAST_WAIT_FOR_A_THREAD = 5.0
_SQLITE_READERS = 6  # each has a cache of its own


class Database:
    """A SQLite file or a PostgreSQL database, whatever it holds."""

    def __init__(self, location: str, lock_wait: float) -> None:
        self.location = location
        self.is_sqlite = "://" not in location
        self.lock_wait = lock_wait
        self._has_opened = False
        self.engine = sqlite.new_engine(location, lock_wait) if self.is_sqlite else self._connect()
        self._turns = Turns(1 if self.is_sqlite else WRITES_AT_ONCE)
        self._writer = SharedWriter(self.write)
        self._readers = ThreadPoolExecutor(_SQLITE_READERS if self.is_sqlite else CONNECTIONS)
        self._writers = ThreadPoolExecutor(WRITES_AT_ONCE)

    def _connect(self) -> sa.Engine:
        scheme = self.location.partition("://")[0]
        if scheme not in ("postgresql", "postgres", "postgresql+psycopg"):
            raise InputError(
                f"--db takes a SQLite file's path or a postgresql:// URL, not {scheme}://."
            )
        try:
            from pentad.store.engine import postgresql
        except ImportError as error:
            raise MissingExtraError("PostgreSQL", "postgres") from error
        url = postgresql.parsed(self.location)
        return postgresql.new_engine(url, CONNECTIONS, self.lock_wait)

    @property
    def path(self) -> Path:
        """Of a SQLite store."""
        return Path(str(self.engine.url.database))

    @property
    def full_location(self) -> str:
        """For another process, whatever folder this one has changed to."""
        return str(self.path) if self.is_sqlite else self.location

    @property
    def name(self) -> str:
        """For messages. It has no host, user or password."""
        if self.is_sqlite:
            return self.location
        database = self.engine.url.database
        return f"PostgreSQL database '{database}'" if database else "PostgreSQL"

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """A consistent snapshot. It blocks no writer."""
        with self.explained(), self._begin_read() as tx:
            yield tx

    @contextmanager
    def write(self, *, is_long: bool = False, wait: float | None = None) -> Iterator[Tx]:
        """A transaction, committed on leaving. Keep it short: SQLite has one writer at a time, and
        PostgreSQL ends one that stalls, unless it `is_long`, as a migration or a restore is.
        `wait` is for one that is not worth the usual wait for a lock.
        """
        wait = min(wait or self.lock_wait, self.lock_wait)
        turn = self._turns.one(self.name, wait)
        with self.explained(), turn, self._begin_write(is_long, wait) as tx:
            yield tx
            tx.commit()

    @contextmanager
    def outside_transactions(self) -> Iterator[sa.Connection]:
        """For the statements that can run in none, such as VACUUM."""
        with self.explained(), self._begin_read() as connection:
            connection.rollback()
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    def empty_log(self) -> bool:
        """SQLite's log holds old pages. False if a long read kept it from being emptied."""
        if not self.is_sqlite:
            return True
        with self.outside_transactions() as connection:
            return sqlite.empty_log(connection)

    async def aread(self, work: Callable[[Tx], T]) -> T:
        return await self._on(self._readers, self.read, work)

    async def awrite(self, work: Callable[[Tx], T]) -> T:
        """Run `work` in a transaction. On SQLite, callers that wait together share a commit, so
        `work` is rolled back and run again if another's fails.
        """
        if not self.is_sqlite:
            return await self._on(self._writers, self.write, work)
        result: T = await self._submit(Write(object(), lambda _, tx: work(tx)))
        return result

    def awrite_jointly(
        self,
        kind: Hashable,
        work: Callable[[list[Item], Tx], T],
        items: Sequence[Item],
    ) -> asyncio.Future[T]:
        """For many small writes, whose statements cost more than their rows: see `Write`."""
        return self._submit(Write(kind, work, items))

    def _submit(self, write: Write) -> asyncio.Future[Any]:
        # Two kinds in one of PostgreSQL's transactions would take their locks in no set order.
        lane = None if self.is_sqlite else write.kind
        return asyncio.wrap_future(self._writer.submit(write, lane))

    def close(self) -> None:
        self._writer.close()
        self.engine.dispose()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a failure of the database into a BusyError, as leaving a transaction does. For code
        that catches errors within one, and must not blame its item for an outage.
        """
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise BusyError(f"{self.name} has no free connection. Try again.") from error
        except (sa.exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            if self.is_sqlite:
                explained = sqlite.explain(cause, self.name, has_opened=self._has_opened)
            else:
                from pentad.store.engine import postgresql

                explained = postgresql.explain(cause, self.name)
            if explained is None:
                raise
            raise explained from error

    def _begin_read(self) -> Tx:
        if self.is_sqlite:
            return sqlite.begin(self.engine, "BEGIN", self.lock_wait)
        from pentad.store.engine import postgresql

        return postgresql.begin_read(self.engine, self.lock_wait)

    def _begin_write(self, is_long: bool, wait: float) -> Tx:
        if self.is_sqlite:
            return sqlite.begin(self.engine, "BEGIN IMMEDIATE", wait)
        from pentad.store.engine import postgresql

        return postgresql.begin_write(self.engine, wait, is_long=is_long)

    async def _on(
        self, threads: ThreadPoolExecutor, transaction: Callable[[], Any], work: Callable[[Tx], T]
    ) -> T:
        too_late = time.monotonic() + max(self.lock_wait, _LEAST_WAIT_FOR_A_THREAD)

        def within() -> T:
            if time.monotonic() > too_late:  # or the line would only grow during an outage
                raise BusyError(f"{self.name} has no free connection. Try again.")
            with transaction() as tx:
                return work(tx)

        return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, within)
