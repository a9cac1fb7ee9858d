"""The process in which someone else's SQL runs on SQLite. `read_only.py` starts it as a script.

SQLite cannot be interrupted inside a function, and one LIKE or instr can take hours, so the time
limit ends the process. It imports only the standard library, to start in a few milliseconds.
"""

import faulthandler
import pickle
import sqlite3
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MIB = 2**20
LARGEST_VALUE_BYTES = 64 * MIB
LARGEST_RESULT_BYTES = LARGEST_BUILT_BYTES = 512 * MIB
WORKING_BYTES = 256 * MIB
_PAGE_BYTES, _CELL_BYTES = 4096, 16
_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def within_limits(cursor: Iterable[tuple[Any, ...]], most_rows: int) -> list[tuple[Any, ...]]:
    rows, size = [], 0
    for row in cursor:
        rows.append(row)
        size += _CELL_BYTES * len(row) + sum(len(c) for c in row if isinstance(c, str | bytes))
        if len(rows) > most_rows or size > LARGEST_RESULT_BYTES:
            limit = f"{most_rows:,} rows or {LARGEST_RESULT_BYTES // MIB} MiB"
            raise ValueError(f"it returns over {limit}; add a LIMIT")
    return rows


def _authorise(action: int, table: str | None, *details: object) -> int:
    # The first use of a table-valued function such as json_each asks to update the schema table,
    # which a query cannot do by itself.
    allowed = action in _READS or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _authorise_script(action: int, *details: object) -> int:
    if action == sqlite3.SQLITE_PRAGMA:  # dumps start with one, and one could lift the size limit
        return sqlite3.SQLITE_IGNORE
    if action == sqlite3.SQLITE_ATTACH and details[0] != "":  # a plain VACUUM attaches ""
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK


def _open(path: Path, is_script: bool, text_errors: str) -> sqlite3.Connection:
    uri = ":memory:" if is_script else f"{path.as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None)
    connection.text_factory = lambda raw: raw.decode(errors=text_errors)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE_BYTES)
    heap = WORKING_BYTES + (LARGEST_BUILT_BYTES if is_script else 0)
    connection.execute(f"PRAGMA hard_heap_limit = {heap}")
    if is_script:
        _build(connection, path)
    connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    connection.set_authorizer(_authorise)
    return connection


def _build(connection: sqlite3.Connection, script: Path) -> None:
    if script.stat().st_size > LARGEST_BUILT_BYTES:
        raise ValueError(f"the script is over {LARGEST_BUILT_BYTES // MIB} MiB; give a SQLite file")
    for schema in ("main", "temp"):
        connection.execute(f"PRAGMA {schema}.max_page_count = {LARGEST_BUILT_BYTES // _PAGE_BYTES}")
    connection.set_authorizer(_authorise_script)
    connection.executescript(script.read_text(encoding="utf-8-sig"))


def _query(connection: sqlite3.Connection, query: str, most_rows: int) -> tuple[Any, Any]:
    cursor = connection.execute(query)
    if cursor.description is None:
        raise ValueError("it is empty; give one SELECT statement")
    return [column[0] for column in cursor.description], within_limits(cursor, most_rows)


def _explain(error: Exception, opened: bool) -> str:
    if isinstance(error, MemoryError):
        return f"it needs over {WORKING_BYTES // MIB} MiB of working memory"
    if isinstance(error, UnicodeDecodeError) and not opened:
        return "the script is not UTF-8; save it as that"
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_AUTH or "not authorized" in str(error):
        if opened:
            return "only reading is allowed here; give one SELECT statement"
        return "a script may not attach or write a file"
    if code == sqlite3.SQLITE_FULL and not opened:
        return f"it passes {LARGEST_BUILT_BYTES // MIB} MiB; give a SQLite file"
    return str(error).rstrip(".")


def _serve() -> None:
    """The first request opens the database, and the rest are queries. A text reply is a failure."""
    connection = None
    while True:
        seconds, request = pickle.load(sys.stdin.buffer)  # the end of the input ends the process
        faulthandler.dump_traceback_later(max(seconds, 0.001), exit=True)
        reply: object = None
        try:
            if connection is None:
                connection = _open(Path(request[0]), *request[1:])
            else:
                reply = _query(connection, *request)
        except (sqlite3.Error, OSError, ValueError, MemoryError) as error:
            reply = _explain(error, opened=connection is not None)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
