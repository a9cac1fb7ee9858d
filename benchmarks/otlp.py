"""Trace ingest over OTLP, beside MLflow 3.18.2 and beside the least that any store must do.

The load is ../shared/checks/otlp_load.py with its defaults: 10,000 spans, five to a trace and 500
to a request. Each server is one process on a new SQLite file, and first takes one request that is
not timed. pentad masks secrets and syncs every commit; its spans are counted in the file
afterwards. MLflow gets one request at a time, which is how it is fastest, and a fifth of the load.

The floor has no HTTP: it decodes each request, writes each span as one row with its attributes
as JSON, and commits with full sync. Small senders are 32 connections with one trace a request.
A growing trace is sent one span a request, at about 500 and 2,000 spans.

For the million, the stored runs are copied in SQL under new random ids. Each rate is the best of
three rounds, which pentad and the floor take in turns.
"""

import importlib.util
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.harness import SHARED, Measurement, main, peer_python
from pentad.board.build import build_board
from pentad.ingest.merge import MOST_SPANS
from pentad.model.selection import Selection
from pentad.store.schema.runs import RUNS_PER_BLOCK
from pentad.workspace import open_workspace

TRACES, SPANS_PER_TRACE, SPANS_PER_REQUEST = 2000, 5, 500
SMALL_SENDERS = 32
ROUNDS = 3
KEY = "pentad_" + "b" * 43
MLFLOW_ENVIRONMENT = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_seeds = count(1)


@cache
def load_tool():
    sys.modules.setdefault("httpx", httpx2)  # its successor, which pentad has
    spec = importlib.util.spec_from_file_location("otlp_load", SHARED / "checks" / "otlp_load.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def new_load(traces: int, spans_per_request: int = SPANS_PER_REQUEST) -> list:
    return list(load_tool().make_batches(traces, SPANS_PER_TRACE, spans_per_request, next(_seeds)))


def one_trace_span_by_span(spans: int) -> list:
    return list(load_tool().make_batches(1, spans, 1, next(_seeds)))


def rate(url: str, batches: list, headers: dict[str, str], concurrency: int) -> float:
    report = load_tool().run(f"{url}/v1/traces", batches, headers, concurrency)
    assert report["acknowledged"] == report["sent"], report
    return report["acknowledged_per_second"]


@contextmanager
def served(command: list, health: str, folder: Path, environment: dict[str, str]) -> Iterator[str]:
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
        yield url
    finally:
        process.terminate()
        process.wait()


def _answers(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False


@contextmanager
def pentad(db: Path):
    """Yields a function that sends a load, and returns spans a second."""

    def send(batches: list, concurrency: int = 4) -> float:
        before = _scalar(db, "SELECT coalesce(max(pk), 0) FROM runs")
        speed = rate(url, batches, {"Authorization": f"Bearer {KEY}"}, concurrency)
        stored = _scalar(db, f"SELECT count(*) FROM spans WHERE run_pk > {before}")
        assert stored == sum(batch.spans for batch in batches)
        return speed

    command = [sys.executable, "-m", "pentad", "serve", "--db", db]
    with served(command, "/healthz", db.parent, {"PENTAD_API_KEY": KEY}) as url:
        send(new_load(100))
        yield send


def mlflow_rate(folder: Path, traces: int) -> float:
    python = peer_python("mlflow", "mlflow==3.18.2")
    command = [python.with_name("mlflow"), "server", "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///mlflow.db"]
    headers = {"x-mlflow-experiment-id": "0"}
    with served(command, "/health", folder, MLFLOW_ENVIRONMENT) as url:
        rate(url, new_load(100), headers, 1)
        speed = max(rate(url, new_load(traces), headers, 1) for _ in range(ROUNDS))
    stored = _scalar(folder / "mlflow.db", "SELECT count(*) FROM spans")
    assert stored == (100 + ROUNDS * traces) * SPANS_PER_TRACE
    return speed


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


def fill(db: Path, spans: int) -> None:
    """Copy the stored runs, with their spans and facts, until there are this many spans."""
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000; BEGIN")
        runs, each = connection.execute("SELECT max(run_pk), count(*) FROM spans").fetchone()
        for shift in range(runs, runs * -(-spans // each), runs):
            changed = {
                "pk": f"pk + {shift}",
                "run_pk": f"run_pk + {shift}",
                "run_block": f"(run_pk + {shift}) / {RUNS_PER_BLOCK}",
                "run_id": "lower(hex(randomblob(16)))",
                "span_id": "lower(hex(randomblob(8)))",
                "thread_id": f"thread_id || '-{shift}'",
            }
            for table in ("runs", "spans", "run_facts", "run_tools", "run_agents"):
                names = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
                columns = ", ".join(changed.get(name, f'"{name}"') for name in names)
                chosen = f"{'pk' if table == 'runs' else 'run_pk'} <= {runs}"
                connection.execute(
                    f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE {chosen}"
                )
        connection.executescript("PRAGMA journal_mode = WAL")  # commits first
    os.sync()


def board_seconds(db: Path) -> float:
    workspace = open_workspace(db=str(db))
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        build_board(workspace.store, Selection(production=True), workspace.settings).to_json()
        times.append(time.perf_counter() - began)
    workspace.store.close()
    return sorted(times)[ROUNDS // 2]


def _best(rounds: list[tuple[float, ...]]) -> list[float]:
    return [max(rates) for rates in zip(*rounds, strict=True)]


def measure(scale: float) -> Iterator[Measurement]:
    traces = max(int(TRACES * scale), 100)
    with TemporaryDirectory() as name:
        folder = Path(name)
        db, floor = folder / "pentad.db", folder / "floor.db"
        with pentad(db) as send:
            loads = (new_load(traces) for _ in range(ROUNDS))
            ours, least = _best([(send(load), floor_rate(floor, load)) for load in loads])
            on_disk = db.stat().st_size / _scalar(db, "SELECT count(*) FROM spans")
            loads = (new_load(traces // 2, SPANS_PER_TRACE) for _ in range(ROUNDS))
            small, alone = _best([(send(x, SMALL_SENDERS), floor_rate(floor, x)) for x in loads])
            one_sender = send(new_load(traces // 4, SPANS_PER_TRACE), 1)
            longest = min(int(2000 * scale) + 100, MOST_SPANS)
            growing = [send(one_trace_span_by_span(n), 1) for n in (longest // 4, longest)]
        yield Measurement("OTLP ingest", ours, "spans/s")
        yield Measurement("Decode and insert only", least, "spans/s")
        yield Measurement("Share of that floor", ours / least, at_least=0.5)
        yield Measurement("Disk per span", on_disk / 1000, "KB")
        yield Measurement(f"{SMALL_SENDERS} senders, one trace a request", small, "spans/s")
        yield Measurement("One such sender", one_sender, "spans/s")
        yield Measurement("The floor at one trace a commit", alone, "spans/s")
        slowdown = growing[0] / growing[1]
        yield Measurement(
            "Time per span in a trace four times as long", slowdown, "times", at_most=1.5
        )

        theirs = mlflow_rate(folder, max(traces // 5, 100))
        yield Measurement("MLflow", theirs, "spans/s")
        yield Measurement("Ingest against MLflow", ours / theirs, "times", at_least=10)

        db = folder / "full.db"
        with pentad(db) as send:
            send(new_load(traces))
        fill(db, int(1_000_000 * scale))
        stored = f"{_scalar(db, 'SELECT count(*) FROM spans'):,} spans"
        with pentad(db) as send_full, pentad(folder / "new.db") as send_new:
            loads = (new_load(traces) for _ in range(ROUNDS))
            full, new = _best([(send_full(load), send_new(load)) for load in loads])
        yield Measurement(f"Share of the ingest rate left at {stored}", full / new, at_least=0.8)
        yield Measurement(f"The production board at {stored}", board_seconds(db), "s", at_most=1)


if __name__ == "__main__":
    main(measure)
