"""Locks on names, on PostgreSQL.

Advisory locks share a few thousand places in the server's memory, which one large request would
fill. So a name is held by inserting it under a primary key and deleting it again: whoever inserts
the same waits until that transaction has ended, and the table stays empty.
"""

import time
import zlib
from collections.abc import Iterable

import sqlalchemy as sa

from pentad.model.errors import BusyError

LOCK_TABLE = "pentad_locks"


def create_lock_table(tx: sa.Connection) -> None:
    tx.exec_driver_sql(f"CREATE UNLOGGED TABLE IF NOT EXISTS {LOCK_TABLE} (key bigint PRIMARY KEY)")


def lock_schema(tx: sa.Connection) -> None:
    """Needs no table."""
    tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key('migration')})")


def lock_without_a_snapshot(tx: sa.Connection, name: str, seconds: float) -> None:
    """For when the holder may CREATE INDEX CONCURRENTLY, which waits for any waiting statement."""
    deadline = time.monotonic() + seconds
    while not is_first_to_lock(tx, name):
        if time.monotonic() > deadline:
            raise BusyError(f"Another process is still making {name}. Try again.")
        time.sleep(0.1)


def is_first_to_lock(tx: sa.Connection, name: str) -> bool:
    """Waits for nobody. If true, the name is held until the transaction ends."""
    return bool(tx.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_key(name)})").scalar())


def _key(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def hold(tx: sa.Connection, names: Iterable[str]) -> None:
    # Always in one order, so that two transactions cannot wait for each other.
    keys = sorted(set(map(_key, names)))
    listed = f"'{{{','.join(map(str, keys))}}}'::bigint[]"
    tx.exec_driver_sql(
        f"INSERT INTO {LOCK_TABLE} SELECT unnest({listed}); "
        f"DELETE FROM {LOCK_TABLE} WHERE key = ANY({listed})"
    )
