"""The database that a task's SQL is graded on: a SQLite file, or a script that builds one."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pentad.model.settings import Limits
from pentad.store.sandbox.read_only import Rows, SqliteReader, UnusableDatabaseError


@dataclass(frozen=True, slots=True)
class TaskDatabase:
    """One version of a file. An edited file is another database, so results can be cached by it."""

    path: Path
    version: tuple[int, int]
    limits: Limits

    def query(self, query: str) -> Rows:
        return _reader(self, os.getpid()).query(query)


def find_database(path: str, limits: Limits) -> TaskDatabase:
    file = Path(path).absolute()
    try:
        status = file.stat() if file.is_file() else None
    except OSError:
        status = None
    if status is None:
        raise UnusableDatabaseError(
            f"There is no database at {path}. "
            "Give a SQLite file or a .sql script, relative to the run file."
        )
    return TaskDatabase(file, (status.st_mtime_ns, status.st_size), limits)


@lru_cache(maxsize=32)
def _reader(database: TaskDatabase, process_id: int) -> SqliteReader:
    """For each process, since a forked one must not share its parent's pipes."""
    is_script = database.path.suffix.lower() == ".sql"
    # Public benchmarks' databases hold text that is not UTF-8.
    return SqliteReader(
        database.path, database.limits, is_script=is_script, text_errors="surrogateescape"
    )
