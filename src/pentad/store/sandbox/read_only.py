"""Run a query that someone else wrote. It cannot write, attach a file or run for ever."""

import pickle
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pentad.model.errors import InputError
from pentad.model.settings import Limits
from pentad.store.sandbox import sqlite_child


class UnusableDatabaseError(InputError):
    """The database is missing, is none, or cannot be built."""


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


class SqliteReader:
    """A SQLite file, or a script that builds a database, held open by a child process."""

    def __init__(
        self, path: Path, limits: Limits, *, is_script: bool = False, text_errors: str = "replace"
    ) -> None:
        self._path, self._limits = path, limits
        self._opening = (str(path.absolute()), is_script, text_errors)
        self._child: subprocess.Popen[bytes] | None = None
        self._unusable: str | None = None  # kept, as a failure can be slow to repeat
        self._turn = threading.Lock()

    def query(self, query: str) -> Rows:
        with self._turn:
            if not self._unusable and (self._child is None or self._child.poll() is not None):
                self._unusable = self._start()
            if self._unusable:
                raise UnusableDatabaseError(
                    f"The database {self._path} cannot be used: {self._unusable}."
                )
            try:
                reply = self._ask(query, self._limits.sql_rows)
            except TimeoutError:
                raise too_slow(self._limits) from None
        if isinstance(reply, str):
            raise QueryError(f"The query failed: {reply}.")
        return Rows(*reply)

    def _start(self) -> Any:
        """Why the database cannot be used, or None."""
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-S", sqlite_child.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._end_child = weakref.finalize(self, _end, self._child)
        try:
            return self._ask(*self._opening)
        except TimeoutError:
            return (
                f"loading it ran for over {self._limits.sql_seconds:g} s; "
                "give a SQLite file, or raise limits.sql_seconds in pentad.toml"
            )

    def _ask(self, *request: object) -> Any:
        assert self._child and self._child.stdin and self._child.stdout
        began = time.monotonic()
        try:
            pickle.dump((self._limits.sql_seconds, request), self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except BaseException as error:
            self._end_child()  # or, after an interrupt, its reply would answer the next query
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            if time.monotonic() - began >= self._limits.sql_seconds:
                raise TimeoutError from error
            # No fault of the query's, so it must not be graded as one.
            raise UnusableDatabaseError(f"The process that read {self._path} died.") from error


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


def too_slow(limits: Limits) -> QueryError:
    return QueryError(
        f"The query ran for over {limits.sql_seconds:g} s. "
        "Narrow it, or raise limits.sql_seconds in pentad.toml."
    )
