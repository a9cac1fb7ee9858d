"""Locks on names, on PostgreSQL.

Advisory locks share a few thousand places in the server's memory, which one large request would
fill. So a name is held by inserting it under a primary key and deleting it again: whoever inserts
the same waits until that transaction has ended, and the table stays empty.
"""

import math
import time
import zlib
from collections.abc import Iterable

import sqlalchemy as sa

from pentad.model.errors import BusyError

LOCK_TABLE = "pentad_locks"
_A_MOMENT_MS = 20


class HeldError(BusyError):
    """Another transaction holds a name that this one would not wait for."""


def create_lock_table(tx: sa.Connection) -> None:
    tx.exec_driver_sql(f"CREATE UNLOGGED TABLE IF NOT EXISTS {LOCK_TABLE} (key bigint PRIMARY KEY)")


def lock_schema(tx: sa.Connection) -> None:
    """Needs no table."""
    tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key('migration')})")


def lock_without_a_snapshot(tx: sa.Connection, name: str, seconds: float) -> None:
    """For when the holder may CREATE INDEX CONCURRENTLY, which waits for any waiting statement."""
    deadline = time.monotonic() + seconds
    while not tx.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_key(name)})").scalar():
        if time.monotonic() > deadline:
            raise BusyError(f"Another process is still making {name}. Try again.")
        time.sleep(0.1)


def _key(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def without_waiting(tx: sa.Connection) -> None:
    """From here on, `hold` raises HeldError where it would wait for more than a moment."""
    tx.execution_options(waits_for_names=False)


def hold(tx: sa.Connection, names: Iterable[str]) -> None:
    # Always in one order, so that two transactions cannot wait for each other.
    keys = sorted(set(map(_key, names)))
    listed = f"'{{{','.join(map(str, keys))}}}'::bigint[]"
    holding = (
        f"INSERT INTO {LOCK_TABLE} SELECT unnest({listed}); "
        f"DELETE FROM {LOCK_TABLE} WHERE key = ANY({listed})"
    )
    options = tx.get_execution_options()
    if options.get("waits_for_names", True):
        tx.exec_driver_sql(holding)
        return
    from pentad.store.engine.postgresql import LOCK_TIMED_OUT, sqlstate

    usual = math.ceil(options["lock_timeout"] * 1000)
    try:
        tx.exec_driver_sql(
            f"SET LOCAL lock_timeout = {_A_MOMENT_MS}; {holding}; SET LOCAL lock_timeout = {usual}"
        )
    except sa.exc.DBAPIError as error:
        if sqlstate(error) != LOCK_TIMED_OUT:
            raise
        raise HeldError("Another process is changing the same. Try again.") from error
