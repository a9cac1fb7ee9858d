"""The few statements that differ between the two databases, or must be quick."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """The default size keeps an IN list within both databases' limits."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def upsert(tx: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if tx.dialect.name == "sqlite" else postgresql.insert(table)


def lock(tx: sa.Connection, *names: str) -> None:
    """Hold these names until the transaction ends. A SQLite write holds everything already."""
    if tx.dialect.name == "postgresql" and names:
        # Always in one order, so that two transactions cannot wait for each other.
        keys = sorted({zlib.crc32(name.encode(errors="replace")) for name in names})
        tx.exec_driver_sql("SELECT pg_advisory_xact_lock(k) FROM unnest(%s::bigint[]) k", (keys,))


def insert_many(tx: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows that may leave out their null columns.

    Most columns of most rows are null. Skipping those makes this several times quicker than
    `tx.execute(table.insert(), rows)`; values still pass their column's type, and so the mask.
    """
    if not rows:
        return
    processors = _processors(table, tx.dialect)
    names = tuple({name: None for row in rows for name in row})
    place = {name: index for index, name in enumerate(names)}
    values = []
    for row in rows:
        cells: list[Any] = [None] * len(names)
        for name, value in row.items():
            process = processors[name]
            cells[place[name]] = process(value) if process else value
        values.append(tuple(cells))
    marks = ", ".join(["?" if tx.dialect.name == "sqlite" else "%s"] * len(names))
    columns = ", ".join(f'"{name}"' for name in names)
    tx.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) VALUES ({marks})", values)


@lru_cache(maxsize=64)
def _processors(table: sa.Table, dialect: sa.Dialect) -> dict[str, Any]:
    return {c.name: c.type.dialect_impl(dialect).bind_processor(dialect) for c in table.columns}
