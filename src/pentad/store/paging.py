"""Pages by cursor. A cursor names the last row shown, so new rows shift no later page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import orjson
import sqlalchemy as sa

from pentad.model.errors import InputError
from pentad.store.columns import Text, Time
from pentad.store.database import Tx
from pentad.text.times import in_utc

T = TypeVar("T")
SortKey = Sequence[sa.ColumnElement[Any]]  # never null, and together unique


@dataclass(frozen=True, slots=True, kw_only=True)
class Paging:
    size: int = 25
    cursor: str | None = None  # the `next_cursor` of the page before
    skip: int = 0  # rows, for a caller that counts pages
    ascending: bool = False


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None  # None on the last page


def page_of(tx: Tx, query: sa.Select[Any], key: SortKey, paging: Paging) -> Page[sa.RowMapping]:
    if paging.cursor:
        last = _decoded(paging.cursor, key)
        if paging.ascending:
            query = query.where(key[0] >= last[0], sa.tuple_(*key) > sa.tuple_(*last))
        else:  # the first condition repeats the second in a form that an index can start from
            query = query.where(key[0] <= last[0], sa.tuple_(*key) < sa.tuple_(*last))
    names = [f"sort_{place}" for place in range(len(key))]
    query = query.add_columns(*(part.label(name) for part, name in zip(key, names, strict=True)))
    query = query.order_by(*(part if paging.ascending else part.desc() for part in key))
    rows = tx.execute(query.limit(paging.size + 1).offset(paging.skip)).mappings().all()
    if len(rows) <= paging.size:
        return Page(list(rows), None)
    cursor = base64.urlsafe_b64encode(orjson.dumps([rows[-2][name] for name in names]))
    return Page(list(rows[:-1]), cursor.decode().rstrip("="))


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
