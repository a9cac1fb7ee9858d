"""What a live experiment needs to know of the attempts that are stored."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.run import Status
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import runs


class StoredAttempt(NamedTuple):
    status: Status
    content_hash: str | None


def stored_attempts(tx: Tx, selection: Selection) -> dict[str, StoredAttempt]:
    query = sa.select(runs.c.run_id, runs.c.status, runs.c.content_hash)
    rows = tx.execute(query.where(selected(selection, runs)))
    return {run_id: StoredAttempt(status, content_hash) for run_id, status, content_hash in rows}


def set_content_hashes(tx: Tx, project_id: int, hashes: Mapping[str, str]) -> None:
    chosen = sa.and_(runs.c.project_id == project_id, runs.c.run_id == sa.bindparam("id"))
    values = [{"id": run_id, "content_hash": each} for run_id, each in hashes.items()]
    tx.execute(runs.update().where(chosen), values)
