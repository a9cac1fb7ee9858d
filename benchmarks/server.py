"""The server: how soon it is healthy, its idle memory, and its list routes.

Start-up is from launching `pentad serve` to the first 200 from /healthz, the median of five; memory
is the resident set a second later. The lists are read over loopback, one request at a time, from
SQLite with 100,000 runs: 60,000 traces of three spans in threads of four, and 80 test runs of 500
cases with two scores each. They are read again while the server scores 10,000 more cases with
metrics that need no judge, and with no verifier, which keeps a processor busy. Each figure is a
95th percentile.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.harness import Measurement, main
from benchmarks.served import Server
from pentad.ingest.record import prepare, record
from pentad.ingest.test_runs import ReadyCase, add_cases, open_test_run
from pentad.model.run import Run, Span
from pentad.model.score import Score
from pentad.store.engine.statements import chunks
from pentad.store.scoring.test_runs import keep_summary
from pentad.workspace import Workspace, open_workspace

LISTS = (
    "/v2/traces",
    "/v2/traces?environment=staging&pageSize=100",
    "/v2/spans",
    "/v2/threads",
    "/v2/test-runs",
    "/v2/metrics-data",
    "/v2/metric-collections",
)
METRICS = ("Exact Match", "Tool Correctness")
ANSWER = "The order left the warehouse on Monday and should arrive within three days. " * 3


def traces(count: int) -> Iterator[Run]:
    first = datetime.now(UTC) - timedelta(seconds=count)
    for n in range(count):
        times = {"started_at": first + timedelta(seconds=n), "latency_ms": 900.0}
        step = {"parent_id": f"{n}a", **times}
        yield Run(
            run_id=f"trace{n}",
            input=f"Where is order {n}?",
            output=ANSWER,
            environment="staging" if n % 100 == 0 else "production",
            thread_id=f"thread{n // 4}",
            spans=[
                Span(kind="agent", seq=0, span_id=f"{n}a", name="support", **times),
                Span(kind="tool", seq=1, span_id=f"{n}b", tool_name="track", **step),
                Span(kind="llm", seq=2, span_id=f"{n}c", content=ANSWER, **step),
            ],
            **times,
        )


def fill(workspace: Workspace, scale: float) -> None:
    for some in chunks(traces(int(60_000 * scale)), 1000):
        with workspace.store.write() as tx:
            record(tx, workspace, [prepare(run, workspace.settings) for run in some])
    for _ in range(max(1, int(80 * scale))):
        cases = [
            ReadyCase(
                prepare(Run(input=f"Where is order {n}?", output=ANSWER), workspace.settings),
                [
                    Score(metric=name, status="scored", value=n / 500, passed=n > 99)
                    for name in METRICS
                ],
            )
            for n in range(500)
        ]
        with workspace.store.write() as tx:
            test_run = open_test_run(tx, workspace, None)
            add_cases(tx, workspace, test_run.id, cases)
            keep_summary(tx, workspace.project_id, test_run.id)


def start_up(folder: Path, databases: list[str]) -> tuple[float, float]:
    """The medians of the seconds until healthy and of the idle MiB."""
    seconds, memory = [], []
    # With bytecode, as after an installation. The median leaves out the start that writes it.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    for database in databases:
        began = time.perf_counter()
        server = Server(folder / "log", "--db", database, environment=cached)
        try:
            server.get("/healthz")
            seconds.append(time.perf_counter() - began)
            time.sleep(1)
            pages = Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]
            memory.append(int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20)
        finally:
            server.kill()
    return statistics.median(seconds), statistics.median(memory)


def read_lists(server: Server, milliseconds: dict[str, list[float]]) -> None:
    for path in LISTS:
        began = time.perf_counter()
        server.request("GET", path).raise_for_status()
        milliseconds[path].append((time.perf_counter() - began) * 1000)


def percentiles(milliseconds: dict[str, list[float]], when: str) -> Iterator[Measurement]:
    for path, taken in milliseconds.items():
        p95 = statistics.quantiles(taken, n=20, method="inclusive")[-1]
        yield Measurement(f"`GET {path}`, {when}", p95, "ms", at_most=50)


def lists(server: Server, scale: float) -> Iterator[Measurement]:
    def in_progress() -> bool:
        return bool(server.get("/v2/test-runs", status="IN_PROGRESS")["testRuns"])

    server.post("/v2/metric-collections", {"name": "checks", "metrics": METRICS})
    idle: dict[str, list[float]] = {path: [] for path in LISTS}
    for _ in range(100):
        read_lists(server, idle)
    yield from percentiles(idle, "idle")

    tools = [{"name": "track"}]
    case = {"actualOutput": ANSWER, "expectedOutput": "Monday", "toolsCalled": tools}
    count = max(2000, int(10_000 * min(scale, 1)))  # the most that one request may hold
    cases = [case | {"input": f"Order {n}?", "expectedTools": tools} for n in range(count)]
    busy: dict[str, list[float]] = {path: [] for path in LISTS}

    def cases_a_second(meanwhile: Callable[[], object]) -> float:
        server.post("/v2/evaluate", {"metricCollection": "checks", "testCases": cases})
        began = time.perf_counter()
        while in_progress():
            meanwhile()
        return count / (time.perf_counter() - began)

    while len(busy[LISTS[0]]) < 60:
        slowed = cases_a_second(lambda: read_lists(server, busy))
    yield from percentiles(busy, "during an evaluation")
    yield Measurement("Cases scored while lists are read without a pause", slowed, "a second")
    polled = cases_a_second(lambda: time.sleep(1))
    yield Measurement("Cases scored while a client asks once a second", polled, "a second")


def measure(scale: float) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds, _ = start_up(folder, [str(folder / f"new{n}.db") for n in range(5)])
        yield Measurement("Healthy, with a new database", seconds, "s", at_most=2)
        workspace = open_workspace(db=str(folder / "full.db"))
        fill(workspace, scale)
        workspace.store.close()
        seconds, memory = start_up(folder, [workspace.settings.db] * 5)
        yield Measurement("Healthy, with the runs stored", seconds, "s", at_most=2)
        yield Measurement("Idle memory", memory, "MiB", at_most=150)
        no_model = {"PENTAD_VERIFIER": "none"}  # or grading the prose would take all the time
        server = Server(folder / "log", "--db", workspace.settings.db, environment=no_model)
        try:
            yield from lists(server, scale)
        finally:
            server.kill()


if __name__ == "__main__":
    main(measure)
