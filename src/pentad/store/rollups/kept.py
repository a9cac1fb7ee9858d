"""The hours that have traffic, and the rollups that are kept of them."""

import math
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from typing import Literal, NamedTuple

import sqlalchemy as sa

from pentad.figures.figure import all_figures
from pentad.model.errors import BusyError
from pentad.model.facts import FACT_NAMES
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import upsert
from pentad.store.engine.store import Store
from pentad.store.runs.changes import EPOCH, HOURS_A_DAY, ONE_HOUR, hour_of, scope_of
from pentad.store.runs.selection import selected
from pentad.store.schema.rollups import hour_changes, rollups
from pentad.store.schema.runs import run_facts, runs

# With fewer traces, in all or in each hour that has any, the rows are as quick to read.
FEWEST_TRACES, FEWEST_AN_HOUR = 50_000, 100
# An hour that has just changed is about to change again, and so is not kept.
QUIET_SECONDS = 10.0
_WAIT_SECONDS = 1.0  # behind another write; a board is waiting, and the next one can keep it

Kind = Literal["columns", "likeness", "tally", "batch"]  # a tally is of a day
Made = Mapping[tuple[Kind, int], tuple[int, bytes]]  # by first hour, each with its hours' changes
OF_HOURS: tuple[Kind, ...] = ("columns", "likeness")

_FORMAT = 2  # raise it with any change to what a block or a tally holds
_change, _kept = hour_changes.c, rollups.c


class Hour(NamedTuple):
    number: int  # since 1970
    changes: int
    is_quiet: bool

    def of(self, selection: Selection) -> Selection:
        """The selection's traces in it, whatever its filters."""
        start = EPOCH + self.number * ONE_HOUR
        last = start + (ONE_HOUR - timedelta.resolution)
        end = None if last.year == 9999 and last.hour == 23 else start + ONE_HOUR
        until = min(filter(None, (selection.until, end)), default=None)
        return replace(
            selection, since=max(selection.since or start, start), until=until, filters=()
        )

    def overlaps(self, selection: Selection) -> bool:
        part = self.of(selection)
        return not (part.since and part.until) or part.since < part.until

    def is_within(self, selection: Selection) -> bool:
        return self.of(selection) == self.of(replace(selection, since=None, until=None))


def _of(table: sa.Table, selection: Selection) -> sa.ColumnElement[bool]:
    mine = table.c.project_id == selection.project_id
    return mine & (table.c.scope == scope_of(selection.batch))


def hours_of_days(tx: Tx, selection: Selection) -> list[Hour]:
    """In order, those with traffic on the days that the selection's time touches."""
    query = sa.select(_change.hour, sa.func.sum(_change.changes), sa.func.max(_change.changed_at))
    query = query.where(_of(hour_changes, selection))
    if selection.since:
        query = query.where(_change.hour >= hour_of(selection.since) // HOURS_A_DAY * HOURS_A_DAY)
    if selection.until:
        end = (hour_of(selection.until) // HOURS_A_DAY + 1) * HOURS_A_DAY
        query = query.where(_change.hour < end)
    rows, now = tx.execute(query.group_by(_change.hour).order_by(_change.hour)).all(), time.time()
    if rows and selection.production:
        first = _first_day(tx, selection.project_id)
        rows = [row for row in rows if row.hour // HOURS_A_DAY >= first]
    return [Hour(hour, int(changes), abs(now - at) >= QUIET_SECONDS) for hour, changes, at in rows]


def _first_day(tx: Tx, project_id: int) -> float:
    """That still has a trace. The hours that retention has emptied keep their counts for ever."""
    traces = selected(Selection(project_id=project_id, production=True), runs)
    first = tx.scalar(sa.select(runs.c.listed_at).where(traces).order_by(runs.c.listed_at).limit(1))
    return math.inf if first is None else hour_of(first) // HOURS_A_DAY


def _is_large(tx: Tx, selection: Selection, hours: Sequence[Hour]) -> bool:
    """Whether its time has the traffic for which rollups pay."""
    enough = max(FEWEST_TRACES, FEWEST_AN_HOUR * len(hours))
    if sum(hour.changes for hour in hours) < enough:  # each trace was at least one change
        return False
    traces = sa.select(run_facts.c.run_pk).where(
        selected(replace(selection, filters=()), run_facts)
    )
    return tx.scalar(traces.offset(enough - 1).limit(1)) is not None


def hours_of_much_traffic(tx: Tx, selection: Selection) -> list[Hour]:
    """As `hours_of_days`, but none where its time, whatever its filters, has little."""
    if not selection.production or selection.run_ids is not None or selection.thread_id:
        return []
    hours = hours_of_days(tx, selection)
    return hours if _is_large(tx, selection, hours) else []


def due_projects(tx: Tx) -> list[int]:
    """Those with much traffic, and with an hour that could be kept and is not."""
    query = sa.select(_change.project_id).where(_change.scope == 0).group_by(_change.project_id)
    due = []
    for project_id in tx.scalars(query.having(sa.func.sum(_change.changes) >= FEWEST_TRACES)).all():
        traces = Selection(project_id=project_id, production=True)
        hours = hours_of_days(tx, traces)
        kept = kept_changes(tx, traces, hours)
        lacks = any(h.is_quiet and kept.get(("columns", h.number)) != h.changes for h in hours)
        if lacks and _is_large(tx, traces, hours):
            due.append(project_id)
    return due


@cache
def _layout(dialect: str) -> int:
    """Rollups that another pentad made, or that were made for other figures, are not read. Nor are
    those restored from the other database, which spells a score's `WAY` otherwise.
    """
    figures = [(each.name, each.method, repr(each.formula)) for each in all_figures().values()]
    return zlib.crc32(repr((_FORMAT, version("pentad"), dialect, FACT_NAMES, figures)).encode())


def kept_changes(tx: Tx, selection: Selection, hours: Sequence[Hour]) -> dict[tuple[str, int], int]:
    """By kind and first hour, the state that each rollup was made from."""
    if not hours:
        return {}
    query = sa.select(_kept.kind, _kept.hour, _kept.changes).where(
        _of(rollups, selection),
        _kept.layout == _layout(tx.dialect.name),
        _kept.hour.between(hours[0].number - HOURS_A_DAY, hours[-1].number),
    )
    return {(kind, hour): changes for kind, hour, changes in tx.execute(query)}


def load_kept(tx: Tx, selection: Selection, kind: Kind, hours: Sequence[int]) -> dict[int, bytes]:
    query = sa.select(_kept.hour, _kept.packed).where(
        _of(rollups, selection), _kept.kind == kind, _kept.hour.in_(hours)
    )
    return dict(tx.execute(query).all()) if hours else {}


def keep(store: Store, selection: Selection, made: Made) -> bool:
    """False where the store is busy, full or read-only. It still gives its boards."""
    try:
        with store.write(wait=_WAIT_SECONDS) as tx:
            _write(tx, selection, made)
    except BusyError:
        return False
    return True


def _write(tx: Tx, selection: Selection, made: Made) -> None:
    """One that is outdated already is dropped, lest it bring back the numbers of a deleted run."""
    numbers = [hour for _, hour in made]
    query = sa.select(_change.hour, sa.func.sum(_change.changes)).where(
        _of(hour_changes, selection),
        _change.hour.between(min(numbers), max(numbers) + HOURS_A_DAY),
    )
    now = {hour: int(changes) for hour, changes in tx.execute(query.group_by(_change.hour))}
    for (kind, hour), (changes, packed) in sorted(made.items()):
        covered = range(hour, hour + (HOURS_A_DAY if kind == "tally" else 1))
        if changes == sum(now.get(each, 0) for each in covered):
            key = {
                "project_id": selection.project_id,
                "scope": scope_of(selection.batch),
                "kind": kind,
                "hour": hour,
            }
            insert = upsert(tx, rollups).values(
                **key, changes=changes, layout=_layout(tx.dialect.name), packed=packed
            )
            rest = {name: insert.excluded[name] for name in ("changes", "layout", "packed")}
            tx.execute(insert.on_conflict_do_update(index_elements=list(key), set_=rest))
