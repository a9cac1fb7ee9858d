"""Whole columns of `run_facts`. The database joins the cells, since making a Python row of each
would take most of a board's time.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from numpy.typing import NDArray

from pentad.model.filter import Filter
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, among
from pentad.store.runs.selection import met, selected
from pentad.store.schema.runs import run_facts, runs

BINARY = {column.name for column in run_facts.c if isinstance(column.type, sa.LargeBinary)}
_CHUNK = 1000  # runs; small enough that their vectors stay in the processor's cache


def selected_pks(tx: Tx, selection: Selection) -> NDArray[np.int64]:
    """The keys of the selected finished runs, ascending."""
    return _gathered(tx, run_facts.c.run_pk, selected(selection, run_facts))


def meeting(tx: Tx, pks: NDArray[np.int64], filters: Sequence[Filter]) -> NDArray[np.int64]:
    """Those of the keys whose runs meet the filters, ascending."""
    tests = (met(each, runs.c, "run") for each in filters)
    return _gathered(tx, runs.c.pk, sa.and_(among(runs.c.pk, pks.tolist()), *tests))


def _gathered(tx: Tx, key: Sql, condition: Sql) -> NDArray[np.int64]:
    gather = sa.func.json_group_array if tx.dialect.name == "sqlite" else sa.func.json_agg
    found = tx.scalar(sa.select(gather(key)).where(condition))
    return np.sort(np.array(_listed(found), dtype=np.int64))


def values_by_pk(tx: Tx, pks: NDArray[np.int64], name: str) -> NDArray[np.object_]:
    """A column's values, for keys in any order."""
    distinct, places = np.unique(pks, return_inverse=True)
    found = [value for _, (some,) in chunked_columns(tx, distinct, [name]) for value in some]
    return np.array(found, object)[places]


def chunked_columns(
    tx: Tx, pks: NDArray[np.int64], names: Sequence[str]
) -> Iterator[tuple[slice, list[Any]]]:
    """For each slice of `pks`, the named columns in that order: a binary one as its cells joined,
    a time as a list of seconds since 1970, and any other as a list. So is an expression of columns.
    """
    is_sqlite = tx.dialect.name == "sqlite"
    columns = ", ".join(_joined(name, is_sqlite) for name in names)
    if is_sqlite:  # CROSS JOIN fixes the order of the loops, and so of the cells
        query = f"SELECT {columns} FROM json_each(?) CROSS JOIN run_facts ON run_pk = value"
    else:
        query = f"SELECT {columns} FROM run_facts WHERE run_pk = ANY(%s::bigint[])"
    binary = [name in BINARY for name in names]
    for start in range(0, len(pks), _CHUNK):
        some = slice(start, start + _CHUNK)
        keys = orjson.dumps(pks[some].tolist()).decode()
        row = tx.exec_driver_sql(query, (keys if is_sqlite else f"{{{keys[1:-1]}}}",)).one()
        yield some, [_bytes(c) if raw else _listed(c) for c, raw in zip(row, binary, strict=True)]


def _joined(name: str, is_sqlite: bool) -> str:
    if name in BINARY:
        if is_sqlite and sqlite3.sqlite_version_info < (3, 40):  # may stop at the first NUL
            return f"group_concat(hex({name}), '')"
        if is_sqlite:
            return f"CAST(group_concat({name}, '') AS BLOB)"
        return f"string_agg({name}, '' ORDER BY run_pk)"
    if is_sqlite:
        seconds = f"CAST(strftime('%s', substr({name}, 1, 19)) AS INTEGER)"
        return f"json_group_array({seconds if name == 'listed_at' else name})"
    seconds = f"floor(extract(epoch FROM {name}))::bigint"
    return f"json_agg({seconds if name == 'listed_at' else name} ORDER BY run_pk)"


def _bytes(cell: bytes | str | None) -> bytes:
    return bytes.fromhex(cell) if isinstance(cell, str) else cell or b""


def _listed(cell: Any) -> list[Any]:
    """PostgreSQL's driver has parsed the JSON already."""
    found: list[Any] | None = orjson.loads(cell) if isinstance(cell, str) else cell
    return found or []
