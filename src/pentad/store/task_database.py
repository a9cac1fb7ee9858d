"""The database that a task's SQL is graded on: a SQLite file, or a script that builds one."""

import sqlite3
import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pentad.model.errors import InputError
from pentad.model.settings import MIB, Limits
from pentad.store.read_only import LARGEST_VALUE_BYTES, Rows, open_read_only, query_sqlite

LARGEST_BUILT_BYTES = 512 * MIB
_PAGE_BYTES = 4096

# A connection has one authoriser and one deadline, so queries take turns.
_turn = threading.Lock()


class TaskDatabaseError(InputError):
    """The database is missing, is none, or cannot be built."""


@dataclass(frozen=True, slots=True)
class TaskDatabase:
    """One version of a file. An edited file is another database, so results can be cached by it."""

    path: Path
    version: tuple[int, int]
    limits: Limits

    def query(self, query: str) -> Rows:
        with _turn:
            opened = _open(self)
            if isinstance(opened, str):
                raise TaskDatabaseError(f"The database {self.path} cannot be used: {opened}.")
            return query_sqlite(opened, query, self.limits)


def find_database(path: str, limits: Limits) -> TaskDatabase:
    file = Path(path).absolute()
    try:
        status = file.stat() if file.is_file() else None
    except OSError:
        status = None
    if status is None:
        raise TaskDatabaseError(
            f"There is no database at {path}. "
            "Give a SQLite file or a .sql script, relative to the run file."
        )
    return TaskDatabase(file, (status.st_mtime_ns, status.st_size), limits)


@lru_cache(maxsize=32)
def _open(database: TaskDatabase) -> sqlite3.Connection | str:
    """A connection, or why there is none: a failure is kept too, as it can be slow to repeat."""
    try:
        if database.path.suffix.lower() == ".sql":
            connection = _build(database)
        else:
            connection = open_read_only(database.path)
            connection.execute("SELECT count(*) FROM sqlite_master")
    except (sqlite3.Error, OSError, ValueError) as error:
        return _explain(error, database.limits)
    # Public benchmarks' databases hold text that is not UTF-8.
    connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
    return connection


def _explain(error: Exception, limits: Limits) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "the script is not UTF-8; save it as that"
    reasons = {
        sqlite3.SQLITE_INTERRUPT: f"the script ran for over {limits.sql_seconds:g} s; "
        "give a SQLite file, or raise limits.sql_seconds in pentad.toml",
        sqlite3.SQLITE_AUTH: "a script may not attach or write a file",
        sqlite3.SQLITE_FULL: f"it passes {LARGEST_BUILT_BYTES // MIB} MiB; give a SQLite file",
    }
    return reasons.get(getattr(error, "sqlite_errorcode", 0), str(error))


def _authorise_script(action: int, *details: object) -> int:
    if action == sqlite3.SQLITE_PRAGMA:  # dumps start with one, and one could lift the size limit
        return sqlite3.SQLITE_IGNORE
    if action == sqlite3.SQLITE_ATTACH and details[0] != "":  # a plain VACUUM attaches ""
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK


def _build(database: TaskDatabase) -> sqlite3.Connection:
    if database.version[1] > LARGEST_BUILT_BYTES:
        raise ValueError(f"the script is over {LARGEST_BUILT_BYTES // MIB} MiB; give a SQLite file")
    script = database.path.read_text(encoding="utf-8-sig")
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    for schema in ("main", "temp"):
        connection.execute(f"PRAGMA {schema}.max_page_count = {LARGEST_BUILT_BYTES // _PAGE_BYTES}")
    deadline = time.monotonic() + database.limits.sql_seconds
    connection.set_authorizer(_authorise_script)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE_BYTES)
    connection.executescript(script)
    return connection
