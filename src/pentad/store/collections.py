"""Collections and custom metrics: named JSON definitions, each with an id and a revision."""

import uuid
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pentad.model.errors import ConflictError, NotFoundError
from pentad.store.columns import now
from pentad.store.database import Tx
from pentad.store.schema import judging
from pentad.store.statements import lock


@dataclass(frozen=True, slots=True)
class Stored:
    id: str
    revision: int
    definition: dict[str, Any]


def lock_definitions(tx: Tx, project_id: int) -> None:
    """Call before reading what a write will depend on."""
    lock(tx, f"definitions {project_id}")


@dataclass(frozen=True)
class Definitions:
    """`key` is the name as it is compared: two names with one key cannot both be stored."""

    table: sa.Table
    noun: str

    def all(self, tx: Tx, project_id: int) -> list[Stored]:
        return self._load(tx, project_id, sa.true())

    def find(self, tx: Tx, project_id: int, *, id: str, key: str) -> Stored | None:
        found = self._load(tx, project_id, (self.table.c.id == id) | (self.table.c.name_key == key))
        return min(found, key=lambda stored: stored.id != id, default=None)

    def insert(self, tx: Tx, project_id: int, key: str, definition: dict[str, Any]) -> Stored:
        new_id, time = str(uuid.uuid4()), now()
        self._claim_name(tx, project_id, key, new_id)
        row = {"id": new_id, "project_id": project_id, "name": definition["name"], "name_key": key}
        row |= {"revision": 1, "created_at": time, "updated_at": time, "definition": definition}
        tx.execute(self.table.insert(), row)
        return self._load(tx, project_id, self.table.c.id == new_id)[0]

    def update(
        self,
        tx: Tx,
        project_id: int,
        key: str,
        definition: dict[str, Any],
        *,
        id: str,
        revision: int | None,
    ) -> Stored:
        """Only if the stored revision is still `revision`; None overwrites whatever is there."""
        self._claim_name(tx, project_id, key, id)
        name, mine = definition["name"], self.table.c.id == id
        found = self._load(tx, project_id, mine)
        if not found:
            raise NotFoundError(f"The {self.noun} '{name}' has been deleted. Create it again.")
        if revision is not None and revision != found[0].revision:
            raise ConflictError(
                f"The {self.noun} '{name}' is now at revision {found[0].revision}, and this edit "
                f"is based on revision {revision}. Read it again and repeat the edit."
            )
        if definition != found[0].definition:
            row = {"name": name, "name_key": key, "definition": definition, "updated_at": now()}
            tx.execute(self.table.update().where(mine), row | {"revision": found[0].revision + 1})
        return self._load(tx, project_id, mine)[0]

    def delete(self, tx: Tx, project_id: int, id: str) -> None:
        column = self.table.c
        tx.execute(self.table.delete().where(column.project_id == project_id, column.id == id))

    def _claim_name(self, tx: Tx, project_id: int, key: str, id: str) -> None:
        lock_definitions(tx, project_id)
        for other in self._load(tx, project_id, self.table.c.name_key == key):
            if other.id != id:
                raise ConflictError(
                    f"There is a {self.noun} '{other.definition['name']}' already. "
                    "Edit that one, or choose another name."
                )

    def _load(self, tx: Tx, project_id: int, condition: sa.ColumnElement[bool]) -> list[Stored]:
        column = self.table.c
        query = sa.select(column.id, column.revision, column.definition).order_by(column.name_key)
        rows = tx.execute(query.where(column.project_id == project_id, condition))
        return [Stored(*row) for row in rows]


COLLECTIONS = Definitions(judging.collections, "collection")
CUSTOM_METRICS = Definitions(judging.custom_metrics, "custom metric")
