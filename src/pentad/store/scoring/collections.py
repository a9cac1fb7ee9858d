"""Collections and custom metrics: named JSON definitions, each with an id and a revision."""

import uuid
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from pentad.model.collection import Collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import ConflictError, InputError, NotFoundError
from pentad.model.names import name_key
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.schema import judging
from pentad.store.schema.columns import now

Definition = TypeVar("Definition", Collection, CustomMetric)


def lock_definitions(tx: Tx, project_id: int) -> None:
    """Call before reading what a write will depend on."""
    lock(tx, f"definitions {project_id}")


@dataclass(frozen=True)
class Definitions(Generic[Definition]):
    """Two names with one `name_key` cannot both be stored."""

    table: sa.Table
    model: type[Definition]
    noun: str

    def all(self, tx: Tx, project_id: int) -> list[Definition]:
        return self._load(tx, project_id, sa.true())

    def find(self, tx: Tx, project_id: int, name_or_id: str) -> Definition | None:
        column = self.table.c
        either = (column.id == name_or_id) | (column.name_key == name_key(name_or_id))
        found = self._load(tx, project_id, either)
        return min(found, key=lambda each: each.id != name_or_id, default=None)

    def save(self, tx: Tx, project_id: int, new: Definition) -> Definition:
        """Insert it, or overwrite the one with its id if that is still at its `revision`."""
        lock_definitions(tx, project_id)
        column, key, time = self.table.c, name_key(new.name), now()
        if not key:
            raise InputError(
                f"'{new.name}' cannot be a {self.noun}'s name. Add a letter or a digit."
            )
        for other in self._load(tx, project_id, column.name_key == key):
            if other.id != new.id:
                raise ConflictError(
                    f"There is a {self.noun} '{other.name}' already. "
                    "Edit that one, or choose another name."
                )
        row = {"name": new.name, "name_key": key, "definition": new.to_json(), "updated_at": time}
        own_id = new.id or str(uuid.uuid4())
        mine = (column.project_id == project_id) & (column.id == own_id)
        old = tx.execute(sa.select(column.revision, column.definition).where(mine)).first()
        if new.id is None:
            first = {"id": own_id, "project_id": project_id, "revision": 1, "created_at": time}
            tx.execute(self.table.insert(), row | first)
        elif old is None:
            raise NotFoundError(f"The {self.noun} '{new.name}' has been deleted. Create it again.")
        elif (based_on := getattr(new, "revision", None)) not in (None, old.revision):
            raise ConflictError(
                f"The {self.noun} '{new.name}' is now at revision {old.revision}, and this edit "
                f"is based on revision {based_on}. Read it again and repeat the edit."
            )
        elif row["definition"] != old.definition:
            tx.execute(self.table.update().where(mine), row | {"revision": old.revision + 1})
        return self._load(tx, project_id, mine)[0]

    def delete(self, tx: Tx, project_id: int, id: str) -> None:
        column = self.table.c
        tx.execute(self.table.delete().where(column.project_id == project_id, column.id == id))

    def _load(self, tx: Tx, project_id: int, which: sa.ColumnElement[bool]) -> list[Definition]:
        column = self.table.c
        query = sa.select(self.table).where(column.project_id == project_id, which)
        return [
            replace(self.model.from_json(row.definition, "The store"), **self._place_of(row))
            for row in tx.execute(query.order_by(column.name_key))
        ]

    def _place_of(self, row: sa.Row[Any]) -> dict[str, Any]:
        return {key: getattr(row, key) for key in ("id", "revision") if hasattr(self.model, key)}


COLLECTIONS = Definitions(judging.collections, Collection, "collection")
CUSTOM_METRICS = Definitions(judging.custom_metrics, CustomMetric, "custom metric")
