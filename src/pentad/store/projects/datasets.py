"""Datasets, versions and goldens. Where no version is named, the latest is meant."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from pentad.model.dataset import (
    GOLDEN_FIELDS,
    Dataset,
    DatasetSummary,
    Golden,
    Version,
    is_conversation,
)
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.model.names import check_name
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import insert_many, rows_among, upsert
from pentad.store.projects.dataset_changes import lock_datasets, remember
from pentad.store.runs.rows import run_from
from pentad.store.schema.columns import now
from pentad.store.schema.datasets import dataset_versions, datasets, goldens
from pentad.text import prompt_versions

_DATASET = sa.select(*(column for column in datasets.c if column.name != "project_id"))
_GOLDEN = sa.select(goldens.c.task, goldens.c.finalized, goldens.c.id)


def find_dataset(tx: Tx, project_id: int, name: str, *, to_change: bool = False) -> Dataset:
    """By alias or id. `to_change` keeps other writers out until the transaction ends."""
    if to_change:
        lock_datasets(tx, project_id)
    mine = _DATASET.where(datasets.c.project_id == project_id)
    for column in (datasets.c.id, datasets.c.alias):
        if row := tx.execute(mine.where(column == name)).first():
            change_id = _new_id() if to_change else None
            return Dataset(**row._asdict(), project_id=project_id, change_id=change_id)
    hint = did_you_mean(name, tx.scalars(mine.with_only_columns(datasets.c.alias)))
    raise NotFoundError(f"There is no dataset '{name}'.{hint} `pentad datasets list` lists them.")


def ensure_dataset(tx: Tx, project_id: int, alias: str, *, multi_turn: bool) -> Dataset:
    """Find it in order to change it, or else create it."""
    with suppress(NotFoundError):
        return find_dataset(tx, project_id, alias, to_change=True)
    check_name("A dataset's", alias)
    made = Dataset(_new_id(), alias, multi_turn, now(), 0, project_id, _new_id())
    remember(tx, made, "created", datasets, [made.id])
    tx.execute(datasets.insert(), {each.name: getattr(made, each.name) for each in datasets.c})
    return made


def list_datasets(tx: Tx, project_id: int) -> list[DatasetSummary]:
    """Newest first."""
    latest = sa.and_(goldens.c.dataset_id == datasets.c.id, goldens.c.number == datasets.c.latest)
    counts = [
        sa.select(sa.func.count()).where(latest, goldens.c.finalized == state).scalar_subquery()
        for state in (True, False)
    ]
    query = _DATASET.add_columns(*counts).where(datasets.c.project_id == project_id)
    return [
        DatasetSummary(id_, alias, multi_turn, version_name(number), ready, queued, created_at)
        for id_, alias, multi_turn, created_at, number, ready, queued in tx.execute(
            query.order_by(datasets.c.created_at.desc())
        )
    ]


def delete_dataset(tx: Tx, dataset: Dataset) -> None:
    for table in (goldens, dataset_versions):
        mine = table.c.dataset_id == dataset.id
        remember(tx, dataset, "deleted", table, _ids(tx, table, mine))
        tx.execute(table.delete().where(mine))
    remember(tx, dataset, "deleted", datasets, [dataset.id])
    tx.execute(datasets.delete().where(datasets.c.id == dataset.id))


def version_name(number: int) -> str | None:
    """As a prompt's is written. None while the dataset has no version."""
    return prompt_versions.version_name(number) if number else None


def version_number(dataset: Dataset, version: str | None) -> int:
    if version is None or version == "latest":
        return dataset.latest
    for number in range(1, dataset.latest + 1):
        if version in (version_name(number), str(number)):
            return number
    known = f"The latest is {version_name(dataset.latest)}" if dataset.latest else "It has none"
    raise NotFoundError(f"Dataset '{dataset.alias}' has no version '{version}'. {known}.")


def list_versions(tx: Tx, dataset: Dataset) -> list[Version]:
    """Newest first."""
    query = dataset_versions.select().where(dataset_versions.c.dataset_id == dataset.id)
    rows = tx.execute(query.order_by(dataset_versions.c.number.desc()))
    return [Version(row.id, str(version_name(row.number)), row.created_at) for row in rows]


def create_version(tx: Tx, dataset: Dataset) -> Version:
    """The first version takes over the goldens. Each later one gets copies, with new ids."""
    number, previous = dataset.latest + 1, _of_version(dataset, None)
    if dataset.latest:
        rows = tx.execute(_GOLDEN.where(previous).order_by(goldens.c.pk)).mappings()
        place = {"dataset_id": dataset.id, "number": number}
        copies = [{**row, **place, "id": _new_id()} for row in rows]
        remember(tx, dataset, "versioned", goldens, [copy["id"] for copy in copies])
        insert_many(tx, goldens, copies)
    else:
        remember(tx, dataset, "versioned", goldens, _ids(tx, goldens, previous))
        tx.execute(goldens.update().where(previous).values(number=number))
    remember(tx, dataset, "versioned", datasets, [dataset.id])
    tx.execute(datasets.update().where(datasets.c.id == dataset.id).values(latest=number))
    made = Version(_new_id(), str(version_name(number)), now())
    row = {"id": made.id, "dataset_id": dataset.id, "number": number}
    remember(tx, dataset, "versioned", dataset_versions, [made.id])
    tx.execute(dataset_versions.insert(), row | {"created_at": made.created_at})
    return made


def load_goldens(
    tx: Tx,
    dataset: Dataset,
    version: str | None = None,
    *,
    finalized: bool | None = True,
    limit: int | None = None,
) -> list[Golden]:
    """Oldest first. With `finalized` None, the queued ones too."""
    query = _GOLDEN.where(_of_version(dataset, version)).order_by(goldens.c.pk).limit(limit)
    if finalized is not None:
        query = query.where(goldens.c.finalized == finalized)
    return list(map(_golden, tx.execute(query)))


def goldens_to_change(
    tx: Tx, dataset: Dataset, ids: Sequence[str], version: str | None = None
) -> dict[str, Golden]:
    """Those of `ids` that the dataset has. One of another version is a ConflictError."""
    number, found = version_number(dataset, version), {}
    query = _GOLDEN.add_columns(goldens.c.number).where(goldens.c.dataset_id == dataset.id)
    for row in rows_among(tx, query, goldens.c.id, ids):
        if row.number != number:
            raise ConflictError(
                f"Golden '{row.id}' is of version {version_name(row.number)}, not of "
                f"{version_name(number)}. Pull the dataset again, and edit its copy."
            )
        found[row.id] = _golden(row)
    return found


def golden_rows(tx: Tx, dataset: Dataset, ids: Sequence[str]) -> dict[str, Any]:
    """All that is stored of those of `ids` that the dataset has, in any version."""
    query = sa.select(*goldens.c["id", "task", "finalized"])
    found = rows_among(tx, query.where(goldens.c.dataset_id == dataset.id), goldens.c.id, ids)
    return dict(sorted((row.id, [row.task, row.finalized]) for row in found))


def find_golden(tx: Tx, dataset: Dataset, golden_id: str, *, to_change: bool = False) -> Golden:
    if to_change:
        goldens_to_change(tx, dataset, [golden_id])
    for row in tx.execute(_GOLDEN.where(_is(dataset, golden_id))):
        return _golden(row)
    raise NotFoundError(f"Dataset '{dataset.alias}' has no golden '{golden_id}'. Pull it again.")


def save_goldens(
    tx: Tx, dataset: Dataset, given: Sequence[Golden], version: str | None = None
) -> list[str]:
    """Append them to a version. One with an id, which must be of this dataset, is overwritten."""
    if any(is_conversation(golden.task) != dataset.multi_turn for golden in given):
        kind = "a `scenario` or `turns`, and no `input`" if dataset.multi_turn else "an `input`"
        raise InputError(
            f"Each golden of dataset '{dataset.alias}' has {kind}. "
            "Keep single-turn and multi-turn goldens in separate datasets."
        )
    place = {"dataset_id": dataset.id, "number": version_number(dataset, version)}
    rows = [_row(golden) | place for golden in given]
    new = [row for row, one in zip(rows, given, strict=True) if not one.id]
    remember(tx, dataset, "added", goldens, [str(row["id"]) for row in new])
    insert_many(tx, goldens, new)
    if known := [row for row, one in zip(rows, given, strict=True) if one.id]:
        remember(tx, dataset, "updated", goldens, dict.fromkeys(str(row["id"]) for row in known))
        insert = upsert(tx, goldens)
        changed = {name: insert.excluded[name] for name in ("task", "finalized")}
        mine = goldens.c.dataset_id == dataset.id
        tx.execute(
            insert.on_conflict_do_update(index_elements=["id"], set_=changed, where=mine), known
        )
    return [str(row["id"]) for row in rows]


def delete_goldens(tx: Tx, dataset: Dataset, golden_id: str | None = None) -> None:
    """One golden of the latest version, or else all of them."""
    if golden_id is not None:
        find_golden(tx, dataset, golden_id, to_change=True)
    which = _of_version(dataset, None) if golden_id is None else _is(dataset, golden_id)
    remember(tx, dataset, "removed", goldens, _ids(tx, goldens, which))
    tx.execute(goldens.delete().where(which))


def _ids(tx: Tx, table: sa.Table, which: sa.ColumnElement[bool]) -> Sequence[str]:
    in_order = sa.select(table.c.id).where(which).order_by(*table.primary_key)
    return tx.scalars(in_order).all()


def _row(golden: Golden) -> dict[str, Any]:
    values = ((name, getattr(golden.task, name)) for name in GOLDEN_FIELDS)
    task = {name: value for name, value in values if value is not None}
    return {"id": golden.id or _new_id(), "finalized": golden.finalized, "task": task}


def _golden(row: Any) -> Golden:
    as_run_row: dict[str, Any] = defaultdict(lambda: None, status="completed", details=row.task)
    return Golden(run_from(as_run_row), row.finalized, row.id)


def _of_version(dataset: Dataset, version: str | None) -> sa.ColumnElement[bool]:
    number = version_number(dataset, version)
    return sa.and_(goldens.c.dataset_id == dataset.id, goldens.c.number == number)


def _is(dataset: Dataset, golden_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(goldens.c.dataset_id == dataset.id, goldens.c.id == golden_id)


def _new_id() -> str:
    return str(uuid.uuid4())
