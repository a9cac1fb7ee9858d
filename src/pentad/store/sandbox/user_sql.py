"""`pentad sql`: a user's query on the store, with the same kinds of value from both databases."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

import orjson
import sqlalchemy as sa

from pentad.model.settings import Limits
from pentad.store.engine.store import Store
from pentad.store.sandbox.read_only import QueryError, Rows, SqliteReader, too_slow
from pentad.store.sandbox.sqlite_child import within_limits
from pentad.store.schema import metadata
from pentad.store.schema.columns import Json
from pentad.store.schema.views import VIEWS
from pentad.text.times import in_utc


def _named(type_: type) -> set[str]:
    tables = metadata.tables.values()
    return {column.name for table in tables for column in table.c if isinstance(column.type, type_)}


# SQLite hands back no types, so a result's columns are known by name.
_BOOLEAN = _named(sa.Boolean) | {"pass_any", "pass_all", "content_truncated", "any_tool_err"}
_JSON = _named(Json)
_UNKNOWN_NAME = re.compile(r"no such (?:table|column)|(?:relation|column) .* does not exist")


def run_query(store: Store, query: str, limits: Limits) -> Rows:
    try:
        if store.is_sqlite:
            result = SqliteReader(store.path, limits).query(query)
        else:
            result = _query_postgresql(store, query, limits)
    except QueryError as error:
        if not _UNKNOWN_NAME.search(str(error)):
            raise
        raise QueryError(
            f"{error} The views are runs, {', '.join(VIEWS)}. "
            "SELECT * FROM v_runs LIMIT 1 shows one's columns."
        ) from error
    convert = _from_sqlite if store.is_sqlite else _from_postgresql
    result.rows = [tuple(map(convert, result.columns, row)) for row in result.rows]
    return result


def _query_postgresql(store: Store, query: str, limits: Limits) -> Rows:
    import psycopg

    with store.read() as tx:
        tx.exec_driver_sql("SET TRANSACTION READ ONLY")
        tx.exec_driver_sql(f"SET LOCAL statement_timeout = {max(1, int(limits.sql_seconds * 1e3))}")
        if tx.exec_driver_sql("SHOW is_superuser").scalar() == "on":
            # A superuser's SELECT could read and write the server's files.
            tx.exec_driver_sql("SET LOCAL ROLE pg_read_all_data")
        connection: Any = tx.connection.driver_connection
        try:
            # A named cursor takes one statement, and only a SELECT.
            with connection.cursor("user_query") as cursor:
                cursor.execute(query)
                rows = within_limits(_fetched(cursor, limits), limits.sql_rows)
                return Rows([column.name for column in cursor.description], rows)
        except psycopg.errors.QueryCanceled as error:
            raise too_slow(limits) from error
        except ValueError as error:
            raise QueryError(f"The query failed: {error}.") from error
        except psycopg.Error as error:
            if connection.broken or isinstance(error, psycopg.errors.LockNotAvailable):
                raise  # the database's failure, not the query's
            cause = str(error).partition("\n")[0]
            raise QueryError(f"The query failed: {cause}. Give one SELECT statement.") from error


def _fetched(cursor: Any, limits: Limits) -> Iterator[tuple[Any, ...]]:
    """A few rows at a time, so that their size is known early. Each fetch has a new timeout."""
    deadline = time.monotonic() + limits.sql_seconds
    for row in cursor:
        if time.monotonic() > deadline:
            raise too_slow(limits)
        yield row


def _from_sqlite(column: str, value: Any) -> Any:
    if column in _BOOLEAN and isinstance(value, int) and value in (0, 1):
        return bool(value)
    try:
        if isinstance(value, str) and column in _JSON:
            return orjson.loads(value)
        if isinstance(value, str) and column.endswith("_at"):
            return in_utc(datetime.fromisoformat(value))
    except ValueError:
        pass  # the query gave this name to something else
    return value.hex() if isinstance(value, bytes) else value


def _from_postgresql(column: str, value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, datetime):
        return in_utc(value)
    return value.hex() if isinstance(value, bytes) else value
