"""Pages of any list, by cursor or by number.

A cursor names the last row shown, so new rows shift no later page.
"""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import orjson
import sqlalchemy as sa

from pentad.model.errors import InputError
from pentad.store.engine.database import Tx
from pentad.store.schema.columns import Text, Time
from pentad.text.times import in_utc

T = TypeVar("T")
U = TypeVar("U")
SortKey = Sequence[sa.ColumnElement[Any]]  # never null, and together unique


@dataclass(frozen=True, slots=True, kw_only=True)
class Paging:
    size: int = 25
    cursor: str | None = None  # the `next_cursor` of the page before
    skip: int = 0  # rows, for a caller that counts pages
    ascending: bool = False
    counted: bool = False  # whether to count the rows of all pages too


EVERYTHING = Paging(size=10**9)


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None  # None on the last page
    total: int | None = None

    def of(self, made_from: Callable[[T], U]) -> "Page[U]":
        return Page(list(map(made_from, self.items)), self.next_cursor, self.total)


def page_of(
    tx: Tx, query: sa.Select[*tuple[Any, ...]], key: SortKey, paging: Paging
) -> Page[dict[str, Any]]:
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True)
    total = tx.scalar(count) if paging.counted else None
    if paging.cursor:
        last = _decoded(paging.cursor, key)
        if paging.ascending:
            query = query.where(key[0] >= last[0], sa.tuple_(*key) > sa.tuple_(*last))
        else:  # the first condition repeats the second in a form that an index can start from
            query = query.where(key[0] <= last[0], sa.tuple_(*key) < sa.tuple_(*last))
    query = query.order_by(*(part if paging.ascending else part.desc() for part in key))
    with_key = query.add_columns(*(part.label(None) for part in key))
    found = tx.execute(with_key.limit(paging.size + 1).offset(paging.skip))
    names, rows = list(found.keys())[: -len(key)], found.all()
    items = [dict(zip(names, row, strict=False)) for row in rows[: paging.size]]
    if len(rows) <= paging.size:
        return Page(items, None, total)
    cursor = base64.urlsafe_b64encode(orjson.dumps(rows[-2][-len(key) :]))
    return Page(items, cursor.decode().rstrip("="), total)


def filled_in(
    tx: Tx, ids: Page[dict[str, Any]], query: sa.Select[*tuple[Any, ...]], id_: sa.Column[Any]
) -> Page[sa.Row[Any]]:
    """The rows for a page of ids, so that what is costly is worked out for no skipped row."""
    found = tx.execute(query.where(id_.in_([row[id_.name] for row in ids.items])))
    by_id = {row._mapping[id_]: row for row in found}
    return ids.of(lambda row: by_id[row[id_.name]])


def _decoded(cursor: str, key: SortKey) -> list[sa.ColumnElement[Any]]:
    try:
        values = orjson.loads(base64.urlsafe_b64decode(cursor + "=="))
        return [_as_type_of(part, value) for part, value in zip(key, values, strict=True)]
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            "This cursor is not from this list. Use the one that the last page gave, "
            "with the same order."
        ) from None


def _as_type_of(part: sa.ColumnElement[Any], value: Any) -> sa.ColumnElement[Any]:
    if isinstance(part.type, Time):
        return sa.literal(in_utc(datetime.fromisoformat(value)), Time())
    if isinstance(part.type, Text) and isinstance(value, str):
        return sa.literal(value, Text())
    if isinstance(part.type, sa.Double) and type(value) in (int, float):
        return sa.literal(float(value), sa.Double())
    if isinstance(part.type, sa.Integer) and type(value) is int and 0 <= value < 2**63:
        return sa.literal(value, sa.BigInteger())
    raise TypeError(value)
