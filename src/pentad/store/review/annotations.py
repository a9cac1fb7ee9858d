"""Write, find and delete annotations."""

import uuid
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import sqlalchemy as sa

from pentad.model.annotation import Annotation, checked_value
from pentad.model.errors import NotFoundError
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.engine.statements import chunks
from pentad.store.runs.listing import find_thread
from pentad.store.runs.ratings import rated_runs, update_ratings
from pentad.store.runs.records import lock_runs, run_pks
from pentad.store.runs.selection import Period, between, selected
from pentad.store.schema.annotations import annotations
from pentad.store.schema.columns import now
from pentad.store.schema.runs import runs
from pentad.text.masking import mask

ANNOTATIONS = sa.select(
    *(annotations.c.get(field.name, runs.c.run_id) for field in fields(Annotation))
).select_from(annotations.outerjoin(runs))
_STORED = [field.name for field in fields(Annotation) if field.name in annotations.c]


def add_annotations(tx: Tx, project_id: int, new: Sequence[Annotation]) -> list[str]:
    """Checks each value, and that each run or thread exists. Returns the ids."""
    run_ids = {mask(each.run_id) for each in new if each.run_id is not None}
    lock_runs(tx, project_id, run_ids)
    pks = run_pks(tx, project_id, run_ids)
    if missing := run_ids - pks.keys():
        raise NotFoundError(f"There is no trace '{min(missing)}'. It may not have arrived yet.")
    for thread_id in {each.thread_id for each in new if each.thread_id is not None}:
        find_thread(tx, project_id, thread_id)
    rows = [
        _row(replace(each, id=str(uuid.uuid4()), created_at=now()))
        | {"project_id": project_id, "run_pk": pks.get(mask(each.run_id or ""))}
        for each in new
    ]
    if rows:
        tx.execute(annotations.insert(), rows)
    ids = [str(row["id"]) for row in rows]
    update_ratings(tx, _locked_rated(tx, project_id, ids))
    return ids


def update_annotation(tx: Tx, project_id: int, changed: Annotation) -> None:
    tx.execute(annotations.update().where(_is(project_id, str(changed.id))).values(_row(changed)))
    update_ratings(tx, _locked_rated(tx, project_id, [str(changed.id)]))


def delete_annotation(tx: Tx, project_id: int, annotation_id: str) -> None:
    find_annotation(tx, project_id, annotation_id)
    rated = _locked_rated(tx, project_id, [annotation_id])
    tx.execute(annotations.delete().where(_is(project_id, annotation_id)))
    update_ratings(tx, rated)


def _locked_rated(tx: Tx, project_id: int, ids: Sequence[str]) -> set[int]:
    found: dict[int, str] = {}
    for some in chunks(ids):
        found |= rated_runs(tx, annotations.c.id.in_(some))
    lock_runs(tx, project_id, found.values())
    return set(found)


def find_annotation(tx: Tx, project_id: int, annotation_id: str) -> Annotation:
    for row in tx.execute(ANNOTATIONS.where(_is(project_id, annotation_id))).mappings():
        return Annotation(**row)
    raise NotFoundError(f"There is no annotation '{annotation_id}'.")


def load_annotations(tx: Tx, selection: Selection) -> list[Annotation]:
    """Of the selected runs and their spans, oldest first."""
    return _oldest_first(tx, selected(selection, runs))


def thread_annotations(tx: Tx, project_id: int, thread_id: str | None = None) -> list[Annotation]:
    """Of one thread, or of all; oldest first."""
    column = annotations.c.thread_id
    which = column.is_not(None) if thread_id is None else column == thread_id
    return _oldest_first(tx, sa.and_(annotations.c.project_id == project_id, which))


def list_annotations(
    tx: Tx, project_id: int, paging: Paging, period: Period, equal: dict[str, Any]
) -> Page[Annotation]:
    """Those whose fields have the values in `equal`."""
    query = ANNOTATIONS.where(
        annotations.c.project_id == project_id,
        *(ANNOTATIONS.selected_columns[name] == value for name, value in equal.items()),
        *([runs.c.project_id == project_id] if "run_id" in equal else []),  # for the index
        *between(annotations.c.created_at, *period),
    )
    page = page_of(tx, query, (annotations.c.created_at, annotations.c.id), paging)
    return page.of(lambda row: Annotation(**row))


def _oldest_first(tx: Tx, condition: sa.ColumnElement[bool]) -> list[Annotation]:
    query = ANNOTATIONS.where(condition).order_by(annotations.c.created_at)
    return [Annotation(**row) for row in tx.execute(query).mappings()]


def _row(annotation: Annotation) -> dict[str, Any]:
    row = {name: getattr(annotation, name) for name in _STORED}
    return row | {"value": checked_value(annotation.field_type, annotation.value)}


def _is(project_id: int, annotation_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(annotations.c.project_id == project_id, annotations.c.id == annotation_id)
