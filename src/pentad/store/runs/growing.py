"""Runs that are still gaining spans: find them by trace id, and tell their size."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.run import MISSING_ROOT
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, rows_among, upsert
from pentad.store.runs.partitions import BESIDE, ranges_of
from pentad.store.runs.records import lock_runs, run_pks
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
_MARKS = sa.select(*runs.c["run_id", "pk", "marks"]).where(
    runs.c.project_id == _PROJECT, runs.c.run_id.in_(_IDS)
)
_LAST_PLACE = sa.select(sa.func.max(spans.c.position)).where(spans.c.run_pk == runs.c.pk, BESIDE)
_COUNTS = sa.select(runs.c.pk, sa.func.coalesce(_LAST_PLACE.scalar_subquery() + 1, 0)).where(
    runs.c.pk.in_(sa.bindparam("pks", expanding=True))
)


class Size(NamedTuple):
    run_id: str
    pk: int
    spans: int
    has_root: bool


def lock_holders(tx: Tx, project_id: int, trace_ids: Collection[str]) -> dict[str, str]:
    """The id of the run that holds each of the traces, where one does. Locks traces and runs."""
    found = holders(tx, project_id, trace_ids)
    locked: set[str] = set()
    # Another transaction may join runs while this one waits for them.
    while tx.dialect.name != "sqlite" and (more := {*trace_ids, *found.values()} - locked):
        lock_runs(tx, project_id, more)
        locked |= more
        found = holders(tx, project_id, trace_ids)
    return found


def holders(tx: Tx, project_id: int, trace_ids: Iterable[str]) -> dict[str, str]:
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
    found = {}
    for some in chunks(run_ids):
        if rows := tx.execute(_MARKS, {"project": project_id, "ids": some}).all():
            pks = [row.pk for row in rows]
            counts = dict(tx.execute(_COUNTS, {"pks": pks, **ranges_of(pks)}).all())
            for run_id, pk, marks in rows:
                has_root = MISSING_ROOT not in (marks or ())
                found[run_id] = Size(run_id, pk, counts.get(pk, 0), has_root)
    return found


def stored_ids(tx: Tx, among: Sequence[Size], span_ids: Iterable[str | None]) -> set[str | None]:
    """Those of the spans that these runs have."""
    blocks, pks = [run.pk // RUNS_PER_BLOCK for run in among], [run.pk for run in among]
    # The sum keeps the planner from reading the whole run by its key.
    in_runs = spans.c.run_block.in_(blocks), (spans.c.run_pk + 0).in_(pks), BESIDE
    query = sa.select(spans.c.span_id).where(*in_runs).params(ranges_of(pks))
    return {row.span_id for row in rows_among(tx, query, spans.c.span_id, span_ids)}
