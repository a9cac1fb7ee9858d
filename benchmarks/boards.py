"""Boards of 10 million spans in 30 days, and of a batch of 100,000 runs, beside 0.1.0.

Each store is 0.1.0's, which draws its board and is then upgraded. The traces have five short spans,
three to a thread; one thread in ten goes on for a day and a half, and one trace in ten has a score.
Three hours of them are copied in SQL along 33 days, in the last three of which a new prompt crashes
more often. A window starts and ends within a day and an hour, which are then read from the rows.

A time is the median of three calls in one process, with the reply as JSON, after one that makes the
rollups; 0.1.0's is of one call. Memory is that process's peak, with no such first call. A command's
time includes its start-up. PostgreSQL is on loopback with its default settings.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Measurement, main, released_source
from benchmarks.main_job import timed, write_runs
from benchmarks.traffic import START, STEADY_DAYS, WORSE_DAYS, write_released_store
from tests.support.postgres import Postgres

STEADY = (START + timedelta(hours=3.5), START + timedelta(days=STEADY_DAYS, hours=-1.5))
WORSE = tuple(end + timedelta(days=WORSE_DAYS) for end in STEADY)

_CALLS = """
import json, sys, time
from datetime import datetime
import orjson
from pentad.board.build import build_board
from pentad.model.selection import Selection

db, calls, asked = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
try:
    from pentad.workspace import open_workspace
except ImportError:
    from pentad.evaluation.workspace import open_workspace
workspace, by, where = open_workspace(db=db), asked.pop("by", None), asked.pop("where", None)
times = {end: datetime.fromisoformat(asked.pop(end)) for end in ("since", "until") if end in asked}
selection = Selection(**asked, **times)
if where:
    from pentad.production.choice import as_checked
    selection = as_checked(selection, [where])
seconds = []
for _ in range(calls):
    began = time.perf_counter()
    board = build_board(workspace.store, selection, workspace.settings, by=by).to_json()
    orjson.dumps(board)  # as both versions' commands do
    seconds.append(time.perf_counter() - began)
# Not ru_maxrss, which starts at the parent's.
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
print(json.dumps({"seconds": sorted(seconds)[calls // 2], "peak": peak, "board": board}))
"""


def drawn(db: str, calls: int = 3, *, window=None, is_released: bool = False, **asked) -> dict:
    if window:
        asked |= {
            "production": True,
            "since": window[0].isoformat(),
            "until": window[1].isoformat(),
        }
    source = {"PYTHONPATH": str(released_source())} if is_released else {}
    command = [sys.executable, "-P", "-c", _CALLS, db, str(calls), json.dumps(asked)]
    return json.loads(subprocess.check_output(command, env=os.environ | source))


def of_traces(name: str, db: str) -> Iterator[Measurement]:
    """`db` is as 0.1.0 left it."""
    old = {by: drawn(db, 1, window=STEADY, by=by, is_released=True) for by in (None, "day")}
    yield Measurement(f"{name}: 0.1.0's board", old[None]["seconds"], "s")
    yield Measurement(f"{name}: its memory", old[None]["peak"], "MiB")
    yield Measurement(f"{name}: the upgrade", timed("batches", "--db", db)[0], "s")
    began = time.perf_counter()
    drawn(db, 1, production=True)
    yield Measurement(
        f"{name}: the first board, which makes all rollups", time.perf_counter() - began, "s"
    )
    for by, what in ((None, "board"), ("day", "30-day trend")):
        new = drawn(db, window=STEADY, by=by)
        for figure in ("avg_tokens", "error_rate"):
            ours, theirs = (each["board"]["figures"][figure]["value"] for each in (new, old[by]))
            assert (
                abs(ours / theirs - 1) < 1e-9
                and new["board"]["n_runs"] == old[by]["board"]["n_runs"]
            )
        yield Measurement(f"{name}: {what}", new["seconds"], "s", at_most=1)
        against = old[by]["seconds"] / new["seconds"]
        yield Measurement(f"{name}: its speed against 0.1.0's", against, "times", at_least=10)
        yield Measurement(f"{name}: its memory", new["peak"], "MiB", at_most=300)
    window = ("--since", STEADY[0].isoformat(), "--until", STEADY[1].isoformat())
    seconds = min(timed("board", "--production", *window, "--db", db)[0] for _ in range(3))
    yield Measurement(f"{name}: `pentad board --production`", seconds, "s")
    for where, what in (
        ("metadata.tier = free", "a metadata value that half have"),
        ("metadata.customer = c7", "one of 2,000 values"),
    ):
        found = drawn(db, window=STEADY, by="day", where=where)
        assert found["board"]["n_runs"]
        yield Measurement(f"{name}: trend filtered on {what}", found["seconds"], "s", at_most=3)
    found = drawn(db, window=WORSE, by="day")
    (fall,) = (f for f in found["board"]["findings"] if f.get("figure") == "error_rate")
    assert fall["explained_by"][0]["value"] == "v8", fall["message"]
    yield Measurement(
        f"{name}: trend with `regression` explained", found["seconds"], "s", at_most=3
    )
    found = drawn(db, 1, window=STEADY, by="metadata.tier")
    yield Measurement(f"{name}: board by a metadata key", found["seconds"], "s")


def of_batch(folder: Path, count: int) -> Iterator[Measurement]:
    write_runs(runs := folder / "runs.jsonl", count)
    db = str(folder / "batch.db")
    timed("eval", runs, "--batch", "b", "--db", db, "--verifier", "none", source=released_source())
    old = drawn(db, batch="b", is_released=True)["seconds"]
    yield Measurement(
        "A batch's first board, which keeps its rollup", drawn(db, 1, batch="b")["seconds"], "s"
    )
    new = drawn(db, batch="b")["seconds"]
    yield Measurement(f"Board of a batch of {count:,} runs", new, "s")
    yield Measurement(
        "Its speed against 0.1.0's, both the median", old / new, "times", at_least=2.5
    )


def measure(scale: float) -> Iterator[Measurement]:
    spans = int(10_000_000 * scale)
    with TemporaryDirectory() as folder:
        yield from of_batch(Path(folder), int(100_000 * scale))
        write_released_store(db := f"{folder}/traces.db", spans)
        yield from of_traces("SQLite", db)
    with closing(Postgres()) as postgres:
        write_released_store(postgres.url, spans)
        yield from of_traces("PostgreSQL", postgres.url)


if __name__ == "__main__":
    main(measure)
