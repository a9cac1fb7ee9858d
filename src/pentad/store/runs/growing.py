"""Runs that are still gaining spans: find them by trace id, and add to them."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.run import Span
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, rows_among, upsert
from pentad.store.runs.records import lock_runs, run_pks
from pentad.store.runs.rows import insert_spans, span_from
from pentad.store.schema.runs import RUNS_PER_BLOCK, runs, spans, trace_links

_PROJECT = sa.bindparam("project", type_=sa.Integer)
_IDS: sa.BindParameter[Sequence[str]] = sa.bindparam("ids", expanding=True)
_HOLDERS = sa.union_all(
    sa.select(runs.c.run_id.label("trace_id"), runs.c.run_id).where(
        runs.c.project_id == _PROJECT, runs.c.run_id.in_(_IDS)
    ),
    sa.select(trace_links.c.trace_id, runs.c.run_id)
    .join(runs, runs.c.pk == trace_links.c.run_pk)
    .where(trace_links.c.project_id == _PROJECT, trace_links.c.trace_id.in_(_IDS)),
)
_SIZES = sa.select(
    runs.c.run_id,
    runs.c.pk,
    sa.select(sa.func.max(spans.c.position)).where(spans.c.run_pk == runs.c.pk).scalar_subquery(),
).where(runs.c.project_id == _PROJECT, runs.c.run_id.in_(_IDS))


class Size(NamedTuple):
    run_id: str
    pk: int
    spans: int


def lock_holders(tx: Tx, project_id: int, trace_ids: Collection[str]) -> dict[str, str]:
    """The id of the run that holds each of the traces, where one does. Locks traces and runs."""
    holders = _holders(tx, project_id, trace_ids)
    locked: set[str] = set()
    # Another transaction may join runs while this one waits for them.
    while tx.dialect.name != "sqlite" and (more := {*trace_ids, *holders.values()} - locked):
        lock_runs(tx, project_id, more)
        locked |= more
        holders = _holders(tx, project_id, trace_ids)
    return holders


def _holders(tx: Tx, project_id: int, trace_ids: Iterable[str]) -> dict[str, str]:
    return {
        trace_id: run_id
        for some in chunks(trace_ids)
        for trace_id, run_id in tx.execute(_HOLDERS, {"project": project_id, "ids": some}).all()
    }


def link_traces(tx: Tx, project_id: int, run_id: str, trace_ids: Iterable[str]) -> None:
    pk = run_pks(tx, project_id, [run_id])[run_id]
    rows = [{"project_id": project_id, "trace_id": id_, "run_pk": pk} for id_ in sorted(trace_ids)]
    tx.execute(upsert(tx, trace_links).on_conflict_do_nothing(), rows)


def sizes(tx: Tx, project_id: int, run_ids: Iterable[str]) -> dict[str, Size]:
    """In the same time however long the runs are."""
    return {
        run_id: Size(run_id, pk, 0 if last is None else last + 1)
        for some in chunks(run_ids)
        for run_id, pk, last in tx.execute(_SIZES, {"project": project_id, "ids": some}).all()
    }


def spans_by_id(tx: Tx, run_pk: int, span_ids: Iterable[str | None]) -> dict[str | None, Span]:
    # The sum keeps the planner from reading the whole run by its key.
    in_run = spans.c.run_block == run_pk // RUNS_PER_BLOCK, spans.c.run_pk + 0 == run_pk
    rows = rows_among(tx, sa.select(spans).where(*in_run), spans.c.span_id, span_ids)
    return {row.span_id: span_from(row._mapping) for row in rows}


def append_spans(tx: Tx, run_pk: int, first_position: int, new: Sequence[Span]) -> None:
    """After the run's other spans, with numbers that none of those can have."""
    for position, span in enumerate(new, first_position):
        span.seq, span.result_seq = 2 * position + 1, 2 * position + 2 if span.is_call else None
    insert_spans(tx, [(run_pk, at, span) for at, span in enumerate(new, first_position)])
