"""Whether the process that started a run is alive.

It holds a lock that ends with it, however it dies: a file's beside SQLite, a session's on
PostgreSQL. So nobody waits for a heartbeat to go stale, and a slow process is never taken for dead.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from pentad.store.engine.database import Tx
from pentad.store.engine.privacy import FILE_MODE
from pentad.store.engine.store import Store

_LOCK_CLASS = 0x70656E74  # keeps these apart from other advisory locks


@contextmanager
def present(store: Store) -> Iterator[int]:
    """Yields the number by which others can ask after this process."""
    owner = secrets.randbits(31)
    if store.is_sqlite:
        path = _lock_file(store, owner)
        try:
            with FileLock(path, mode=FILE_MODE, thread_local=False):
                yield owner
        finally:
            path.unlink(missing_ok=True)
        return
    with store.read() as session:
        session.execute(sa.select(sa.func.pg_advisory_lock(_LOCK_CLASS, owner)))
        session.rollback()  # the lock is the session's, and needs no open transaction
        try:
            yield owner
        finally:
            session.invalidate()


def is_present(store: Store, tx: Tx, owner: int) -> bool:
    if not store.is_sqlite:
        return not tx.scalar(
            sa.select(sa.func.pg_try_advisory_xact_lock_shared(_LOCK_CLASS, owner))
        )
    path = _lock_file(store, owner)
    if not path.exists():
        return False
    with suppress(Timeout), FileLock(path, timeout=0, mode=FILE_MODE):
        path.unlink(missing_ok=True)
        return False
    return True


def _lock_file(store: Store, owner: int) -> Path:
    return Path(f"{store.path.resolve()}-run-{owner}")
