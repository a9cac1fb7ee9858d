"""Pages of runs, spans and threads, newest first, for the API and the web pages.

A listed record is a preview: its long texts are cut to `PREVIEW` characters, a run has no spans,
sources or turns, and `started_at` falls back on the time of storing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from pentad.model.errors import NotFoundError
from pentad.model.filter import Filter
from pentad.model.run import Run, Span
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, either
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.runs.categories import is_set
from pentad.store.runs.partitions import BESIDE, ranges_of
from pentad.store.runs.records import load_runs
from pentad.store.runs.rows import run_from, span_from
from pentad.store.runs.search import narrowed, narrowed_threads
from pentad.store.runs.selection import met, selected
from pentad.store.schema.columns import Text
from pentad.store.schema.runs import RUNS_PER_BLOCK, runs, spans

PREVIEW = 200
_BLOCKS_AT_ONCE = 500
_LONG_TEXTS = {"input", "output", "expected", "content", "tool_result"}

RunOrder = Literal["started", "ended"]
SpanOrder = Literal["started", "ended", "cost", "duration", "name"]
ThreadOrder = Literal["last_activity", "started"]


@dataclass(frozen=True, slots=True)
class ListedSpan:
    run_id: str
    span: Span


@dataclass(frozen=True, slots=True)
class Thread:
    run: Run  # its latest run; its first, in a list that is ordered by "started"
    thread_id: str
    n_runs: int
    started_at: datetime
    last_activity: datetime  # when its latest run started


def _previews(table: sa.Table, without: str = "") -> list[sa.ColumnElement[Any]]:
    def preview(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        if column.name in _LONG_TEXTS:
            return sa.func.substr(column, 1, PREVIEW).label(column.name)
        return sa.null().label(column.name) if column.name == without else column

    return [preview(column) for column in table.c]


_RUN_PREVIEW = _previews(runs, without="details")
_SPAN_PREVIEW = _previews(spans)
_SPAN_START = sa.func.coalesce(spans.c.started_at, runs.c.listed_at)


def _listed_run(row: Mapping[Any, Any]) -> Run:
    run = run_from(row)
    run.started_at = row["listed_at"]
    return run


def _listed_span(row: Mapping[Any, Any]) -> ListedSpan:
    return ListedSpan(row["run_id"], replace(span_from(row), started_at=row["listed_at"]))


def _ended(start: Sql, latency_ms: Sql) -> Sql:
    seconds = either(sqlite=sa.func.julianday(start) * 86400, postgresql=sa.extract("epoch", start))
    return sa.cast(sa.cast(seconds, sa.Double) + sa.func.coalesce(latency_ms, 0) / 1000, sa.Double)


def list_runs(
    tx: Tx, selection: Selection, paging: Paging, order: RunOrder = "started"
) -> Page[Run]:
    query = sa.select(*_RUN_PREVIEW).where(selected(selection, runs), narrowed(tx, selection))
    started = runs.c.listed_at
    first = started if order == "started" else _ended(started, runs.c.latency_ms)
    return page_of(tx, query, (first, runs.c.pk), paging).of(_listed_run)


def previews(tx: Tx, selection: Selection) -> list[Run]:
    """Of a few runs, in no order: ordering would draw SQLite to the index of all runs."""
    rows = tx.execute(sa.select(*_RUN_PREVIEW).where(selected(selection, runs))).mappings()
    return [_listed_run(row) for row in rows]


def whole_runs(tx: Tx, project_id: int, run_ids: Sequence[str]) -> list[Run]:
    """Those that exist, oldest first, with their spans. `started_at` is as in a list."""
    selection = Selection(project_id=project_id, run_ids=run_ids)
    times = sa.select(runs.c.run_id, runs.c.listed_at).where(selected(selection, runs))
    listed_at = {row.run_id: row.listed_at for row in tx.execute(times)}
    loaded = load_runs(tx, selection)
    for run in loaded:
        run.started_at = listed_at[run.run_id]
    return sorted(loaded, key=lambda run: listed_at[run.run_id])


def list_spans(
    tx: Tx, selection: Selection, paging: Paging, order: SpanOrder = "started"
) -> Page[ListedSpan]:
    """The spans that a tracer gave an id. "started" orders by run, and then within each run."""
    query = sa.select(*_SPAN_PREVIEW, runs.c.run_id, _SPAN_START.label("listed_at"))
    query = query.select_from(runs.join(spans)).where(
        selected(selection, runs, "span"), is_set(spans.c.span_id)
    )
    first = {
        "started": runs.c.listed_at,
        "ended": _ended(_SPAN_START, spans.c.latency_ms),
        "cost": sa.func.coalesce(spans.c.cost_usd, -1.0),
        "duration": sa.func.coalesce(spans.c.latency_ms, -1.0),
        "name": sa.func.substr(sa.func.coalesce(spans.c.name, ""), 1, PREVIEW, type_=Text),
    }[order]
    return page_of(tx, query, (first, runs.c.pk, spans.c.position), paging).of(_listed_span)


def run_id_of_span(tx: Tx, project_id: int, span_id: str) -> str:
    """Where several runs use the id, the one that was stored last."""
    # A subquery, so that the search starts from the span and not from the project's runs.
    owner = sa.select(runs.c.run_id).where(
        runs.c.pk == spans.c.run_pk, runs.c.project_id == project_id
    )
    query = sa.select(owner.scalar_subquery()).where(spans.c.span_id == span_id, owner.exists())
    query = query.order_by((spans.c.run_pk + 0).desc()).limit(1)  # sorted, and not scanned, by key
    last = sa.select(sa.func.max(runs.c.pk))
    key = tx.scalar(last)
    while key is not None:  # keys have wide gaps, between the days' partitions
        blocks = range(key // RUNS_PER_BLOCK, -1, -1)[:_BLOCKS_AT_ONCE]
        first = blocks[-1] * RUNS_PER_BLOCK
        within = query.where(spans.c.run_block.in_(blocks), BESIDE)
        if (run_id := tx.scalar(within, ranges_of([first, key]))) is not None:
            return str(run_id)
        key = tx.scalar(last.where(runs.c.pk < first))
    raise NotFoundError(f"There is no span '{span_id}'. It may not have arrived yet.")


def list_threads(
    tx: Tx,
    selection: Selection,
    paging: Paging,
    order: ThreadOrder = "last_activity",
    where: Filter | None = None,
) -> Page[Thread]:
    """A thread is listed where its latest run (its first, for "started") is selected.

    `where` is about the whole thread, as a thread rule's filter is.
    """
    other = runs.alias("other")
    in_thread = sa.and_(
        other.c.project_id == runs.c.project_id, other.c.thread_id == runs.c.thread_id
    )
    if selection.production:  # a test case may have the id of a thread of traces
        in_thread &= other.c.batch_id.is_(None)
    key = (other.c.listed_at, other.c.pk)
    towards_the_end = key if order == "started" else tuple(part.desc() for part in key)
    end = sa.select(other.c.pk).where(in_thread).order_by(*towards_the_end).limit(1)
    query = sa.select(*_RUN_PREVIEW).where(
        selected(selection, runs),
        is_set(runs.c.thread_id),
        runs.c.pk == end.scalar_subquery(),  # before the filter, so that it sees a thread once
        *([narrowed_threads(tx, selection, where), met(where, runs.c, "thread")] if where else []),
    )
    page = page_of(tx, query, (runs.c.listed_at, runs.c.pk), paging)
    thread_ids = [row["thread_id"] for row in page.items]
    extent = sa.select(
        runs.c.thread_id,
        sa.func.count(),
        sa.func.min(runs.c.listed_at),
        sa.func.max(runs.c.listed_at),
    ).where(runs.c.project_id == selection.project_id, runs.c.thread_id.in_(thread_ids))
    if selection.production:  # not as `IS NULL`, which would draw SQLite to the index of all traces
        extent = extent.where(sa.func.coalesce(runs.c.batch_id, "") == "")
    extents: dict[str, Any] = {row[0]: row for row in tx.execute(extent.group_by(runs.c.thread_id))}
    return page.of(lambda row: Thread(_listed_run(row), *extents[row["thread_id"]]))


def find_thread(tx: Tx, project_id: int, thread_id: str) -> Thread:
    selection = Selection(project_id=project_id, thread_id=thread_id)
    for thread in list_threads(tx, selection, Paging(size=1)).items:
        return thread
    raise NotFoundError(f"There is no thread '{thread_id}'. Its traces may not have arrived yet.")
