"""The few statements that differ between the two databases, or must be quick."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from operator import attrgetter, is_
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from pentad.store.engine.locks import hold
from pentad.store.schema.columns import Json, Text, Time, now

T = TypeVar("T")
_Binder = Callable[[Sequence[Any]], Sequence[Any]]

_ROWS_PER_STATEMENT = 128
_FEWEST_COPIED = 8  # COPY takes one more round trip
# SQLite stores NaN as NULL, and its driver binds a float many times faster than it does None.
_SQLITE_NULL = math.nan


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """The default size keeps an IN list within both databases' limits."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def rows_among(
    tx: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.Column[Any],
    values: Iterable[Any],
) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    """The query's rows in which the column has one of the values, however many those are."""
    for some in chunks(values):
        yield from tx.execute(query.where(column.in_(some))).all()


def chunks_by_size(
    items: Iterable[T], size_of: Callable[[T], int], most: int, count: float = math.inf
) -> Iterator[list[T]]:
    """Each ends with the item that takes it to a size of `most`, or to `count` items."""
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        if (size := size + size_of(item)) >= most or len(chunk) >= count:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def upsert(tx: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if tx.dialect.name == "sqlite" else postgresql.insert(table)


def lock(tx: sa.Connection, *names: str) -> None:
    """Hold these names until the transaction ends. A SQLite write holds everything already."""
    if tx.dialect.name == "postgresql" and names:
        hold(tx, names)


def clock(tx: sa.Connection) -> datetime:
    """The database's, since the clocks of several machines differ."""
    if tx.dialect.name == "sqlite":
        return now()
    time: datetime = tx.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return time


def overwrite_what_is_freed(tx: sa.Connection) -> None:
    if tx.dialect.name == "sqlite":
        tx.exec_driver_sql("PRAGMA secure_delete = ON")


def insert_many(tx: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, in order, that may leave out their null columns.

    This is several times quicker than `tx.execute(table.insert(), rows)`: columns that are null
    throughout are skipped, and each other passes its type, and so the mask, all at once.
    """
    names = sorted(set().union(*rows))
    insert_columns(tx, table, {name: [row.get(name) for row in rows] for name in names})


def columns_of(records: Sequence[Any], names: Sequence[str]) -> dict[str, Sequence[Any]]:
    """Two or more attributes of the records, for `insert_columns`."""
    return dict(zip(names, zip(*map(attrgetter(*names), records), strict=True), strict=False))


def insert_columns(tx: sa.Connection, table: sa.Table, given: Mapping[str, Sequence[Any]]) -> None:
    """As `insert_many`, for a caller that has whole columns, which are of one length."""
    names = [name for name, column in given.items() if not all(_nulls(column))]
    if not names:
        return
    binders, is_sqlite = _binders(table, tx.dialect), tx.dialect.name == "sqlite"
    null = _SQLITE_NULL if is_sqlite else None
    columns = [_bound(given[name], binders[name], null) for name in names]
    listed = ", ".join(f'"{name}"' for name in names)
    if not is_sqlite:
        rows, marks = list(zip(*columns, strict=True)), ", ".join(["%s"] * len(names))
        if len(rows) < _FEWEST_COPIED:
            tx.exec_driver_sql(f"INSERT INTO {table.name} ({listed}) VALUES ({marks})", rows)
        else:
            tx.exec_driver_sql(f"COPY {table.name} ({listed}) FROM STDIN", rows)
        return
    # SQLite lets go of the interpreter for each statement, so another thread can work during a
    # long one. Their lengths are powers of two, since each length is compiled and kept.
    marks, cells = (
        f"({', '.join('?' * len(names))})",
        chain.from_iterable(zip(*columns, strict=True)),
    )
    left = len(columns[0])
    while left:
        count = min(1 << left.bit_length() - 1, _ROWS_PER_STATEMENT)
        statement = f"INSERT INTO {table.name} ({listed}) VALUES {', '.join([marks] * count)}"
        tx.exec_driver_sql(statement, tuple(islice(cells, count * len(names))))
        left -= count


def copy_rows(cursor: Any, statement: str, rows: Iterable[Any], context: object) -> bool:
    """An engine's hook for `do_executemany`, so that COPY fails as any other statement does."""
    if is_copy := statement.startswith("COPY "):
        with cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    return is_copy


def _nulls(column: Sequence[Any]) -> Iterator[bool]:
    return map(is_, column, repeat(None))


def _bound(column: Sequence[Any], bind: _Binder | None, null: Any) -> Sequence[Any]:
    if not any(_nulls(column)):
        return bind(column) if bind else column
    if bind is None:
        return [null if value is None else value for value in column]
    following = iter(bind([value for value in column if value is not None])).__next__
    return [null if value is None else following() for value in column]


@lru_cache(maxsize=64)
def _binders(table: sa.Table, dialect: sa.Dialect) -> dict[str, _Binder | None]:
    return {column.name: _binder(column.type, dialect) for column in table.columns}


def _binder(type_: Any, dialect: sa.Dialect) -> _Binder | None:
    if isinstance(type_, Text | Json | Time):
        return partial(type_.bind_all, dialect=dialect)
    if isinstance(type_, sa.Integer) and dialect.name != "sqlite":
        return lambda values: list(map(round, values))  # as INSERT would, and COPY would not
    process = type_.dialect_impl(dialect).bind_processor(dialect)
    return process and (lambda values: list(map(process, values)))
