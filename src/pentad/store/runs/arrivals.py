"""The backlog: append acknowledged spans, count them, and take them out to be settled."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import (
    chunks,
    chunks_by_size,
    clock,
    insert_many,
    overwrite_what_is_freed,
    rows_among,
)
from pentad.store.schema.arrivals import WAITS_FOR_SPAN, arrivals

BYTES_PER_SPAN = 4096  # a larger span counts as several, since it is as much work
ROWS_SEEN_AT_ONCE = 400

_column = arrivals.c
_IN_BACKLOG = _column.due_at.is_not(None)
_MINE = _column.project_id == sa.bindparam("project")
_LAST_ID = sa.select(sa.func.max(_column.id + 0)).where(_IN_BACKLOG, _MINE)
_WEIGHT = sa.select(sa.func.coalesce(sa.func.sum(_column.weight), 0)).where(_IN_BACKLOG)
_PACKS = sa.select(_column.id, _column.packed).with_for_update(skip_locked=True)


@dataclass(slots=True)
class Arrival:
    packed: bytes
    size: int  # before compression
    spans: int
    trace_id: str | None = None
    wait: float | None = 0.0  # seconds until it is due; None parks it
    set_aside: bool = False

    @property
    def weight(self) -> int:
        return max(self.spans, self.size // BYTES_PER_SPAN, 1)


class Portion(NamedTuple):
    """As much of one project's backlog as is settled in one transaction."""

    project_id: int
    ids: list[int]


class Reach(NamedTuple):
    """What a read must see: a project's arrivals up to this one, due or not."""

    project_id: int
    last_id: int


def append(tx: Tx, project_id: int, new: Sequence[Arrival]) -> None:
    time = clock(tx)
    same = {"project_id": project_id, "arrived_at": time}
    rows = [
        {name: getattr(each, name) for name in ("trace_id", "spans", "weight", "set_aside")}
        | {"due_at": None if each.wait is None else time + timedelta(seconds=each.wait)}
        | {"packed": each.packed, **same}
        for each in new
    ]
    insert_many(tx, arrivals, rows)


def backlog(tx: Tx) -> int:
    """Of all projects, by weight."""
    return int(tx.execute(_WEIGHT).scalar_one())


def is_behind(tx: Tx, seconds: float) -> bool:
    """Whether any spans have been due for that long."""
    return bool(
        tx.scalar(
            sa.select(sa.exists().where(_column.due_at < clock(tx) - timedelta(seconds=seconds)))
        )
    )


def projects_waiting(tx: Tx) -> Sequence[int]:
    return tx.scalars(sa.select(_column.project_id).where(_IN_BACKLOG).distinct()).all()


def reach_of(tx: Tx, project_id: int) -> Reach | None:
    """None where all is settled."""
    last_id = tx.scalar(_LAST_ID, {"project": project_id})
    return None if last_id is None else Reach(project_id, last_id)


def unsettled(tx: Tx, reach: Reach | None) -> int:
    """How many spans. A row of log records counts as the one span that it would change."""
    if reach is None:
        return 0
    spans = sa.case((_column.spans == 0, 1), else_=_column.spans)
    return int(tx.scalar(sa.select(sa.func.sum(spans)).where(*_within(reach))) or 0)


def _within(reach: Reach) -> tuple[sa.ColumnElement[bool], ...]:
    return _IN_BACKLOG, _column.project_id == reach.project_id, _column.id + 0 <= reach.last_id


def spans_waiting(tx: Tx, project_id: int, trace_ids: Iterable[str]) -> dict[str, int]:
    query = sa.select(_column.trace_id, sa.func.sum(_column.spans)).group_by(_column.trace_id)
    rows = rows_among(
        tx, query.where(_column.project_id == project_id), _column.trace_id, trace_ids
    )
    return {trace_id: int(spans) for trace_id, spans in rows}


def portions(
    tx: Tx, weight: int, *, reach: Reach | None = None, early: bool = False, backwards: bool = False
) -> list[Portion]:
    """The first few of what is within `reach`, or else of what is due. `early` makes all due."""
    chosen = _within(reach) if reach else [_IN_BACKLOG if early else _column.due_at <= clock(tx)]
    order = [each.desc() if backwards else each for each in (_column.due_at, _column.id)]
    query = sa.select(_column.id, _column.project_id, _column.weight).where(*chosen)
    by_project: dict[int, list[Any]] = {}
    for row in tx.execute(query.order_by(*order).limit(ROWS_SEEN_AT_ONCE)):
        by_project.setdefault(row.project_id, []).append(row)
    return [
        Portion(project_id, [row.id for row in some])
        for project_id, rows in by_project.items()
        for some in chunks_by_size(rows, lambda row: row.weight, weight)
    ]


def take(tx: Tx, ids: Iterable[int]) -> dict[int, bytes]:
    """Those that are still there. On PostgreSQL they are locked, less any that another has."""
    return {row.id: row.packed for row in rows_among(tx, _PACKS, _column.id, ids)}


def take_of_traces(
    tx: Tx, project_id: int, trace_ids: Iterable[str], *, parked: bool, set_aside: bool = False
) -> dict[int, bytes]:
    """As `take`, for the rows that wait by trace."""
    state = ~_IN_BACKLOG if parked else _IN_BACKLOG
    waits = _column.project_id == project_id, state, _column.set_aside == set_aside
    if not tx.scalar(sa.select(sa.exists().where(*waits, _column.trace_id.is_not(None)))):
        return {}
    query = _PACKS.where(*waits)
    return {row.id: row.packed for row in rows_among(tx, query, _column.trace_id, trace_ids)}


def parked(tx: Tx, project_id: int) -> Iterator[sa.Row[Any]]:
    query = sa.select(*_column["id", "trace_id", "arrived_at", "packed"])
    rows = query.where(
        _column.project_id == project_id, _column.trace_id.is_not(None), ~_IN_BACKLOG
    )
    yield from tx.execute(rows, execution_options={"yield_per": 100})


def forget_parked(tx: Tx, age: timedelta) -> None:
    """The log records that have waited this long for their spans."""
    old = sa.select(_column.id).where(sa.text(WAITS_FOR_SPAN), _column.arrived_at < clock(tx) - age)
    tx.execute(arrivals.delete().where(_column.id.in_(old.with_for_update(skip_locked=True))))


def remove(tx: Tx, ids: Collection[int]) -> bool:
    """False if one was gone already."""
    overwrite_what_is_freed(tx)
    deleting = (arrivals.delete().where(_column.id.in_(some)) for some in chunks(ids))
    return sum(tx.execute(statement).rowcount for statement in deleting) == len(ids)
