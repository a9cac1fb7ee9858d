"""Whether the store can be used, told in good time whatever the other threads are waiting for."""

import asyncio
import logging
from concurrent.futures import Future, ThreadPoolExecutor

import sqlalchemy as sa

from pentad.model.errors import BusyError
from pentad.store.engine.database import Database
from pentad.store.schema.base import projects

log = logging.getLogger("pentad.server")

ANSWER_SECONDS = 3.0
_AWAY = "The store cannot be reached."
_READ = sa.select(projects.c.id).limit(1)


class Health:
    """It has a thread and a connection of its own. Callers that come together share a check."""

    def __init__(self, store: Database) -> None:
        self._database = store if store.is_sqlite else Database(store.location, ANSWER_SECONDS)
        self._thread = ThreadPoolExecutor(1, "health")
        self._check: Future[str | None] | None = None

    async def trouble(self) -> str | None:
        """In words that anyone may read."""
        if self._check is None or self._check.done():
            self._check = self._thread.submit(self._look)
        check = asyncio.wrap_future(self._check)
        await asyncio.wait([check], timeout=ANSWER_SECONDS)
        return check.result() if check.done() else _AWAY

    def close(self) -> None:
        if not self._database.is_sqlite:
            self._database.close()

    def _look(self) -> str | None:
        try:
            with self._database.read() as tx:
                tx.execute(_READ).all()
                if self._database.is_sqlite:
                    return None
                if tx.exec_driver_sql("SHOW transaction_read_only").scalar() == "off":
                    return None
                tx.invalidate()  # a new connection may find the new primary
                return "The store is read-only."
        except BusyError as error:
            log.warning("%s", error)
            return _AWAY
