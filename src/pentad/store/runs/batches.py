"""Batches: named sets of runs, such as one experiment or one test run."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from pentad.figures.figure import all_figures
from pentad.model.errors import NotFoundError, did_you_mean
from pentad.model.names import check_name
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.engine.statements import upsert
from pentad.store.runs.records import delete_runs
from pentad.store.schema.columns import now
from pentad.store.schema.figure_sql import aggregate
from pentad.store.schema.runs import batches, run_facts, runs
from pentad.store.schema.test_runs import test_runs

_SAMPLE = "claims_sample"
_LEFT = "claims_left"
_BY_CASE = "scored_by_case"
IN_BATCH = sa.and_(runs.c.project_id == batches.c.project_id, runs.c.batch_id == batches.c.name)


@dataclass(slots=True)
class Batch:
    id: str
    project_id: int
    name: str
    created_at: datetime
    updated_at: datetime
    details: dict[str, Any] | None


@dataclass(slots=True)
class BatchSummary:
    batch: str
    n_runs: int
    n_tasks: int
    pass_at_1: float | None
    created_at: datetime
    updated_at: datetime


def check_batch_name(name: str) -> None:
    check_name("A batch's", name)


def touch_batch(tx: Tx, project_id: int, name: str, details: dict[str, Any] | None = None) -> Batch:
    """Create the batch or mark it as the latest. `details`, if given, replaces what it had."""
    check_batch_name(name)
    changed: dict[str, Any] = {"updated_at": now()}
    if details is not None:
        changed["details"] = details
    insert = upsert(tx, batches).values(
        id=str(uuid.uuid4()), project_id=project_id, name=name, created_at=now(), **changed
    )
    statement = insert.on_conflict_do_update(index_elements=["project_id", "name"], set_=changed)
    tx.execute(statement)
    touched = batches.select().where(batches.c.project_id == project_id, batches.c.name == name)
    return Batch(**tx.execute(touched).one()._asdict())


def find_batch(tx: Tx, project_id: int, name: str | None = None) -> Batch:
    """By name or id; the one written last if `name` is None."""
    mine = sa.select(batches).where(batches.c.project_id == project_id)
    ways = [sa.true()] if name is None else [batches.c.name == name, batches.c.id == name]
    for way in ways:
        if row := tx.execute(
            mine.where(way).order_by(batches.c.updated_at.desc()).limit(1)
        ).first():
            return Batch(*row)
    if name is None:
        raise NotFoundError("There is no batch yet. Run `pentad eval FILE`, or `pentad demo`.")
    hint = did_you_mean(name, tx.scalars(mine.with_only_columns(batches.c.name)))
    raise NotFoundError(f"There is no batch '{name}'.{hint} `pentad batches` lists them.")


def change_details(
    tx: Tx, project_id: int, name: str, key: str, change: Callable[[Any], Any]
) -> None:
    """One entry of a batch's details, while other writers wait. A deleted batch is passed over."""
    mine = sa.and_(batches.c.project_id == project_id, batches.c.name == name)
    details = tx.scalar(sa.select(batches.c.details).where(mine).with_for_update()) or {}
    if (value := change(details.get(key))) != details.get(key):
        tx.execute(batches.update().where(mine).values(details=details | {key: value}))


def _detail(tx: Tx, project_id: int, name: str, key: str) -> Any:
    mine = sa.and_(batches.c.project_id == project_id, batches.c.name == name)
    return (tx.scalar(sa.select(batches.c.details).where(mine)) or {}).get(key)


def note_sample(tx: Tx, project_id: int, name: str, runs_checked: int | None) -> None:
    """That the batch's claims were checked in a sample of its runs; None where in all of them."""
    change_details(tx, project_id, name, _SAMPLE, lambda _: runs_checked)


def sample_of(tx: Tx, project_id: int, name: str) -> int | None:
    runs_checked: int | None = _detail(tx, project_id, name, _SAMPLE)
    return runs_checked


def note_claims_left(tx: Tx, project_id: int, name: str, runs_left: int) -> None:
    """On how many runs the verifier was asked and gave no verdicts."""
    change_details(tx, project_id, name, _LEFT, lambda _: runs_left or None)


def claims_left(tx: Tx, project_id: int, name: str) -> int:
    return int(_detail(tx, project_id, name, _LEFT) or 0)


def note_scored_by_case(tx: Tx, project_id: int, name: str) -> None:
    """That each case names its own metrics, so that a metric is not due on the others."""
    change_details(tx, project_id, name, _BY_CASE, lambda _: True)


def is_scored_by_case(tx: Tx, project_id: int, name: str) -> bool:
    """A test run is, where the client did the scoring."""
    mine = sa.and_(batches.c.project_id == project_id, batches.c.name == name)
    found = tx.execute(sa.select(test_runs.c.collection).join(batches).where(mine)).first()
    return bool(_detail(tx, project_id, name, _BY_CASE)) if found is None else not found.collection


def list_batches(tx: Tx, project_id: int, paging: Paging) -> Page[BatchSummary]:
    """The one written last comes first."""
    of_batch = sa.and_(runs.c.project_id == project_id, runs.c.batch_id == batches.c.name)
    graded = sa.and_(run_facts.c.project_id == project_id, run_facts.c.batch_id == batches.c.name)
    passed = sa.literal_column(aggregate(all_figures()["pass_at_1"]), sa.Double)
    query = sa.select(
        batches.c.name,
        sa.select(sa.func.count()).where(of_batch).scalar_subquery(),
        sa.select(sa.func.count(runs.c.task_id.distinct())).where(of_batch).scalar_subquery(),
        sa.select(passed).where(graded).scalar_subquery(),
        batches.c.created_at,
        batches.c.updated_at,
    ).where(batches.c.project_id == project_id)
    page = page_of(tx, query, (batches.c.updated_at, batches.c.id), paging)
    return page.of(lambda row: BatchSummary(*row.values()))


def delete_batch(tx: Tx, project_id: int, name: str) -> int:
    """With its runs. Returns how many those were."""
    tx.execute(batches.delete().where(batches.c.project_id == project_id, batches.c.name == name))
    return delete_runs(tx, Selection(project_id=project_id, batch=name))
