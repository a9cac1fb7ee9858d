"""A selection's days, from the rollups that still hold and from the rows for the rest.

Whoever has had to make a rollup keeps it for the next reader.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

import msgspec
import numpy as np

from pentad.board.loading import Loaded, load, without_lone_crashes
from pentad.board.metric_scores import by_metric
from pentad.board.rollups.summary import Summary
from pentad.board.rollups.tally import Tally, runs_of, tally_of, tally_of_scores, unpacked_tally
from pentad.board.series import TRAFFIC
from pentad.model.selection import Selection
from pentad.stats.intervals import Indices
from pentad.stats.shift import DAY
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.rollups import kept
from pentad.store.rollups.block import Block, Columns, end_to_end, joined, unpacked, with_parts
from pentad.store.rollups.hours import (
    USES,
    likeness,
    likenesses_for,
    likenesses_of,
    placed,
    read_hour,
)
from pentad.store.rollups.kept import Hour, Kind
from pentad.store.runs.bulk import meeting, selected_pks, values_by_pk
from pentad.store.runs.changes import EPOCH, HOURS_A_DAY
from pentad.store.runs.lookups import latest_time
from pentad.store.scoring.columns import scores_of_threads, split_by_way

Wanted = Callable[[str], bool]

_PIECES = msgspec.msgpack.Decoder(list[bytes])
_NOTHING = np.empty(0, np.int64)


class Rollups:
    """For one transaction."""

    def __init__(self, store: Store, tx: Tx, selection: Selection, hours: Sequence[Hour]) -> None:
        self.tx, self.selection, self._store = tx, selection, store
        self._kept = kept.kept_changes(tx, selection, hours)
        self._read: dict[tuple[Kind, int], bytes] = {}  # from the rows; no snapshot sees them
        self._can_keep = True
        self._hours: defaultdict[int, list[Hour]] = defaultdict(list)
        for hour in hours:
            self._hours[hour.number // HOURS_A_DAY].append(hour)

    @property
    def days(self) -> list[int]:
        return list(self._hours)

    @cached_property
    def pks(self) -> Indices | None:
        """The keys that the filters leave, ascending. None where there is no filter."""
        filters = self.selection.filters
        if not (quick := [each for each in filters if likenesses_for(each) is not None]):
            return selected_pks(self.tx, self.selection) if filters else None
        names = {name for each in quick for name in likenesses_for(each) or ()}
        found, seen, passed = [_NOTHING], _NOTHING, _NOTHING
        for columns in self._likenesses(names):
            pks, likes = columns["run_pk"], columns["likeness"]
            if (unseen := np.flatnonzero(~np.isin(likes, seen))).size:
                new, first = np.unique(likes[unseen], return_index=True)
                asked = pks[unseen[first]]
                meets = new[np.isin(asked, meeting(self.tx, np.sort(asked), quick))]
                # What never comes again, such as a request's id, is not worth remembering.
                seen, passed = np.append(seen, new)[: len(pks)], np.append(passed, meets)
            found.append(pks[np.isin(likes, passed)])
        pks = np.sort(np.concatenate(found))
        others = [each for each in filters if each not in quick]
        return meeting(self.tx, pks, others) if others else pks

    def all_pks(self) -> Indices:
        """In no order."""
        if self.pks is not None:
            return self.pks
        return np.concatenate([columns["run_pk"] for columns in self._likenesses(set())])

    def like_runs(self, pks: Indices, category: str, key: str) -> Indices:
        """For each key, that of a trace with the same values in the category; often, its own."""
        if (names := likenesses_of(category, key)) is None:
            return pks
        columns = joined(list(self._likenesses(names)))
        order = np.argsort(columns["run_pk"], kind="stable")
        likes = columns["likeness"][order[np.searchsorted(columns["run_pk"][order], pks)]]
        _, first, numbers = np.unique(likes, return_index=True, return_inverse=True)
        found: Indices = pks[first][numbers]
        return found

    def _likenesses(self, names: set[str]) -> Iterator[Columns]:
        """Day by day, whatever the filters."""
        for day in self.days:
            if pieces := self._pieces("likeness", self._hours[day]):
                yield joined([likeness(piece, names) for piece in pieces])

    @cached_property
    def summary(self) -> Summary:
        tallies = [self._tally(day) for day in self.days]
        of_threads = self._thread_scores
        days = of_threads.runs["listed_at"] // DAY
        tallies += [
            tally_of_scores(d, of_threads.take(days == d)) for d in np.unique(days).tolist()
        ]
        return Summary(tallies, self.selection)

    def between(self, since: int | None, until: int | None, is_wanted: Wanted) -> Summary:
        """In seconds since 1970. Of a day that is cut, only what `is_wanted` is summed up."""
        start, end = -np.inf if since is None else since, np.inf if until is None else until
        tallies = [t for t in self.summary.tallies if start <= t.day * DAY <= end - DAY]
        for day in {time // DAY for time in (since, until) if time is not None and time % DAY}:
            block = self.with_thread_scores(self.block(day, is_wanted))
            times = block.runs["listed_at"]
            tallies.append(tally_of(self.tx, day, block.take((times >= start) & (times < end))))
        return self.summary.part(tallies)

    def block(self, day: int, is_wanted: Wanted = lambda _: True) -> Block:
        """The day's selected traces, without their threads' scores."""
        if not (pieces := self._pieces("columns", self._hours.get(day, ()))):
            return Block(placed(_NOTHING, _NOTHING, []))
        always = ("listed_at", "thread", "marks", "verifier")
        block = unpacked(pieces, lambda name: name in always or is_wanted(name))
        if self.pks is None:
            return block
        pks = block.runs["run_pk"]
        first, last = np.searchsorted(self.pks, [pks.min(), pks.max() + 1])
        return block.take(np.isin(pks, self.pks[first:last]))

    def with_thread_scores(self, block: Block) -> Block:
        theirs, pks = self._thread_scores, block.runs["run_pk"]
        if not len(theirs):
            return block
        _, rows, found = np.intersect1d(pks, theirs.runs["run_pk"], True, return_indices=True)
        parts = theirs.take(found).parts.items()
        return with_parts(block, {way: it | {"rows": rows[it["rows"]]} for way, it in parts})

    def load(self, most: float = np.inf) -> Loaded:
        """As `totals.load` with `TRAFFIC`, but with keys for ids. Of too many, the latest."""
        blocks: list[Block] = []
        for day in reversed(self.days):
            if sum(map(len, blocks)) <= most:
                blocks.insert(0, self.block(day, lambda name: name != USES))
        block = end_to_end(blocks)
        blocks.clear()
        pks, times = block.runs["run_pk"], block.runs["listed_at"]
        rows = np.argsort(pks, kind="stable")
        if len(block) > most:
            rows = rows[times[rows] >= np.sort(times)[-int(most) - 1]]
        if not np.array_equal(rows, np.arange(len(block))):
            block = block.take(rows)
        block = self.with_thread_scores(block)
        return without_lone_crashes(runs_of(block.runs)), by_metric(block.parts, self.selection)

    @cached_property
    def _thread_scores(self) -> Block:
        """They are never kept, since the run that each goes with depends on the filters."""
        found = scores_of_threads(self.tx, self.selection)
        pks = np.unique(found["run_pk"])
        times, ids = (values_by_pk(self.tx, pks, name) for name in TRAFFIC)
        return Block(placed(pks, np.array(times, np.int64), ids.tolist()), split_by_way(found, pks))

    def keep_day(self, day: int) -> None:
        quiet = [hour for hour in self._hours[day] if hour.is_quiet]
        if quiet != self._hours[day]:
            self._pieces("columns", quiet)
        elif not self._has_tally(day):
            self._tally(day)

    def _changes(self, day: int) -> int:
        return sum(hour.changes for hour in self._hours[day])

    def _has_tally(self, day: int) -> bool:
        return self._kept.get(("tally", day * HOURS_A_DAY)) == self._changes(day)

    def _tally(self, day: int) -> Tally:
        hours, first = self._hours[day], day * HOURS_A_DAY
        is_whole = self.pks is None and all(hour.is_within(self.selection) for hour in hours)
        if is_whole and self._has_tally(day):
            return unpacked_tally(self._load("tally", [first])[first])
        tally = tally_of(self.tx, day, self.block(day))
        if is_whole and all(hour.is_quiet for hour in hours):
            self._keep({("tally", first): (self._changes(day), tally.packed())})
        return tally

    def _pieces(self, kind: Kind, hours: Sequence[Hour]) -> list[bytes]:
        hours = [hour for hour in hours if hour.overlaps(self.selection)]
        made, holding = {}, []
        for hour in hours:
            is_whole = hour.is_within(self.selection)
            if is_whole and self._kept.get((kind, hour.number)) == hour.changes:
                holding.append(hour.number)
            elif (kind, hour.number) not in self._read:
                read = [
                    (a.packed(), b.packed()) for a, b in read_hour(self.tx, hour.of(self.selection))
                ]
                for at, its_kind in enumerate(kept.OF_HOURS):
                    packed = msgspec.msgpack.encode([both[at] for both in read])
                    self._read[its_kind, hour.number] = packed
                    if is_whole and hour.is_quiet:
                        made[its_kind, hour.number] = hour.changes, packed
        self._keep(made)
        found = self._load(kind, holding)
        each = (found.get(hour.number) or self._read[kind, hour.number] for hour in hours)
        return [piece for packed in each for piece in _PIECES.decode(packed)]

    def _load(self, kind: Kind, hours: Sequence[int]) -> dict[int, bytes]:
        return kept.load_kept(self.tx, self.selection, kind, hours)

    def _keep(self, made: kept.Made) -> None:
        if made and self._can_keep:
            self._can_keep = kept.keep(self._store, self.selection, made)


def quicker_way(store: Store, tx: Tx, selection: Selection) -> Rollups | Selection:
    """Its rollups, or else the rows to read: by their keys, where filters leave few of many."""
    if not (hours := kept.hours_of_much_traffic(tx, selection)):
        return selection
    rollups = Rollups(store, tx, selection, hours)
    if rollups.pks is None or len(rollups.pks) >= kept.FEWEST_TRACES:
        return rollups
    return replace(selection, pks=rollups.pks.tolist())


def load_traces(store: Store, tx: Tx, selection: Selection, most: int | None = None) -> Loaded:
    """As `Rollups.load`, by the quicker way."""
    if isinstance(way := quicker_way(store, tx, selection), Rollups):
        return way.load(most or np.inf)
    if most and way.pks is None:
        way = replace(way, since=latest_time(tx, way, most) or way.since)
    return load(tx, way, TRAFFIC)


def roll_up(store: Store, project_id: int) -> None:
    """Make what is lacking, the latest day first, with no long transaction."""
    traces = Selection(project_id=project_id, production=True)
    with store.read() as tx:
        days = sorted({hour.number // HOURS_A_DAY for hour in kept.hours_of_days(tx, traces)})
    for day in reversed(days):
        with store.read() as tx:
            start = EPOCH + timedelta(days=day)
            end = None if start.date() == date.max else start + timedelta(days=1)
            one_day = replace(traces, since=start, until=end)
            Rollups(store, tx, one_day, kept.hours_of_days(tx, one_day)).keep_day(day)
