"""Run a query that someone else wrote. It cannot write, attach a file or run for ever."""

import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pentad.model.errors import InputError
from pentad.model.settings import MIB, Limits

LARGEST_VALUE_BYTES = 64 * MIB
LARGEST_RESULT_BYTES = 512 * MIB

_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


class QueryError(InputError):
    """The query is wrong, is no read, or passed a limit."""


@dataclass(slots=True)
class Rows:
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        """A column whose name is taken, as in a join, gets a number: `seq`, `seq_2`."""
        names: list[str] = []
        for name in self.columns:
            numbered = (f"{name}_{number}" for number in range(2, len(self.columns) + 2))
            names.append(name if name not in names else next(n for n in numbered if n not in names))
        return [dict(zip(names, row, strict=True)) for row in self.rows]


def open_read_only(path: str | Path) -> sqlite3.Connection:
    uri = f"{Path(path).absolute().as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def _authorise(action: int, table: str | None, *details: object) -> int:
    # The first use of a table-valued function such as json_each asks to update the schema table,
    # which a query cannot do by itself.
    allowed = action in _READS or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def query_sqlite(connection: sqlite3.Connection, query: str, limits: Limits) -> Rows:
    """The connection refuses everything but reads from here on."""
    deadline = time.monotonic() + limits.sql_seconds
    connection.set_authorizer(_authorise)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE_BYTES)
    try:
        cursor = connection.execute(query)
        if cursor.description is None:
            raise QueryError("The query is empty. Give one SELECT statement.")
        return Rows([column[0] for column in cursor.description], within_limits(cursor, limits))
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            raise too_slow(limits) from error
        if code == sqlite3.SQLITE_AUTH or "not authorized" in str(error):
            raise QueryError("Only reading is allowed here. Give one SELECT statement.") from error
        raise QueryError(f"The query failed: {str(error).rstrip('.')}.") from error


def too_slow(limits: Limits) -> QueryError:
    return QueryError(
        f"The query ran for over {limits.sql_seconds:g} s. "
        "Narrow it, or raise limits.sql_seconds in pentad.toml."
    )


def within_limits(cursor: Any, limits: Limits) -> list[tuple[Any, ...]]:
    rows, size = [], 0
    for row in cursor:
        rows.append(row)
        size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if len(rows) > limits.sql_rows or size > LARGEST_RESULT_BYTES:
            raise QueryError(
                f"The query returns over {limits.sql_rows:,} rows or "
                f"{LARGEST_RESULT_BYTES // MIB} MiB. Add a LIMIT."
            )
    return rows
