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

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import run_facts

_CHUNK = 2000  # runs; small enough that their vectors stay in the processor's cache


def selected_pks(tx: Tx, selection: Selection) -> NDArray[np.int64]:
    """The keys of the selected finished runs, ascending."""
    gather = sa.func.json_group_array if tx.dialect.name == "sqlite" else sa.func.json_agg
    found = tx.scalar(sa.select(gather(run_facts.c.run_pk)).where(selected(selection, run_facts)))
    return np.sort(np.array(_listed(found), dtype=np.int64))


def chunked_columns(
    tx: Tx, pks: NDArray[np.int64], names: Sequence[str]
) -> Iterator[tuple[slice, list[Any]]]:
    """For each slice of `pks`, the named columns in that order: a binary one as its cells joined,
    a time as a list of seconds since 1970, and any other as a list.
    """
    is_sqlite = tx.dialect.name == "sqlite"
    columns = ", ".join(_joined(run_facts.c[name], is_sqlite) for name in names)
    if is_sqlite:  # CROSS JOIN fixes the order of the loops, and so of the cells
        query = f"SELECT {columns} FROM json_each(?) CROSS JOIN run_facts ON run_pk = value"
    else:
        query = f"SELECT {columns} FROM run_facts WHERE run_pk = ANY(%s::bigint[])"
    binary = [isinstance(run_facts.c[name].type, sa.LargeBinary) for name in names]
    for start in range(0, len(pks), _CHUNK):
        some = slice(start, start + _CHUNK)
        keys = orjson.dumps(pks[some].tolist()).decode()
        row = tx.exec_driver_sql(query, (keys if is_sqlite else f"{{{keys[1:-1]}}}",)).one()
        yield some, [_bytes(c) if raw else _listed(c) for c, raw in zip(row, binary, strict=True)]


def _joined(column: sa.ColumnElement[Any], is_sqlite: bool) -> str:
    name = column.name
    if isinstance(column.type, sa.LargeBinary):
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
