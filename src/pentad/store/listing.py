"""Pages of runs, spans and threads, newest first, for the API and the web pages.

A listed record is a preview: its long texts are cut to `PREVIEW` characters, a run has no spans,
sources or turns, and `started_at` falls back on the time of storing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from pentad.model.errors import NotFoundError
from pentad.model.run import Run, Span
from pentad.model.selection import Selection
from pentad.store.columns import Json, Text
from pentad.store.database import Tx
from pentad.store.paging import Page, Paging, page_of
from pentad.store.rows import run_from, span_from
from pentad.store.runs import load_runs
from pentad.store.schema.runs import RUNS_PER_BLOCK, runs, spans
from pentad.store.selection import selected
from pentad.store.statements import chunks
from pentad.text.masking import mask

PREVIEW = 200
_LONG_TEXTS = {"input", "output", "expected", "content", "tool_result"}

RunOrder = Literal["started", "ended"]
SpanOrder = Literal["started", "ended", "cost", "duration", "name"]
ThreadOrder = Literal["last_activity", "started"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter:
    """Conditions besides those of a Selection."""

    search: str | None = None  # part of the input, output, name or an id, in any letter case
    success: bool | None = None
    statuses: Sequence[str] | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)  # top-level values, as text


@dataclass(frozen=True, slots=True, kw_only=True)
class SpanFilter:
    kinds: Sequence[str] | None = None
    name: str | None = None
    model_name: str | None = None
    has_error: bool | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)  # top-level values, as text


@dataclass(frozen=True, slots=True)
class ListedSpan:
    run_id: str
    span: Span


@dataclass(frozen=True, slots=True)
class Thread:
    thread_id: str
    n_runs: int
    started_at: datetime
    last_activity: datetime  # when its latest run started
    run: Run  # its latest run; its first, in a list that is ordered by "started"


def _previews(table: sa.Table, without: str = "") -> list[sa.ColumnElement[Any]]:
    def preview(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        if column.name in _LONG_TEXTS:
            return sa.func.substr(column, 1, PREVIEW).label(column.name)
        return sa.null().label(column.name) if column.name == without else column

    return [preview(column) for column in table.c]


_RUN_PREVIEW = _previews(runs, without="details")
_SPAN_PREVIEW = _previews(spans)
_SPAN_START = sa.func.coalesce(spans.c.started_at, runs.c.listed_at)


def _listed_run(row: sa.RowMapping) -> Run:
    run = run_from(row)
    run.started_at = row["listed_at"]
    return run


def _ended(tx: Tx, start: sa.ColumnElement[Any], latency_ms: sa.ColumnElement[Any]) -> Any:
    if tx.dialect.name == "sqlite":
        seconds = sa.func.julianday(start, type_=sa.Double) * 86400
    else:
        seconds = sa.cast(sa.extract("epoch", start), sa.Double)
    return sa.cast(seconds + sa.func.coalesce(latency_ms, 0) / 1000, sa.Double)


def _holds(tx: Tx, document: Any, key: str, value: str) -> sa.ColumnElement[bool]:
    """Whether a JSON object has this value, written as text, under this key."""
    name, wanted = sa.literal(key, Text()), sa.literal(value, Text())
    if tx.dialect.name == "postgresql":
        return sa.func.json_extract_path_text(document, name) == wanted
    entry = sa.func.json_each(document).table_valued("key", "value", "type")
    is_boolean = entry.c.type.in_(["true", "false"])
    text = sa.case((is_boolean, entry.c.type), else_=sa.cast(entry.c.value, sa.Text))
    return sa.select(1).select_from(entry).where(entry.c.key == name, text == wanted).exists()


def contains(tx: Tx, column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    """In any letter case, which on SQLite means that of ASCII letters."""
    escaped = mask(text).replace("/", "//").replace("%", "/%").replace("_", "/_")
    like = column.like if tx.dialect.name == "sqlite" else column.ilike
    return like(sa.literal(f"%{escaped}%", sa.Text), escape="/")


def _matching(tx: Tx, where: RunFilter) -> list[sa.ColumnElement[bool]]:
    conditions = [_holds(tx, runs.c.metadata, *entry) for entry in where.metadata.items()]
    if where.search:
        searched = ("input", "output", "name", "run_id", "task_id", "thread_id", "user_id")
        conditions.append(sa.or_(*(contains(tx, runs.c[name], where.search) for name in searched)))
    if where.success is not None:
        conditions.append(runs.c.success == where.success)
    if where.statuses is not None:
        conditions.append(runs.c.status.in_(where.statuses))
    return conditions


def list_runs(
    tx: Tx,
    selection: Selection,
    paging: Paging,
    where: RunFilter | None = None,
    order: RunOrder = "started",
) -> Page[Run]:
    conditions = _matching(tx, where or RunFilter())
    query = sa.select(*_RUN_PREVIEW).where(selected(selection, runs), *conditions)
    started = runs.c.listed_at
    first = started if order == "started" else _ended(tx, started, runs.c.latency_ms)
    page = page_of(tx, query, (first, runs.c.pk), paging)
    return Page([_listed_run(row) for row in page.items], page.next_cursor)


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
    tx: Tx,
    selection: Selection,
    paging: Paging,
    where: SpanFilter | None = None,
    order: SpanOrder = "started",
) -> Page[ListedSpan]:
    """The spans that a tracer gave an id. "started" orders by run, and then within each run."""
    query = sa.select(*_SPAN_PREVIEW, runs.c.run_id, _SPAN_START.label("listed_at"))
    query = query.select_from(runs.join(spans)).where(
        selected(selection, runs),
        sa.func.length(spans.c.span_id) > 0,  # IS NOT NULL would draw SQLite to the wrong index
        *_spans_matching(tx, where or SpanFilter()),
    )
    first = {
        "started": runs.c.listed_at,
        "ended": _ended(tx, _SPAN_START, spans.c.latency_ms),
        "cost": sa.func.coalesce(spans.c.cost_usd, -1.0),
        "duration": sa.func.coalesce(spans.c.latency_ms, -1.0),
        "name": sa.func.substr(sa.func.coalesce(spans.c.name, ""), 1, PREVIEW, type_=Text),
    }[order]
    page = page_of(tx, query, (first, runs.c.pk, spans.c.position), paging)
    listed = [ListedSpan(row["run_id"], span_from(row)) for row in page.items]
    for item, row in zip(listed, page.items, strict=True):
        item.span.started_at = row["listed_at"]
    return Page(listed, page.next_cursor)


def _spans_matching(tx: Tx, where: SpanFilter) -> list[sa.ColumnElement[bool]]:
    attributes = spans.c.details.op("->", return_type=Json())(sa.literal_column("'attributes'"))
    conditions = [_holds(tx, attributes, *entry) for entry in where.attributes.items()]
    equal = {"name": where.name, "model_name": where.model_name}
    conditions += [spans.c[name] == value for name, value in equal.items() if value is not None]
    if where.kinds is not None:
        conditions.append(spans.c.kind.in_(where.kinds))
    if where.has_error is not None:
        failed = sa.or_(spans.c.error.is_not(None), spans.c.tool_error.is_not(None))
        conditions.append(failed if where.has_error else ~failed)
    return conditions


def run_id_of_span(tx: Tx, project_id: int, span_id: str) -> str:
    """Where several runs use the id, the one that was stored last."""
    # A subquery, so that the search starts from the span and not from the project's runs.
    owner = sa.select(runs.c.run_id).where(
        runs.c.pk == spans.c.run_pk, runs.c.project_id == project_id
    )
    query = sa.select(owner.scalar_subquery()).where(spans.c.span_id == span_id, owner.exists())
    query = query.order_by((spans.c.run_pk + 0).desc()).limit(1)  # sorted, and not scanned, by key
    last = tx.scalar(sa.select(sa.func.max(runs.c.pk))) or 0
    for blocks in chunks(range(last // RUNS_PER_BLOCK, -1, -1)):
        if (run_id := tx.scalar(query.where(spans.c.run_block.in_(blocks)))) is not None:
            return str(run_id)
    raise NotFoundError(f"There is no span '{span_id}'. It may not have arrived yet.")


def list_threads(
    tx: Tx,
    selection: Selection,
    paging: Paging,
    where: RunFilter | None = None,
    order: ThreadOrder = "last_activity",
) -> Page[Thread]:
    """A thread is listed where its latest run (its first, for "started") is selected."""
    other = runs.alias("other")
    in_thread = sa.and_(
        other.c.project_id == runs.c.project_id, other.c.thread_id == runs.c.thread_id
    )
    key = (other.c.listed_at, other.c.pk)
    towards_the_end = key if order == "started" else tuple(part.desc() for part in key)
    end = sa.select(other.c.pk).where(in_thread).order_by(*towards_the_end).limit(1)
    query = sa.select(*_RUN_PREVIEW).where(
        selected(selection, runs),
        sa.func.length(runs.c.thread_id) > 0,  # IS NOT NULL would draw SQLite to the wrong index
        *_matching(tx, where or RunFilter()),
        runs.c.pk == end.scalar_subquery(),
    )
    page = page_of(tx, query, (runs.c.listed_at, runs.c.pk), paging)
    thread_ids = [row["thread_id"] for row in page.items]
    extent = sa.select(
        runs.c.thread_id,
        sa.func.count(),
        sa.func.min(runs.c.listed_at),
        sa.func.max(runs.c.listed_at),
    ).where(runs.c.project_id == selection.project_id, runs.c.thread_id.in_(thread_ids))
    extents = {row[0]: row for row in tx.execute(extent.group_by(runs.c.thread_id))}
    threads = []
    for row in page.items:
        thread_id, n_runs, started_at, last_activity = extents[row["thread_id"]]
        threads.append(Thread(thread_id, n_runs, started_at, last_activity, _listed_run(row)))
    return Page(threads, page.next_cursor)


def find_thread(tx: Tx, project_id: int, thread_id: str) -> Thread:
    selection = Selection(project_id=project_id, thread_id=thread_id)
    for thread in list_threads(tx, selection, Paging(size=1)).items:
        return thread
    raise NotFoundError(f"There is no thread '{thread_id}'. Its traces may not have arrived yet.")
