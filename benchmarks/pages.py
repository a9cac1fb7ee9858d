"""How long the web pages take to arrive, from a real server over loopback.

The store is SQLite. It holds one batch of 100,000 generated runs of ten events each, and one
run of 5,000 events. Each time is the median of five requests, after one to warm up. The batch is
seconds old, and has no rollup until it is ten, so its boards may be read from the rows.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Measurement, main
from benchmarks.main_job import generated_run, timed, write_runs
from benchmarks.served import Server

LIST, BOARD = 200, 1000
PAGES = [
    ("The list of batches", "/batches", LIST),
    ("The list of runs", "/runs", LIST),
    ("A batch's failed runs", "/runs?batch=big&result=failed", LIST),
    ("A search that finds runs", "/runs?q=ferry+tower", LIST),
    ("A search that finds nothing", "/runs?q=천문대", LIST),
    ("The list of threads", "/threads", LIST),
    ("The runs behind a figure", "/runs?batch=big&figure=pass_at_1", LIST),
    ("A run", "/runs/big/q7/1", LIST),
    ("A run of 5,000 events", "/runs/long/q0/1", LIST),
    ("The board", "/batches/big", BOARD),
    ("The board by hops", "/batches/big?by=hops", BOARD),
]


def fill(folder: Path, count: int) -> None:
    write_runs(folder / "big.jsonl", count)
    long: dict[str, Any] = generated_run(0)
    long["events"] *= 500
    (folder / "long.jsonl").write_text(json.dumps(long) + "\n")
    for name in ("big", "long"):
        options = ["--batch", name, "--verifier", "none", "--db", folder / "big.db"]
        timed("eval", folder / f"{name}.jsonl", *options)


def time_pages(folder: Path) -> Iterator[Measurement]:
    server = Server(folder / "server.log", "--db", str(folder / "big.db"))
    try:
        for name, path, limit in PAGES:
            times = []
            for _ in range(6):
                started = time.perf_counter()
                server.request("GET", path).raise_for_status()
                times.append(1000 * (time.perf_counter() - started))
            yield Measurement(name, statistics.median(times[1:]), "ms", at_most=limit)
    finally:
        server.kill()


def measure(scale: float) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder), max(100, round(100_000 * scale)))
        yield from time_pages(Path(folder))


if __name__ == "__main__":
    main(measure)
