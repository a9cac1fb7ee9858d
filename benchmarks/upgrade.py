"""The upgrade of a store of 0.1.0 that holds a million spans, on both databases.

0.1.0's own server takes 2,000 traces of five spans, which are then copied in SQL. One copy of that
store is upgraded by a command. In another, the command is killed half-way through that time, 0.1.0
counts the spans, and the command is run again. Every column that 0.1.0 had of runs and spans
is then held against what it was. PostgreSQL is a new one, with its default settings.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.copies import copy_first
from benchmarks.harness import Measurement, main, released_source
from benchmarks.otlp import KEY, served
from benchmarks.senders import SPANS_PER_TRACE, new_load, send
from pentad.store.engine.database import Database
from pentad.store.engine.migrate import VERSION_TABLE, known_versions
from tests.support.postgres import Postgres, execute

TRACES = 2000
PENTAD = [sys.executable, "-m", "pentad"]


def released_store(db: str, folder: Path) -> None:
    environment = {"PYTHONPATH": str(released_source()), "PENTAD_API_KEY": KEY}
    with served([*PENTAD, "serve", "--db", db], "/healthz", folder, environment) as (url, _):
        send(url, new_load(TRACES), {"Authorization": f"Bearer {KEY}"}, 1)


def counting(db: str) -> list[str]:
    return [*PENTAD, "sql", "SELECT count(*) AS n FROM spans", "--json", "--db", db]


def timed_count(db: str, **environment: str) -> tuple[float, int]:
    began = time.perf_counter()
    printed = subprocess.check_output(counting(db), env=os.environ | environment)
    return time.perf_counter() - began, json.loads(printed)[0]["n"]


def contents(db: str, columns: dict[str, str]) -> tuple[str, str]:
    """The store's version, and a digest of its rows. The first call fills in `columns`."""
    digest = hashlib.sha256()
    with closing(Database(db, 600)) as store, store.read() as tx:
        for table, key in {"runs": "pk", "spans": "run_pk, position"}.items():
            names = ", ".join(f'"{each["name"]}"' for each in sa.inspect(tx).get_columns(table))
            query = f"SELECT {columns.setdefault(table, names)} FROM {table} ORDER BY {key}"
            rows = tx.exec_driver_sql(query, execution_options={"yield_per": 5000})
            for some in rows.partitions():
                digest.update(repr(list(map(tuple, some))).encode())
        return tx.exec_driver_sql(f"SELECT * FROM {VERSION_TABLE}").scalar(), digest.hexdigest()


def upgraded(name: str, db: str, twin: str) -> Iterator[Measurement]:
    columns: dict[str, str] = {}
    _, before = contents(db, columns)
    whole, spans = timed_count(twin)
    starting, _ = timed_count(twin)
    yield Measurement(f"{name}: upgrading {spans:,} spans", whole - starting, "s")
    with subprocess.Popen(counting(db)) as process:
        time.sleep((starting + whole) / 2)
        process.kill()
    _, left = timed_count(db, PYTHONPATH=str(released_source()))  # it refuses an upgraded store
    lost = f"{name}: spans that 0.1.0 misses after a kill half-way"
    yield Measurement(lost, spans - left, at_most=0)
    yield Measurement(f"{name}: the next start", timed_count(db)[0] - starting, "s")
    same = contents(db, columns) == (known_versions()[-1], before)
    yield Measurement(f"{name}: upgraded, with every row the same (1 is yes)", same, at_least=1)


def measure(scale: float) -> Iterator[Measurement]:
    times = int(1_000_000 * scale) // (TRACES * SPANS_PER_TRACE) - 1
    with TemporaryDirectory() as name:
        folder = Path(name)
        released_store(str(db := folder / "old.db"), folder)
        copy_first(str(db), TRACES, times)
        yield from upgraded("SQLite", str(db), str(shutil.copy(db, folder / "twin.db")))
    with TemporaryDirectory() as name, closing(Postgres()) as postgres:
        old, twin = (f"{postgres.url.rpartition('/')[0]}/{each}" for each in ("old", "twin"))
        execute(postgres.url, "CREATE DATABASE old")
        released_store(old, Path(name))
        copy_first(old, TRACES, times)
        execute(postgres.url, "CREATE DATABASE twin TEMPLATE old")
        yield from upgraded("PostgreSQL", old, twin)


if __name__ == "__main__":
    main(measure)
