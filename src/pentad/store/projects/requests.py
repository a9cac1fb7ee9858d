"""What a request was answered, kept in the transaction that did its work."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import clock, upsert
from pentad.store.schema.requests import requests

_FORGOTTEN_AT_ONCE = 100


def hold(tx: Tx, project_id: int, key: str) -> Any:
    """The answer that is kept under this key, or None. Another transaction with the same key
    waits here until this one has ended.
    """
    time = clock(tx)
    insert = upsert(tx, requests).values(project_id=project_id, key=key, expires_at=time)
    locking = insert.on_conflict_do_update(index_elements=["project_id", "key"], set_={"key": key})
    row = tx.execute(locking.returning(requests.c.answer, requests.c.expires_at)).one()
    return row.answer if row.expires_at > time else None


def keep(tx: Tx, project_id: int, key: str, answer: Any, lasting: timedelta) -> None:
    """Under a key that is held. Some answers that have expired are forgotten."""
    time, column = clock(tx), requests.c
    held = requests.update().where(column.project_id == project_id, column.key == key)
    tx.execute(held.values(answer=answer, expires_at=time + lasting))
    expired = sa.select(column.project_id, column.key).where(column.expires_at < time)
    some = expired.limit(_FORGOTTEN_AT_ONCE).with_for_update(skip_locked=True)
    tx.execute(requests.delete().where(sa.tuple_(column.project_id, column.key).in_(some)))


def is_kept(tx: Tx, project_id: int, key: str) -> bool:
    """Waits for nobody."""
    named = (requests.c.project_id == project_id, requests.c.key == key)
    return bool(tx.scalar(sa.select(sa.exists().where(*named, requests.c.expires_at > clock(tx)))))
