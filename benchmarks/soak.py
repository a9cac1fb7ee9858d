"""Ten minutes of one `pentad serve` on SQLite, under four steady loads at once.

Each second it takes 20 traces of five spans over OTLP, of which a rule has a loopback judge score
a quarter; scores two cases sent to /v2/evaluate; answers four API lists; and shows a signed-in
visitor a page. Memory, files and threads are read every second. Early is the median of the third
tenth of the time, once the code is loaded and the caches have begun to fill, and late that of the
last. In the end the server is killed, and what it acknowledged is looked for in the file.

One of the pages is the board of all the traces so far, which are too few for rollups, so the memory
that it needs grows with them. So do SQLite's caches, up to 16 MiB for each connection.
"""

import os
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import httpx2

from benchmarks.harness import Measurement, main
from benchmarks.served import Server
from benchmarks.server import ANSWER, LISTS
from pentad.production.sampling import drawn
from tests.support.browser import Visitor
from tests.support.fake_judge import FakeJudge
from tests.support.otlp import encoded, llm, post, span, trace_id
from tests.support.server import Api, until

SECONDS = 600
TRACES_PER_REQUEST, CASES_PER_REQUEST, SAMPLE_RATE = 10, 10, 0.25
JUDGED, REMOTE = ["Task Completion"], ["Task Completion", "Exact Match"]
PAGES = ("/production", "/runs", "/runs/{trace}", "/threads", "/runs?q=order+7", "/batches")


class Reading(NamedTuple):
    mib: float
    files: int
    threads: int
    cpu_seconds: float


def reading(pid: int) -> Reading:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return Reading(
        mib=int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20,
        files=len(list(Path(f"/proc/{pid}/fd").iterdir())),
        threads=int(fields[17]),
        cpu_seconds=(int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
    )


def spans_of(trace: int) -> list:
    started = time.time_ns()
    said = {"input.value": f"Where is order {trace}?", "output.value": f"{trace}: {ANSWER}"}
    root = said | {"session.id": f"thread{trace // 4}", "user.id": f"user{trace}"}
    tool = said | {"openinference.span.kind": "TOOL", "tool.name": "track"}
    times = {"start_time_unix_nano": started, "end_time_unix_nano": started + 10**8}
    return [
        span(trace * 8 + n, trace * 8 if n else None, attributes, trace=trace, **times)
        for n, attributes in enumerate([root, llm(**said), tool, tool, llm(**said)])
    ]


class Load:
    """Each method makes one request, the n-th of its kind, and notes what was acknowledged."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.statuses: list[int] = []
        self.spans: set[str] = set()
        self.traces: list[str] = []
        self.cases = 0
        browser = httpx2.Client(base_url=server.url, timeout=60, trust_env=False)
        self.visitor = Visitor(Api(browser, server.key))
        self.ingest(0)  # so that there is a run to show

    def _succeeded(self, reply: httpx2.Response) -> bool:
        self.statuses.append(reply.status_code)
        return reply.status_code == 200

    def ingest(self, n: int) -> None:
        traces = range(1 + n * TRACES_PER_REQUEST, 1 + (n + 1) * TRACES_PER_REQUEST)
        spans = [each for trace in traces for each in spans_of(trace)]
        if self._succeeded(post(self.server, encoded(spans))):
            self.spans.update(each.span_id.hex() for each in spans)
            self.traces += map(trace_id, traces)

    def evaluate(self, n: int) -> None:
        case = {"actualOutput": ANSWER, "expectedOutput": "Monday"}
        cases = [case | {"input": f"Order {n}.{i}?"} for i in range(CASES_PER_REQUEST)]
        body = {"metricCollection": "remote", "testCases": cases}
        if self._succeeded(self.server.request("POST", "/v2/evaluate", body)):
            self.cases += len(cases)

    def read_list(self, n: int) -> None:
        self._succeeded(self.server.request("GET", LISTS[n % len(LISTS)]))

    def visit(self, n: int) -> None:
        path = PAGES[n % len(PAGES)].format(trace=self.traces[-1])
        self._succeeded(self.visitor.request("GET", path))


def paced(step: Callable[[int], object], a_second: float, seconds: float) -> list:
    began, results = time.monotonic(), []
    while (elapsed := time.monotonic() - began) < seconds:
        time.sleep(max(0, len(results) / a_second - elapsed))
        results.append(step(len(results) + 1))
    return results


def soak(server: Server, seconds: float) -> tuple[Load, list[Reading]]:
    server.post("/v2/metric-collections", {"name": "remote", "metrics": REMOTE})
    online = {"name": "online", "metrics": JUDGED, "sampleRate": SAMPLE_RATE}
    rule = {"name": "online", "dataModel": "TRACE", "metricCollectionId": "online"}
    server.post("/v2/metric-collections", online)
    server.post("/v2/evaluation-rules", rule)
    load = Load(server)
    rates = {load.ingest: 2, load.evaluate: 0.2, load.read_list: 4, load.visit: 1}
    with ThreadPoolExecutor(len(rates)) as pool:
        running = [pool.submit(paced, step, rate, seconds) for step, rate in rates.items()]
        readings = paced(lambda _: reading(server.process.pid), 1, seconds)
        for each in running:
            each.result()
    return load, readings


def use_over_time(readings: list[Reading]) -> Iterator[Measurement]:
    def during(tenth: int) -> Reading:
        part = readings[len(readings) * (tenth - 1) // 10 : len(readings) * tenth // 10]
        return Reading(*map(statistics.median, zip(*part, strict=True)))

    early, late = during(3), during(10)
    busy = (readings[-1].cpu_seconds - readings[0].cpu_seconds) / (len(readings) - 1)
    yield Measurement("The server's processor time", busy, "cores")
    for when, tenth in (("early", 3), ("in the sixth tenth", 6), ("late", 10)):
        yield Measurement(f"Memory, {when}", during(tenth).mib, "MiB")
    yield Measurement("Memory, late to early", late.mib / early.mib, "×", at_most=1.1)
    yield Measurement("Open files, early", early.files)
    yield Measurement("Open files, late", late.files)
    yield Measurement("Threads, early", early.threads)
    yield Measurement("Threads, late", late.threads)


def losses(db: Path, load: Load) -> Iterator[Measurement]:
    with closing(sqlite3.connect(db)) as connection:
        spans = Counter(row[0] for row in connection.execute("SELECT span_id FROM spans"))
        scored = "SELECT collection, run_id, metric FROM scores WHERE status = 'scored'"
        scores = Counter(connection.execute(scored))
    sampled = (trace for trace in load.traces if drawn(trace, SAMPLE_RATE))
    online = {("online", trace, metric) for trace in sampled for metric in JUDGED}
    remote = load.cases * len(REMOTE)
    missing = len(online - scores.keys()) + remote - sum(key[0] == "remote" for key in scores)
    yield Measurement("Spans acknowledged", len(load.spans))
    wrong = sum(spans[span_id] != 1 for span_id in load.spans)
    yield Measurement("Spans lost or doubled", wrong, at_most=0)
    yield Measurement("Scores due", len(online) + remote)
    yield Measurement("Scores missing", missing, at_most=0)
    yield Measurement("Scores doubled", scores.total() - len(scores), at_most=0)


def measure(scale: float) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name, FakeJudge(0.2, keep_calls=False) as judge:
        db, environment = Path(name) / "soak.db", judge.environment | {"PENTAD_VERIFIER": "none"}
        server = Server(Path(name) / "log", "--db", str(db), environment=environment)
        try:
            load, readings = soak(server, max(10, SECONDS * scale))
            until(lambda: _worked_off(server), seconds=300)
        finally:
            server.kill()
        yield from use_over_time(readings)
        yield Measurement("Requests", len(load.statuses))
        yield Measurement("Replies other than 200", sum(s != 200 for s in load.statuses), at_most=0)
        complaints = [
            line for line in server.log.splitlines() if {"WARNING", "ERROR"} & set(line.split())
        ]
        yield Measurement("Warnings and errors in the log", len(complaints), at_most=0)
        yield from losses(db, load)


def _worked_off(server: Server) -> bool:
    return not any(server.get("/v2/jobs", status=s)["jobs"] for s in ("queued", "running"))


if __name__ == "__main__":
    main(measure)
