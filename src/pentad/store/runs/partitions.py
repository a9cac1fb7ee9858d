"""The days' partitions of `spans` on PostgreSQL: make them ahead, turn to them, and drop them.

A day begins when the sequence of runs' keys is moved to its range. That is done only once its
partition exists, so a write never lacks one: with no upkeep, the current one just goes on.
"""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.errors import BusyError
from pentad.model.settings import MIB
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, either
from pentad.store.engine.locks import is_first_to_lock
from pentad.store.engine.store import Store
from pentad.store.schema.columns import now
from pentad.store.schema.partitions import (
    BATCH_KEYS,
    FIRST_BATCH_KEY,
    FIRST_PARTITION,
    KEYS_PER_RANGE,
)
from pentad.store.schema.runs import runs, spans

# Every partition costs each query some planning. So one goes on for another day until it has this
# many bytes, and this share of all the days' bytes, which keeps their number to a few hundred.
LEAST_BYTES, LEAST_SHARE = 64 * MIB, 0.01
# Others queue behind a wait for a table's lock. It is below PostgreSQL's time to look for a
# deadlock, so that it is never they who fail.
LOCK_SECONDS = 0.3
TRIES = 3
_LONGEST_WRITE = timedelta(hours=1)
_EMPTIED = "emptied"
_FIRST_DAY = date(1970, 1, 1)
_SEQUENCE = "pg_get_serial_sequence('runs', 'pk')"
_LAST_KEY = f"coalesce(pg_sequence_last_value({_SEQUENCE}), 0)"
_PARTITIONS = f"""
SELECT to_date(right(relname, 8), 'YYYYMMDD'),
       obj_description(oid, 'pg_class') IS NOT DISTINCT FROM '{_EMPTIED}'
FROM pg_inherits JOIN pg_class ON oid = inhrelid
WHERE inhparent = 'spans'::regclass AND relname ~ '^spans_[0-9]{{8}}$' ORDER BY 1"""

# For a query of spans that does not name their runs' keys plainly, and would otherwise be planned
# for every partition.
BESIDE = either(
    sqlite=sa.true(),
    postgresql=spans.c.run_pk.between(sa.bindparam("first_key"), sa.bindparam("last_key")),
)


class Partition(NamedTuple):
    day: date  # its first
    is_emptied: bool = False  # of its spans, and its runs are to follow

    @property
    def name(self) -> str:
        return FIRST_PARTITION if self.day == _FIRST_DAY else f"spans_{self.day:%Y%m%d}"

    @property
    def keys(self) -> range:
        first = (self.day - _FIRST_DAY).days * KEYS_PER_RANGE
        return range(first, first + KEYS_PER_RANGE)

    @property
    def its_runs(self) -> Sql:
        return runs.c.pk.between(self.keys[0], self.keys[-1])


def _of_key(key: int) -> Partition:
    return Partition(_FIRST_DAY + timedelta(key // KEYS_PER_RANGE))


def partitions(tx: Tx) -> list[Partition]:
    """All but the first, oldest first."""
    found = tx.exec_driver_sql(_PARTITIONS) if tx.dialect.name == "postgresql" else ()
    return [Partition(*row) for row in found]


def _current(tx: Tx) -> Partition:
    return _of_key(tx.exec_driver_sql(f"SELECT {_LAST_KEY}").scalar_one())


def ranges_of(keys: Collection[int]) -> dict[str, int]:
    """The parameters of `BESIDE`."""
    first, last = min(keys, default=0), max(keys, default=0)
    return {"first_key": _of_key(first).keys[0], "last_key": _of_key(last).keys[-1]}


def keys_for_batches(tx: Tx, count: int) -> list[int]:
    """Batches outlast traces, so their runs keep out of the days' ranges. Empty if any key does."""
    if not count or tx.dialect.name != "postgresql":
        return []
    query = f"SELECT nextval('{BATCH_KEYS}') FROM generate_series(1, {count})"
    return sorted(tx.exec_driver_sql(f"{query} WHERE {_LAST_KEY} >= {KEYS_PER_RANGE}").scalars())


def keep_ahead(store: Store, today: date) -> None:
    """Once the current partition is large enough, turn to today's and make tomorrow's."""
    with store.write() as tx:
        if not is_first_to_lock(tx, "partitions"):
            return
        _limit_waits(tx)
        current, made = _current(tx), partitions(tx)
        if _bytes(tx, [current]) < max(LEAST_BYTES, LEAST_SHARE * _bytes(tx, made)):
            return
        if current.day < today and Partition(today) in made:
            tx.exec_driver_sql(f"SELECT setval({_SEQUENCE}, {Partition(today).keys[0]})")
        elif current.day <= today and (ahead := Partition(today + timedelta(1))) not in made:
            _make(tx, ahead)


def _bytes(tx: Tx, among: Iterable[Partition]) -> int:
    sizes = "SELECT coalesce(sum(pg_table_size(to_regclass(name))), 0) FROM unnest(%s::text[]) name"
    return int(tx.exec_driver_sql(sizes, ([each.name for each in among],)).scalar_one())


def _make(tx: Tx, new: Partition) -> None:
    """In two steps, since CREATE TABLE … PARTITION OF would wait for those who read spans."""
    tx.exec_driver_sql(
        f"CREATE TABLE {new.name} (LIKE spans); ALTER TABLE spans ATTACH PARTITION {new.name} "
        f"FOR VALUES FROM ({new.keys.start}) TO ({new.keys.stop})"
    )


def empty_expired(store: Store, before: datetime, project_id: int | None) -> None:
    """Take the spans, all at once, of each partition that holds only traces which arrived before
    that time, and only of that project if one is given. Its runs must be deleted next.

    The table stays until they are, so that a late span still has a place.
    """
    stays = runs.c.batch_id.is_not(None) | (runs.c.recorded_at >= before)
    if project_id is not None:
        stays |= runs.c.project_id != project_id
    with store.read() as tx:
        expired = [
            each
            for each in _closed(tx)
            if each.day <= before.date() and not each.is_emptied
            if not _has_runs(tx, each.its_runs & stays)
        ]
    for each in expired:
        _briefly(store, f"TRUNCATE {each.name}; COMMENT ON TABLE {each.name} IS '{_EMPTIED}'")


def drop_unused(store: Store) -> None:
    """Those whose days are over, and whose runs are gone."""
    with store.read() as tx:
        unused = [each for each in _closed(tx) if not _has_runs(tx, each.its_runs)]
    for each in unused:
        _briefly(store, f"DROP TABLE IF EXISTS {each.name}")


def _closed(tx: Tx) -> list[Partition]:
    """Those that were left so long ago that no run can still be on its way into them."""

    def is_closed(partition: Partition) -> bool:
        following = sa.select(runs.c.recorded_at).where(runs.c.pk >= partition.keys.stop)
        left_by = tx.scalar(following.order_by(runs.c.pk).limit(1))
        return left_by is not None and left_by < now() - _LONGEST_WRITE

    return [each for each in partitions(tx) if each.is_emptied or is_closed(each)]


def _has_runs(tx: Tx, condition: Sql) -> bool:
    """The order holds the planner to the index of keys."""
    return tx.scalar(sa.select(runs.c.pk).where(condition).order_by(runs.c.pk).limit(1)) is not None


def _limit_waits(tx: Tx) -> None:
    tx.exec_driver_sql(f"SET LOCAL lock_timeout = {round(LOCK_SECONDS * 1000)}")


def _briefly(store: Store, statements: str) -> None:
    """Left undone during a long read, or by a role that may not: rows can be deleted even so."""
    for _ in range(TRIES):
        with suppress(BusyError):
            with store.write() as tx:
                _limit_waits(tx)
                tx.exec_driver_sql(statements)
            return
        time.sleep(LOCK_SECONDS)


def lay_out_as(source: Tx, target: Tx) -> None:
    """Before a restore: the partitions that the source's runs need, and the batches' next key."""
    for each in partitions(target):
        target.exec_driver_sql(f"DROP TABLE {each.name}")
    last = sa.select(sa.func.max(runs.c.pk))
    key = source.scalar(last) or 0
    while key >= KEYS_PER_RANGE:
        _make(target, needed := _of_key(key))
        key = source.scalar(last.where(runs.c.pk < needed.keys.start)) or 0
    target.exec_driver_sql(f"SELECT setval('{BATCH_KEYS}', {max(key, FIRST_BATCH_KEY)})")
