"""Whether the process that started a run is alive.

It holds a lock that ends with it, however it dies: a file's beside SQLite, a connection's on
PostgreSQL. So nobody waits for a heartbeat to go stale, and a slow process is never taken for dead.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from pentad.model.errors import BusyError
from pentad.store.engine.database import Tx
from pentad.store.engine.locks import is_first_to_lock
from pentad.store.engine.privacy import FILE_MODE
from pentad.store.engine.store import Store

_LOCK_CLASS = 0x70656E74  # keeps these apart from other advisory locks
_SECONDS_BETWEEN_CHECKS = 0.25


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
    ending = threading.Event()
    keeper = threading.Thread(target=_keep, args=(store, owner, _take(store, owner), ending))
    keeper.daemon = True
    keeper.start()
    try:
        yield owner
    finally:
        ending.set()
        keeper.join(store.lock_wait)


def _take(store: Store, owner: int) -> Tx:
    """The lock is a transaction's, since a pooler keeps nothing else on one connection. This one
    has no snapshot and writes nothing, so it holds up no vacuum.
    """
    from pentad.store.engine.postgresql import begin_write

    with store.explained(), ExitStack() as on_failure:
        tx = on_failure.enter_context(begin_write(store.engine, store.lock_wait, is_long=True))
        tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, {owner})")
        on_failure.pop_all()
    return tx


def _keep(store: Store, owner: int, held: Tx | None, ending: threading.Event) -> None:
    """Keep the connection from looking idle, and take the lock again if it is cut even so."""
    while not ending.is_set():
        with suppress(BusyError), store.explained(), held or _take(store, owner) as tx:
            while not ending.wait(_SECONDS_BETWEEN_CHECKS):
                tx.exec_driver_sql("SHOW server_version")  # a SELECT would take a snapshot
        if held is None:
            ending.wait(_SECONDS_BETWEEN_CHECKS)
        held = None
    if held:
        with suppress(BusyError), store.explained():
            held.close()


@contextmanager
def alone(store: Store, name: str) -> Iterator[bool]:
    """Whether no other process is at the long work of this name. On SQLite nobody is told so."""
    if store.is_sqlite:
        yield True
        return
    from pentad.store.engine.postgresql import begin_write

    with store.explained(), begin_write(store.engine, store.lock_wait, is_long=True) as tx:
        yield is_first_to_lock(tx, name)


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
