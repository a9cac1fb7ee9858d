"""Trace ingest over OTLP, beside MLflow 3.18.2 and beside the least that any store must do.

The load is that of ../shared/checks/otlp_load.py: five spans to a trace, 500 to a request, from
four senders. Each server has a new SQLite file, and first takes a load that is not timed. pentad
masks secrets and syncs every commit. MLflow gets one request at a time, which is how it is fastest.
Both stores' spans are counted afterwards. Sender and servers share the two cores.

"Acknowledged" is the best of three bursts of 30,000 spans, which fit in the backlog. "Settled" runs
until the last span is in its run. Small senders are 50 connections with one trace a request;
MLflow gets whichever suits it better, those 50 or one. Memory adds up each process's peak.

The floor has no HTTP: it decodes each request, writes each span as one row with its attributes
as JSON, and commits with full sync. A growing trace is sent one span a request, after its root, at
about 500 and 2,000 spans.
"""

import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx2
import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.harness import Measurement, main, peer_python
from benchmarks.senders import SPANS_PER_TRACE, for_seconds, new_load, send

TRACES = 6000
HELD_SECONDS = 300
SMALL_SENDERS = 50
ROUNDS = 3
KEY = "pentad_" + "b" * 43
MLFLOW_ENVIRONMENT = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


@contextmanager
def served(command: list, health: str, folder: Path, environment: dict[str, str]):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with (folder / f"{port}.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            cwd=folder,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
        )
    try:
        while not _answers(url + health):
            assert process.poll() is None, (folder / f"{port}.log").read_text()
            time.sleep(0.1)
        yield url, process.pid
    finally:
        process.terminate()
        process.wait()


def _answers(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False


class Rates(NamedTuple):
    acknowledged: float
    settled: float
    memory_mib: float


@contextmanager
def pentad(db: Path):
    """Yields a function that sends a load, and waits until it is settled."""

    def timed(batches: Iterable, senders: int = 4) -> Rates:
        before = _scalar(db, "SELECT coalesce(max(pk), 0) FROM runs")
        sent, seconds = send(url, batches, {"Authorization": f"Bearer {KEY}"}, senders)
        began = time.perf_counter() - seconds
        while _scalar(db, "SELECT count(*) FROM arrivals"):
            time.sleep(0.02)
        rates = Rates(sent / seconds, sent / (time.perf_counter() - began), _peak_mib(pid))
        assert _scalar(db, f"SELECT count(*) FROM spans WHERE run_pk > {before}") == sent
        return rates

    command = [sys.executable, "-m", "pentad", "serve", "--db", db]
    with served(command, "/healthz", db.parent, {"PENTAD_API_KEY": KEY}) as (url, pid):
        timed(new_load(300))
        yield timed


def _peak_mib(pid: int | str) -> float:
    own = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(_peak_mib(child) for each in lists for child in each.read_text().split())


def mlflow_rates(folder: Path, traces: int) -> tuple[float, float]:
    """With large requests, and with small ones."""
    python = peer_python("mlflow", "mlflow==3.18.2")
    command = [python.with_name("mlflow"), "server", "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///mlflow.db"]
    counts = []

    def rate(load: list, senders: int) -> float:
        sent, seconds = send(url, load, {"x-mlflow-experiment-id": "0"}, senders)
        counts.append(sent)
        return sent / seconds

    with served(command, "/health", folder, MLFLOW_ENVIRONMENT) as (url, _):
        rate(new_load(300), 1)
        large = max(rate(new_load(traces), 1) for _ in range(ROUNDS))
        small = max(rate(new_load(traces, SPANS_PER_TRACE), n) for n in (1, SMALL_SENDERS))
    assert _scalar(folder / "mlflow.db", "SELECT count(*) FROM spans") == sum(counts)
    return large, small


def _scalar(db: Path, query: str):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchone()[0]


def floor_rate(db: Path, batches: list) -> float:
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE IF NOT EXISTS spans"
            " (trace, span, parent, name, start, end, attributes, PRIMARY KEY (trace, span))"
        )
        began = time.perf_counter()
        for batch in batches:
            with connection:
                connection.executemany("INSERT INTO spans VALUES (?,?,?,?,?,?,?)", _rows(batch))
        return sum(batch.spans for batch in batches) / (time.perf_counter() - began)


def _rows(batch) -> Iterator[tuple]:
    for resource in ExportTraceServiceRequest.FromString(batch.body).resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            values = {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}
            ids = span.trace_id, span.span_id, span.parent_span_id
            times = span.start_time_unix_nano, span.end_time_unix_nano
            yield *ids, span.name, *times, orjson.dumps(values)


def _best(rounds: list[tuple[float, ...]]) -> list[float]:
    return [max(rates) for rates in zip(*rounds, strict=True)]


def _growing(timed, spans: int) -> float:
    *children, root = new_load(1, 1, spans)
    return timed([root, *children], 1).settled


def measure(scale: float) -> Iterator[Measurement]:
    traces = max(int(TRACES * scale), 100)
    with TemporaryDirectory() as name:
        folder = Path(name)
        theirs, theirs_small = mlflow_rates(folder, max(traces // 10, 100))
        yield Measurement("MLflow", theirs, "spans/s")
        yield Measurement("MLflow, small senders", theirs_small, "spans/s")

        db, floor = folder / "pentad.db", folder / "floor.db"
        with pentad(db) as timed:
            loads = (new_load(traces) for _ in range(ROUNDS))
            burst, least = _best([(timed(x).acknowledged, floor_rate(floor, x)) for x in loads])
            yield Measurement("Acknowledged", burst, "spans/s")
            yield Measurement("Acknowledged, against MLflow", burst / theirs, "times", at_least=20)
            load = new_load(traces // 2, SPANS_PER_TRACE)
            small = timed(for_seconds(HELD_SECONDS * scale / 10, load), SMALL_SENDERS)
            short, long = (_growing(timed, int(n * scale) + 50) for n in (500, 2000))

        db = folder / "held.db"
        with pentad(db) as timed:
            held = timed(for_seconds(HELD_SECONDS * scale, new_load(traces)))
        lasting = f"Settled, held for {HELD_SECONDS * scale:g} s"
        yield Measurement(lasting, held.settled, "spans/s")
        yield Measurement(f"{lasting}, against MLflow", held.settled / theirs, "times", at_least=14)
        yield Measurement("Small senders, settled", small.settled, "spans/s")
        against = small.settled / theirs_small
        yield Measurement("Small senders, settled, against MLflow", against, "times", at_least=14)
        memory = max(held.memory_mib, small.memory_mib)
        yield Measurement("Memory of all the server's processes", memory, "MiB", at_most=400)
        yield Measurement("Decode and insert only", least, "spans/s")
        yield Measurement("Share of that floor, acknowledged", burst / least)
        yield Measurement("Share of that floor, settled", held.settled / least)
        on_disk = db.stat().st_size / _scalar(db, "SELECT count(*) FROM spans")
        yield Measurement("Disk per span", on_disk, "bytes")
        db.unlink()
        growth = "Time per span in a trace four times as long"
        yield Measurement(growth, short / long, "times", at_most=1.5)


if __name__ == "__main__":
    main(measure)
