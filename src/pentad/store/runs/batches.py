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
from pentad.store.runs.erasure import delete_runs
from pentad.store.schema.columns import now
from pentad.store.schema.figure_sql import aggregate
from pentad.store.schema.runs import batches, run_facts, runs
from pentad.store.schema.test_runs import test_runs

# What is noted among a batch's details.
CLAIMS_SAMPLE = "claims_sample"  # in how many runs claims were checked, unless in all of them
CLAIMS_LEFT = "claims_left"  # on how many runs the verifier was asked and gave no verdicts
SCORED_BY_CASE = "scored_by_case"  # each case names its own metrics, which are due on no other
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
    tx.execute(insert.on_conflict_do_update(index_elements=["project_id", "name"], set_=changed))
    return Batch(*tx.execute(batches.select().where(_named(project_id, name))).one())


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
    mine = _named(project_id, name)
    details = tx.scalar(sa.select(batches.c.details).where(mine).with_for_update()) or {}
    if (value := change(details.get(key))) != details.get(key):
        tx.execute(batches.update().where(mine).values(details=details | {key: value}))


def note(tx: Tx, project_id: int, name: str, key: str, value: Any) -> None:
    change_details(tx, project_id, name, key, lambda _: value)


def noted(tx: Tx, project_id: int, name: str, key: str) -> Any:
    return (tx.scalar(sa.select(batches.c.details).where(_named(project_id, name))) or {}).get(key)


def _named(project_id: int, name: str) -> sa.ColumnElement[bool]:
    return sa.and_(batches.c.project_id == project_id, batches.c.name == name)


def is_scored_by_case(tx: Tx, project_id: int, name: str) -> bool:
    """A test run is, where the client did the scoring."""
    query = sa.select(test_runs.c.collection).join(batches).where(_named(project_id, name))
    if test_run := tx.execute(query).first():
        return not test_run.collection
    return bool(noted(tx, project_id, name, SCORED_BY_CASE))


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
    tx.execute(batches.delete().where(_named(project_id, name)))
    return delete_runs(tx, Selection(project_id=project_id, batch=name))
