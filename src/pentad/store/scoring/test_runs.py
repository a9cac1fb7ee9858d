"""Test runs: batches that were made over the API. Their status comes from their jobs."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa

from pentad.model.errors import NotFoundError
from pentad.model.run import REPORTED
from pentad.model.test_run import CaseResult, MetricResult, Summary, TestRun, summarise
from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, filled_in, page_of
from pentad.store.engine.statements import rows_among
from pentad.store.runs.batches import IN_BATCH, touch_batch
from pentad.store.runs.selection import Period, between
from pentad.store.schema.columns import now
from pentad.store.schema.jobs import jobs
from pentad.store.schema.runs import batches, runs
from pentad.store.schema.scores import scores
from pentad.store.schema.test_runs import test_runs

# While a longer test run is being scored, a list shows its last kept summary.
MOST_CASES_SUMMARISED_LIVE = 1000


def _has_job(*statuses: str) -> sa.Exists:
    mine = sa.and_(jobs.c.project_id == batches.c.project_id, jobs.c.batch_id == batches.c.name)
    return sa.exists().where(mine, jobs.c.status.concat("").in_(statuses))  # not by status's index


_STATUS = sa.case(
    (_has_job("queued", "running"), "in_progress"),
    (_has_job("failed"), "errored"),
    (test_runs.c.cases_received < test_runs.c.cases_awaited, "in_progress"),
    else_="completed",
)
_SCORED_SINCE = sa.exists().where(
    scores.c.run_pk.between(test_runs.c.first_run_pk, test_runs.c.last_run_pk),
    scores.c.score_id + 0 > test_runs.c.last_score_id,  # the sum keeps it off the wider index
    sa.select(runs.c.batch_id).where(runs.c.pk == scores.c.run_pk).scalar_subquery()
    == batches.c.name,
)
_TEST_RUN = sa.select(
    *(test_runs.c.id, batches.c.name, test_runs.c.created_at, _STATUS, test_runs.c.multi_turn),
    *(test_runs.c.identifier, test_runs.c.seconds, test_runs.c.collection, batches.c.details),
).select_from(test_runs.join(batches))


def create_test_run(
    tx: Tx,
    project_id: int,
    batch: str,
    *,
    multi_turn: bool,
    cases_awaited: int,
    identifier: str | None,
    collection: dict[str, Any] | None,
    details: dict[str, Any],
    seconds: float,
) -> TestRun:
    made = touch_batch(tx, project_id, batch, details)
    row = {"id": made.id, "project_id": project_id, "created_at": made.created_at}
    row |= {"multi_turn": multi_turn, "identifier": identifier, "collection": collection}
    row |= {"cases_received": 0, "cases_awaited": cases_awaited, "seconds": seconds}
    tx.execute(test_runs.insert(), row | {"summary_is_current": False})
    return find_test_run(tx, project_id, made.id)


def find_test_run(tx: Tx, project_id: int, test_run_id: str, *, to_change: bool = False) -> TestRun:
    """`to_change` makes other writers of this test run wait for the transaction."""
    query = _TEST_RUN.where(test_runs.c.project_id == project_id, test_runs.c.id == test_run_id)
    row = tx.execute(query.with_for_update(of=test_runs) if to_change else query).first()
    if row is None:
        raise NotFoundError(f"There is no test run '{test_run_id}'. GET /v2/test-runs lists them.")
    return TestRun(*row)


def has_queued_scoring(tx: Tx, test_run: TestRun) -> bool:
    scoring = _has_job("queued").where(jobs.c.kind.concat("") == "score")
    query = sa.select(batches.c.id).where(batches.c.id == test_run.id, scoring)
    return tx.scalar(query) is not None


def count_in_cases(tx: Tx, test_run_id: str, new_cases: int) -> None:
    received = test_runs.c.cases_received + new_cases
    update = test_runs.update().where(test_runs.c.id == test_run_id)
    tx.execute(update.values(cases_received=received, summary_is_current=False))


def places_in_batch(tx: Tx, project_id: int, batch: str, run_ids: Iterable[str]) -> dict[str, Any]:
    """The task and the attempt of those of `run_ids` that the batch holds."""
    query = sa.select(runs.c.run_id, runs.c.batch_id, runs.c.task_id, runs.c.attempt)
    rows = rows_among(tx, query.where(runs.c.project_id == project_id), runs.c.run_id, run_ids)
    return {row.run_id: (row.task_id, row.attempt) for row in rows if row.batch_id == batch}


def last_attempts(tx: Tx, project_id: int, batch: str, task_ids: Iterable[str]) -> dict[str, int]:
    query = sa.select(runs.c.task_id, sa.func.max(runs.c.attempt).label("last"))
    query = query.where(runs.c.project_id == project_id, runs.c.batch_id == batch)
    query = query.group_by(runs.c.task_id)
    return {row.task_id: row.last for row in rows_among(tx, query, runs.c.task_id, task_ids)}


def list_test_runs(
    tx: Tx,
    project_id: int,
    paging: Paging,
    period: Period,
    *,
    status: str | None = None,
    multi_turn: bool | None = None,
    order: Literal["created_at", "seconds"] = "created_at",
) -> Page[tuple[TestRun, Summary]]:
    column, (since, until) = test_runs.c, period
    ids = _TEST_RUN.with_only_columns(column.id).where(
        column.project_id == project_id,
        *between(column.created_at, since, until and until + timedelta.resolution),  # end included
        sa.true() if status is None else _STATUS.in_([status]),
        sa.true() if multi_turn is None else column.multi_turn == multi_turn,
    )
    n_cases = sa.select(sa.func.count()).where(IN_BATCH).correlate(batches).scalar_subquery()
    current = sa.case((column.summary_is_current, ~_SCORED_SINCE), else_=False)

    def with_summary(row: Sequence[Any]) -> tuple[TestRun, Summary]:
        *fields, cases, is_current, kept = row
        test_run, summary = TestRun(*fields), Summary(**kept or {})
        if test_run.status == "in_progress" and cases > MOST_CASES_SUMMARISED_LIVE:
            return test_run, dataclasses.replace(summary, cases=cases)
        if not is_current or cases != summary.cases:  # runs can be deleted one by one
            return test_run, summary_of(tx, project_id, test_run.batch)
        return test_run, summary

    page = page_of(tx, ids, (column[order], column.id), paging)
    whole = _TEST_RUN.add_columns(n_cases, current, column.summary)
    return filled_in(tx, page, whole, column.id).of(with_summary)


def summary_of(tx: Tx, project_id: int, batch: str) -> Summary:
    in_batch = sa.and_(runs.c.project_id == project_id, runs.c.batch_id == batch)
    column = scores.c
    query = sa.select(
        *(column.run_pk, column.metric, column.status, column.value, column.passed),
        *(column.cost_usd, column.judge, column.missing_field),
    ).where(column.run_pk.in_(sa.select(runs.c.pk).where(in_batch)), column.is_current)
    results = defaultdict(list)
    for pk, *result in tx.execute(query.order_by(column.run_pk, column.score_id)).all():
        results[pk].append(MetricResult(*result))
    reported = sa.case((runs.c.graded_by == REPORTED, runs.c.success))
    cases = sorted(map(tuple, tx.execute(sa.select(runs.c.pk, reported).where(in_batch))))
    return summarise([CaseResult(verdict, results[pk]) for pk, verdict in cases])


def keep_summary(tx: Tx, project_id: int, test_run_id: str) -> None:
    test_run = find_test_run(tx, project_id, test_run_id, to_change=True)
    last_score_id = tx.scalar(sa.select(sa.func.max(scores.c.score_id))) or 0
    extent = sa.select(sa.func.min(runs.c.pk), sa.func.max(runs.c.pk))
    in_batch = sa.and_(runs.c.project_id == project_id, runs.c.batch_id == test_run.batch)
    first, last = tx.execute(extent.where(in_batch)).one()
    covered = {"first_run_pk": first, "last_run_pk": last, "last_score_id": last_score_id}
    summary = summary_of(tx, project_id, test_run.batch)
    update = test_runs.update().where(test_runs.c.id == test_run_id)
    tx.execute(update.values(summary=summary, summary_is_current=True, **covered))


def note_scoring(tx: Tx, test_run: TestRun) -> None:
    """Some cases have just been scored. The test run has lasted until now."""
    seconds = max(0.0, (now() - test_run.created_at).total_seconds())
    update = test_runs.update().where(test_runs.c.id == test_run.id)
    tx.execute(update.values(seconds=seconds, summary_is_current=False))
