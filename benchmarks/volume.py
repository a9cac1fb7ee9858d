"""What PostgreSQL's partitions and search index gain, and what they cost ingest.

PostgreSQL is a new one, with its default settings. The traces are those of the `otlp` benchmark.
Ingest is the time to store 500 prepared traces in a transaction, the median of 30 turns, in which
three stores alternate: one with neither feature, one with both, and one with 100 partitions too.

For the rest, traces are copied in SQL into two days of half a million spans each. A search lists a
page of Production, and its time is the median of five. "Unindexed" is the same query without the
index. One day is then deleted with its partition, and the other row by row.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from operator import truediv
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import sqlalchemy as sa

from benchmarks import otlp
from benchmarks.copies import copy_first
from benchmarks.harness import Measurement, main
from benchmarks.senders import SPANS_PER_TRACE, new_load
from pentad import deletion
from pentad.ingest.record import prepare, record
from pentad.jobs.upkeep import Upkeep
from pentad.model.filter import containing
from pentad.model.run import Run
from pentad.store.engine import migrate
from pentad.store.engine.paging import Paging
from pentad.store.runs import listing, partitions
from pentad.store.runs.listing import list_runs
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.workspace import Workspace, open_workspace
from tests.support.partitions import turn_to
from tests.support.postgres import Postgres, execute

TRACES, TURNS = 500, 30


def traces() -> list[Run]:
    with TemporaryDirectory() as folder:
        with otlp.pentad(db := Path(folder) / "pentad.db") as timed:
            timed(new_load(TRACES))
        workspace = open_workspace(db=str(db))
        with closing(workspace.store) as store, store.read() as tx:
            return load_runs(tx, workspace.traces)[-TRACES:]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def new_store(postgres: Postgres, name: str) -> Workspace:
    execute(postgres.url, f"CREATE DATABASE {name}")
    return open_workspace(db=f"{postgres.url.rpartition('/')[0]}/{name}")


def storing(workspace: Workspace, runs: list[Run], turn: int) -> float:
    renamed = (replace(run, run_id=f"{run.run_id}{turn}", started_at=None) for run in runs)
    prepared = [prepare(run, workspace.settings) for run in renamed]
    began = time.perf_counter()
    with workspace.store.write() as tx:
        record(tx, workspace, prepared)
    return time.perf_counter() - began


def ingest(postgres: Postgres, runs: list[Run]) -> Iterator[Measurement]:
    with patch.object(migrate, "partition_spans"), patch.object(migrate, "create_search_index"):
        stores = [new_store(postgres, "plain")]
    stores += [new_store(postgres, "small"), new_store(postgres, "many")]
    for days in range(100, 0, -1):
        turn_to(stores[-1].store, days)
    times: list[list[float]] = [[] for _ in stores]
    for turn in range(TURNS):
        for place in random.Random(turn).sample(range(len(stores)), len(stores)):
            times[place].append(storing(stores[place], runs, turn))
    plain = statistics.median(times[0])
    small, many = (statistics.median(map(truediv, each, times[0])) for each in times[1:])
    yield Measurement("Storing with neither", TRACES * SPANS_PER_TRACE / plain, "spans/s")
    yield Measurement("Its time with both", small, "times", at_most=1.05)
    yield Measurement("Its time with 100 partitions", many, "times", at_most=1.05)


def searches(workspace: Workspace, texts: dict[str, str]) -> dict[str, tuple[float, list]]:
    def page(text: str) -> list:
        with workspace.store.read() as tx:
            found = list_runs(tx, workspace.traces.where(containing(text)), Paging())
        return [run.run_id for run in found.items]

    return {
        name: (statistics.median(seconds(lambda t=text: page(t)) for _ in range(5)), page(text))
        for name, text in texts.items()
    }


def search(workspace: Workspace, common: str) -> Iterator[Measurement]:
    url = workspace.store.location
    ((count, one),) = execute(url, "SELECT count(*), max(run_id) FROM runs")
    texts = {"one trace's id": one, "a Korean word that none has": "환불", "a common word": common}
    with patch.object(listing, "narrowed", return_value=sa.true()):
        before = searches(workspace, texts)
    yield Measurement("Indexing", count / seconds(Upkeep(workspace).index), "traces/s")
    execute(url, "VACUUM ANALYZE pentad_search, pentad_unindexed")
    ((size,),) = execute(url, "SELECT pg_total_relation_size('pentad_search')")
    yield Measurement("The index, for each trace", size / count, "bytes")
    for name, (time_, found) in searches(workspace, texts).items():
        assert found == before[name][1]
        what = f"A search of {count:,} traces for {name}"
        yield Measurement(f"{what}, unindexed", 1000 * before[name][0], "ms")
        yield Measurement(f"{what}, indexed", 1000 * time_, "ms", at_most=200)


def deleting(workspace: Workspace, way: str, days: float) -> Iterator[Measurement]:
    def state() -> tuple[int, int, int]:
        sizes = "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('spans')"
        query = f"SELECT count(*), ({sizes}), pg_current_wal_lsn() - '0/0' FROM spans"
        return execute(workspace.store.location, "CHECKPOINT", query)[0]

    spans, size, log = state()
    asked = deletion.Deletion(before=now() - timedelta(days))
    taken = seconds(lambda: deletion.delete(workspace, asked))
    left, smaller, longer = state()
    yield Measurement(f"Deleting a day of {spans - left:,} spans {way}", taken, "s")
    yield Measurement(f"Log written {way}", float(longer - log) / 2**20, "MiB")
    yield Measurement(f"Disk given back {way}", float(size - smaller) / 2**20, "MiB")


def measure(scale: float) -> Iterator[Measurement]:
    runs = traces()
    with closing(Postgres()) as postgres:
        yield from ingest(postgres, runs)
        workspace = new_store(postgres, "large")
        storing(workspace, runs, 0)
        a_day = max(round(500_000 * scale / TRACES / SPANS_PER_TRACE), 1)
        for days, times in ((3, a_day), (2, a_day), (1, 1)):
            turn_to(workspace.store, days)
            arrived = f"now() - interval '{days} days'"
            copy_first(workspace.store.location, TRACES, times, recorded_at=arrived)
        execute(workspace.store.location, "VACUUM")
        yield from search(workspace, max(str(runs[0].output).split(), key=len))
        yield from deleting(workspace, "with its partition", 2.5)
        with patch.object(partitions, "_closed", return_value=[]):
            yield from deleting(workspace, "row by row", 1.5)


if __name__ == "__main__":
    main(measure)
