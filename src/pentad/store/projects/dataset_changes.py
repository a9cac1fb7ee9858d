"""Every change to a dataset keeps the rows as they were, so that it can be undone and redone."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from pentad.model.dataset import Dataset, DatasetChange
from pentad.model.errors import ConflictError, NotFoundError
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, insert_many, lock
from pentad.store.schema import metadata
from pentad.store.schema.columns import now
from pentad.store.schema.datasets import dataset_changes, goldens

Kind = Literal["created", "added", "updated", "removed", "versioned", "deleted"]
Rows = Mapping[str, dict[str, Any] | None]

_step = dataset_changes.c
_NEXT_KEY = "SELECT nextval(pg_get_serial_sequence('goldens', 'pk'))"


def lock_datasets(tx: Tx, project_id: int) -> None:
    lock(tx, f"datasets {project_id}")


def remember(tx: Tx, dataset: Dataset, kind: Kind, table: sa.Table, ids: Iterable[str]) -> None:
    """Call before writing or deleting these rows: parents first to insert, and last to delete."""
    assert dataset.change_id, "the dataset was not found in order to change it"
    for some in chunks(ids, 200):
        tx.execute(
            dataset_changes.delete().where(_of(dataset.project_id, dataset.alias), _step.undone)
        )
        step = {"project_id": dataset.project_id, "alias": dataset.alias, "dataset_id": dataset.id}
        step |= {"change_id": dataset.change_id, "kind": kind, "undone": False, "created_at": now()}
        step |= {"n_goldens": len(some) if table is goldens else 0, "table_name": table.name}
        tx.execute(dataset_changes.insert(), step | {"former": _rows(tx, table, some)})


def list_changes(tx: Tx, project_id: int, name: str | None = None) -> list[DatasetChange]:
    """Of one dataset, by alias or id, or of all. Newest first, so the undone ones lead."""
    alias = name and _alias(tx, project_id, name)
    names = (_step.change_id, _step.alias, _step.undone, _step.kind)
    query = sa.select(*names, sa.func.sum(_step.n_goldens), sa.func.min(_step.created_at))
    query = query.where(_of(project_id, alias)).group_by(*names)
    found: dict[str, DatasetChange] = {}
    for id_, of, undone, kind, n, at in tx.execute(query.order_by(sa.func.min(_step.pk).desc())):
        found.setdefault(id_, DatasetChange(id_, of, at, undone, {})).did[kind] = int(n)
    return list(found.values())


def next_change(changes: list[DatasetChange], *, redo: bool = False) -> DatasetChange | None:
    """Of one dataset's changes, the one that would be undone, or redone."""
    waiting = (change for change in (changes[::-1] if redo else changes) if change.undone == redo)
    return next(waiting, None)


def undo(
    tx: Tx, project_id: int, name: str, *, redo: bool = False, change_id: str | None = None
) -> DatasetChange:
    """Of the dataset with this alias or id, deleted or not. `change_id` is what must be next."""
    lock_datasets(tx, project_id)
    alias = _alias(tx, project_id, name)
    change = next_change(list_changes(tx, project_id, alias), redo=redo)
    if change_id not in (None, change and change.id):
        raise ConflictError(f"Dataset '{alias}' has been changed meanwhile. Look at it again.")
    if change is None:
        raise NotFoundError(f"Dataset '{alias}' has no change to {'redo' if redo else 'undo'}.")
    steps = sa.select(_step.pk).where(_of(project_id, alias), _step.change_id == change.id)
    for pk in tx.scalars(steps.order_by(_step.pk if redo else _step.pk.desc())).all():
        step = tx.execute(dataset_changes.select().where(_step.pk == pk)).one()
        table = metadata.tables[step.table_name]
        present = _rows(tx, table, list(step.former))
        _restore(tx, table, step.former, present)
        swapped = {"former": present, "undone": not redo}
        tx.execute(dataset_changes.update().where(_step.pk == pk), swapped)
    return change


def forget_changes(tx: Tx, project_id: int, name: str) -> int:
    """Returns how many can no longer be undone."""
    lock_datasets(tx, project_id)
    alias = _alias(tx, project_id, name)
    count = len(list_changes(tx, project_id, alias))
    tx.execute(dataset_changes.delete().where(_of(project_id, alias)))
    return count


def _alias(tx: Tx, project_id: int, name: str) -> str:
    by_id = sa.select(_step.alias).where(_of(project_id, None), _step.dataset_id == name)
    return tx.scalar(by_id.limit(1)) or name


def _of(project_id: int, alias: str | None) -> sa.ColumnElement[bool]:
    named = sa.true() if alias is None else _step.alias == alias
    return sa.and_(_step.project_id == project_id, named)


def _rows(tx: Tx, table: sa.Table, ids: list[str]) -> Rows:
    found = tx.execute(table.select().where(table.c.id.in_(ids))).mappings()
    return dict.fromkeys(ids) | {row["id"]: dict(row) for row in found}


def _restore(tx: Tx, table: sa.Table, former: Rows, present: Rows) -> None:
    tx.execute(table.delete().where(table.c.id.in_([i for i, row in former.items() if not row])))
    missing = []
    for id_, row in former.items():
        if row is None:
            continue
        if "created_at" in row:
            row = row | {"created_at": datetime.fromisoformat(row["created_at"])}
        if present[id_]:
            kept = {name: value for name, value in row.items() if name != "pk"}
            tx.execute(table.update().where(table.c.id == id_), kept)
        else:
            missing.append(row)
    if table is goldens and missing:
        _keep_places(tx, missing)
    insert_many(tx, table, missing)


def _keep_places(tx: Tx, rows: list[dict[str, Any]]) -> None:
    """Keys give goldens their order. One that has been given away, or may yet be, is let go."""
    pks = [row["pk"] for row in rows]
    taken = tx.scalar(sa.select(sa.exists().where(goldens.c.pk.in_(pks))))
    if tx.dialect.name == "postgresql":  # after a restore, its numbering may start below them
        taken = taken or max(pks) >= tx.exec_driver_sql(_NEXT_KEY).scalar_one()
    for row in rows if taken else ():
        del row["pk"]
