"""PostgreSQL as it is hosted: behind a pooler, with any defaults, and away now and then.

Nothing is set on a session, since a pooler hands each transaction another.
"""

import logging
import math
import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
import sqlalchemy as sa

from pentad.model.errors import BusyError, InputError, PentadError
from pentad.store.engine.statements import copy_rows

# A process that is silent for this long in the middle of a write loses it, and so its locks.
STALLED_SECONDS = 60.0
LOCK_TIMED_OUT, READ_ONLY, NOT_ALLOWED = "55P03", "25006", "42501"
_GONE = ("42P01", "42703")  # a table or column: the store is being restored or upgraded
_OUR_FAULT = ("21", "23", "42")  # the statement would fail on a sound database too
_FOR_OTHER_DRIVERS = ["pgbouncer", "prepare_threshold"]  # hosts put these in a pooler's URL
_DEFAULTS = {
    "fallback_application_name": "pentad",
    # A host that vanishes closes no connection. These find that out in half a minute.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_swept_at = WeakKeyDictionary[sa.Engine, float]()


class _Connection(psycopg.Connection[Any]):
    _deadline: float | None = None

    @contextmanager
    def answering_within(self, seconds: float) -> Iterator[None]:
        """A frozen server keeps a connection open and says nothing. So does a pooler with none."""
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = None

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        timed = gen if self._deadline is None else self._until(gen, self._deadline)
        return super().wait(timed, *arguments, **options)

    def _until(self, steps: Generator[Any, Any, Any], deadline: float) -> Generator[Any, Any, Any]:
        try:
            wanted = next(steps)
            while (ready := (yield wanted)) or time.monotonic() < deadline:
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value
        self.pgconn.finish()
        raise psycopg.errors.ConnectionTimeout("connection failed: it does not answer")


def _is_of_another_program(record: logging.LogRecord) -> bool:
    """Beside an error that it raises, psycopg may log the connection, with its host and user."""
    named = (getattr(each, "_conn", each) for each in record.args or ())
    return not any(isinstance(each, _Connection) for each in named)


logging.getLogger("psycopg").addFilter(_is_of_another_program)


def parsed(location: str) -> sa.URL:
    try:
        url = sa.make_url(location).set(drivername="postgresql+psycopg")
    except (ValueError, sa.exc.ArgumentError):
        raise _not_a_url() from None  # the cause would quote it
    if "@" in (url.host or "") + (url.database or ""):  # the rest of a password
        raise _not_a_url()
    return url.difference_update_query(_FOR_OTHER_DRIVERS)


def _not_a_url() -> InputError:
    return InputError(
        "--db is not a URL like postgresql://user:password@host:5432/name. "
        "In a password, write @ as %40 and / as %2F."
    )


def new_engine(url: sa.URL, connections: int, wait: float, **more: Any) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url,
            isolation_level="READ COMMITTED",  # a write must see what it has waited for
            pool_size=connections,
            max_overflow=0,  # an overflow connection would be opened anew for each burst
            pool_timeout=wait,
            hide_parameters=True,
            **more,
        )
    except (ValueError, sa.exc.ArgumentError):
        raise _not_a_url() from None

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: object, record: object, _: object, given: dict[str, Any]) -> _Connection:
        return _connect(given, wait)

    sa.event.listen(engine, "do_executemany", copy_rows)

    @sa.event.listens_for(engine, "handle_error")
    def leave_a_former_primary(context: Any) -> None:
        if sqlstate(context.original_exception) == READ_ONLY:
            context.is_disconnect = True  # a new connection may find the new one

    return engine


def _connect(given: dict[str, Any], wait: float) -> _Connection:
    options: dict[str, Any] = {**_DEFAULTS, "connect_timeout": math.ceil(min(wait, 10)), **given}
    options["client_encoding"] = "utf8"
    try:
        connection = _Connection.connect(**options)
    except psycopg.ProgrammingError as error:
        raise InputError(f"--db has an option that cannot be used: {_cause(error)}.") from None
    except psycopg.OperationalError as error:  # it names the host and the user
        raise psycopg.OperationalError(f"connection failed: {_cause(error)}") from None
    with connection.answering_within(wait):
        session = connection.execute("SELECT pg_backend_pid()").fetchall()[0][0]
        connection.rollback()
    if session != connection.info.backend_pid:  # a pooler greets with a number of its own
        connection.prepare_threshold = None
    return connection


def engine_for_a_library(url: sa.URL, connections: int, wait: float) -> sa.Engine:
    """For code that begins its own transactions."""
    engine = new_engine(url, connections, wait, pool_pre_ping=True)

    @sa.event.listens_for(engine, "begin")
    def limit(tx: Any) -> None:
        if not tx.connection.driver_connection.autocommit:
            tx.exec_driver_sql(_setting("idle_in_transaction_session_timeout", STALLED_SECONDS))

    return engine


def begin_read(engine: sa.Engine, wait: float) -> sa.Connection:
    # Filters on JSON look so dear to the planner that it would spend seconds compiling them.
    opening = f"{_setting('lock_timeout', wait)}; SET LOCAL jit = off"
    return _begin(engine, wait, opening, isolation_level="REPEATABLE READ")


def begin_write(engine: sa.Engine, wait: float, *, is_long: bool) -> sa.Connection:
    limits = {"lock_timeout": wait, "idle_in_transaction_session_timeout": STALLED_SECONDS}
    if is_long:
        limits = dict.fromkeys([*limits, "statement_timeout"], 0)
    durable = (
        "SELECT set_config('synchronous_commit', 'on', true) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
    opening = [*(_setting(*limit) for limit in limits.items()), durable]
    if time.monotonic() - _swept_at.get(engine, -math.inf) > STALLED_SECONDS / 10:
        _swept_at[engine] = time.monotonic()
        opening.append(_ending_stalled_writes())
    return _begin(engine, wait, "; ".join(opening))


def _setting(name: str, seconds: float) -> str:
    return f"SET LOCAL {name} = {math.ceil(seconds * 1000)}"


def _begin(engine: sa.Engine, wait: float, opening: str, **options: Any) -> sa.Connection:
    """The opening statement is also the test of a connection that has lain in the pool."""
    try:
        return _opened(engine.connect(), wait, opening, options)
    except sa.exc.DBAPIError as error:
        is_silent = isinstance(error.orig, psycopg.errors.ConnectionTimeout)
        if is_silent or not error.connection_invalidated:
            raise
    return _opened(engine.connect(), wait, opening, options)


def _opened(tx: Any, wait: float, opening: str, options: dict[str, Any]) -> sa.Connection:
    try:
        with tx.connection.driver_connection.answering_within(wait):
            opened: sa.Connection = tx.execution_options(**options)
            opened.exec_driver_sql(opening)
    except BaseException:
        tx.close()
        raise
    return opened


def _ending_stalled_writes() -> str:
    """The server's own timeout does not see a process that stalls within a COPY or a pipeline."""
    return (
        "DO $$ BEGIN PERFORM pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND usename = current_user "
        "AND application_name = 'pentad' AND backend_xid IS NOT NULL AND state = 'active' "
        "AND wait_event IN ('ClientRead', 'ClientWrite') "
        f"AND query_start < now() - interval '{STALLED_SECONDS} seconds'; "
        "EXCEPTION WHEN insufficient_privilege THEN NULL; END $$"
    )


def sqlstate(error: BaseException | None) -> str:
    """Of the driver's error, or of SQLAlchemy's around it."""
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def explain(error: BaseException, name: str) -> PentadError | None:
    """None for a fault of pentad's own."""
    state, cause = sqlstate(error), _cause(error)
    if state.startswith(("54", "22")) or isinstance(error, psycopg.DataError):
        return InputError(f"A value cannot be stored: {cause}.")
    if state == LOCK_TIMED_OUT:
        return BusyError(f"What this needs in {name} is locked by another process. Try again.")
    if state == READ_ONLY:
        return BusyError(f"Cannot write {name}: it is read-only, as a replica is. Try again.")
    if state == NOT_ALLOWED:
        return BusyError(
            f"Cannot use {name}: {cause}. Use the role that owns pentad's tables, or grant this "
            "one SELECT, INSERT, UPDATE and DELETE on them all, and USAGE on their sequences."
        )
    is_misuse = not state and isinstance(error, psycopg.ProgrammingError)
    if is_misuse or (state.startswith(_OUR_FAULT) and state not in _GONE):
        return None
    return BusyError(f"Cannot use {name} now: {cause}. Check it and try again.")


def _cause(error: BaseException) -> str:
    """Without the host, the port and the user."""
    said = str(error).partition("\n")[0]
    said = re.sub(r"^.*(failed|FATAL|ERROR): +", "", said)
    said = re.sub(r"""\b(host(?: name)?|user|role|address) ["'][^"']*["']""", r"\1", said)
    return re.sub(r"(no such user):.*", r"\1", said).rstrip(". ")
