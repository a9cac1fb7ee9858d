"""The audit of requests. `permissions.py` says which are audited, and no route does anything."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.types import Scope

from pentad.model.errors import BusyError
from pentad.server.access import READING_METHODS, Caller
from pentad.store.accounts.audit import add_entry, drop_entry, finish_entry
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store

log = logging.getLogger("pentad.server")

# The fields that say what was changed. Any other may hold a secret or a run's text.
NAMING = (
    *("name", "alias", "dataset", "batch", "collection", "email", "person", "role", "owner"),
    *("run", "run_id", "claim_id", "traceUuid", "verdict", "cause", "sample_rate", "read_only"),
    *("replace", "olderThan", "environment", "confirm"),
)
LONGEST_VALUE = 260
LARGEST_READ = 1 << 20

T = TypeVar("T")


class Change:
    """Its row is committed first, so that no change lacks one, even if the server dies."""

    def __init__(self, scope: Scope, body: bytes, entry_id: int) -> None:
        self._scope, self._body, self._entry_id = scope, body, entry_id

    @classmethod
    async def begin(cls, scope: Scope, body: bytes) -> "Change | None":
        right = scope["right"]
        if not right.audited or scope["method"] in READING_METHODS:
            return None
        caller: Caller = scope["caller"]
        workspace, action = caller.workspace, f"{scope['method']} {scope['path'][:300]}"
        project_id = None if right.of_server else workspace.project_id
        entry_id = await _write(
            workspace.store,
            lambda tx: add_entry(tx, action, workspace.author, project_id, finished=False),
        )
        return cls(scope, body, entry_id)

    async def end(self, status: int) -> None:
        """A request that was refused changed nothing, and keeps no row."""
        store, entry_id = self._scope["caller"].workspace.store, self._entry_id
        about = _about(self._fields())
        try:
            if 400 <= status < 500:
                await _write(store, lambda tx: drop_entry(tx, entry_id))
            elif status != 503:  # or the caller would wait for the store a second time
                await _write(
                    store, lambda tx: finish_entry(tx, entry_id, about, finished=status < 400)
                )
        except BusyError as error:
            log.warning("An entry of the audit log stays unfinished: %s", error)

    def _fields(self) -> Mapping[str, object]:
        sent = self._scope.get("posted")  # a page's form
        if sent is None and len(self._body) <= LARGEST_READ:
            with suppress(orjson.JSONDecodeError):
                sent = orjson.loads(self._body)
        return sent if isinstance(sent, Mapping) else {}


async def _write(store: Store, work: Callable[[Tx], T]) -> T:
    """In line with the routes' own writes, and so turned away like them when the store is stuck."""

    def write() -> T:
        with store.write() as tx:
            return work(tx)

    return await run_in_threadpool(write)


def _about(fields: Mapping[str, object]) -> str | None:
    named = {
        name: str(value).strip()[:LONGEST_VALUE]
        for name in NAMING
        if isinstance(value := fields.get(name), str | int | float) and value != ""
    }
    if "email" in named:
        named["email"] = named["email"].lower()  # as its account has it, to be forgotten with it
    return " ".join(f"{name}={orjson.dumps(said).decode()}" for name, said in named.items()) or None
