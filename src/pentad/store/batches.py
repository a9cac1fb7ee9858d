"""Batches: named sets of runs, such as one experiment or one test run."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from pentad.model.errors import NotFoundError, did_you_mean
from pentad.model.names import check_name
from pentad.model.selection import Selection
from pentad.store.columns import now
from pentad.store.database import Tx
from pentad.store.runs import delete_runs
from pentad.store.schema.runs import batches, run_facts, runs
from pentad.store.statements import upsert

_SAMPLE = "claims_sample"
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


def note_sample(tx: Tx, project_id: int, name: str, runs_checked: int | None) -> None:
    """That the batch's claims were checked in a sample of its runs; None where in all of them."""
    mine = sa.and_(batches.c.project_id == project_id, batches.c.name == name)
    details = tx.scalar(sa.select(batches.c.details).where(mine).with_for_update()) or {}
    if details.get(_SAMPLE) != runs_checked:
        tx.execute(batches.update().where(mine).values(details=details | {_SAMPLE: runs_checked}))


def sample_of(tx: Tx, project_id: int, name: str) -> int | None:
    mine = sa.and_(batches.c.project_id == project_id, batches.c.name == name)
    return (tx.scalar(sa.select(batches.c.details).where(mine)) or {}).get(_SAMPLE)


def list_batches(
    tx: Tx, project_id: int, *, limit: int | None = None, offset: int = 0
) -> list[BatchSummary]:
    """The one written last comes first."""
    of_batch = sa.and_(runs.c.project_id == project_id, runs.c.batch_id == batches.c.name)
    graded = sa.and_(run_facts.c.project_id == project_id, run_facts.c.batch_id == batches.c.name)
    passed = sa.cast(sa.cast(run_facts.c.success, sa.Integer), sa.Double)
    query = sa.select(
        batches.c.name,
        sa.select(sa.func.count()).where(of_batch).scalar_subquery(),
        sa.select(sa.func.count(runs.c.task_id.distinct())).where(of_batch).scalar_subquery(),
        sa.select(sa.func.avg(passed)).where(graded).scalar_subquery(),
        batches.c.created_at,
        batches.c.updated_at,
    ).where(batches.c.project_id == project_id)
    page = query.order_by(batches.c.updated_at.desc()).limit(limit).offset(offset)
    return [BatchSummary(*row) for row in tx.execute(page)]


def delete_batch(tx: Tx, project_id: int, name: str) -> int:
    """With its runs. Returns how many those were."""
    tx.execute(batches.delete().where(batches.c.project_id == project_id, batches.c.name == name))
    return delete_runs(tx, Selection(project_id=project_id, batch=name))
