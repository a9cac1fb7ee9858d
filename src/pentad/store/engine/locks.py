"""Locks on names, on PostgreSQL.

Advisory locks share a few thousand places in the server's memory, which one large request would
fill. So a name is held by inserting it under a primary key and deleting it again: whoever inserts
the same waits until that transaction has ended, and the table stays empty.
"""

import zlib
from collections.abc import Iterable

import sqlalchemy as sa

LOCK_TABLE = "pentad_locks"


def create_lock_table(tx: sa.Connection) -> None:
    tx.exec_driver_sql(f"CREATE UNLOGGED TABLE IF NOT EXISTS {LOCK_TABLE} (key bigint PRIMARY KEY)")


def lock_schema(tx: sa.Connection) -> None:
    """Needs no table."""
    tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key('migration')})")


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
