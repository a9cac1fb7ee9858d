"""Memory and speed of the scoring engine as a batch grows.

Stored runs of about 1,500 characters are scored with Exact Match, which costs next to nothing, so
that what is measured is reading runs, fingerprints and saving scores. A fresh process scores the
first tenth, and another all 100,000 under a second collection.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.harness import Measurement, main
from pentad.model.run import Run
from pentad.store.engine.statements import chunks
from pentad.store.engine.store import Store
from pentad.store.runs.batches import touch_batch
from pentad.store.runs.records import Prepared, save_runs

RUNS = 100_000

SCORE = """
import asyncio, json, re, sys, time
from pentad import Collection, MetricSetting
from pentad.scoring.apply import score_stored
from pentad.workspace import open_workspace
from pentad.model.selection import Selection
db, batch = sys.argv[1:]
collection = Collection(name=batch or "all", metrics=(MetricSetting(metric="Exact Match"),))
scoring = score_stored(open_workspace(db=db), Selection(batch=batch or None), collection)
started = time.process_time()
scored = asyncio.run(scoring).scored
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([scored, time.process_time() - started, peak / 1024]))
"""


def fill(db: str, count: int) -> None:
    store = Store(db)
    for numbers in chunks(range(count), 2000):
        runs = [
            Run(
                batch_id="tenth" if n < count // 10 else "rest",
                task_id=str(n),
                attempt=1,
                output=f"Answer number {n}. " * 75,
                expected="Another answer.",
                success=False,
            )
            for n in numbers
        ]
        with store.write() as tx:
            for batch in ("tenth", "rest"):
                touch_batch(tx, 1, batch)
            save_runs(tx, 1, [Prepared(run, None) for run in runs])
    store.close()


def measure(scale: float) -> Iterator[Measurement]:
    count, peaks = max(10, round(RUNS * scale)), []
    with tempfile.TemporaryDirectory() as folder:
        db = f"{folder}/pentad.db"
        fill(db, count)
        for batch, expected in (("tenth", count // 10), ("", count)):
            command = [sys.executable, "-c", SCORE, db, batch]
            done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            scored, seconds, peak = json.loads(done.stdout)
            assert scored == expected
            peaks.append(peak)
            yield Measurement(f"Scoring {scored:,} stored runs: peak memory", peak, "MiB")
    yield Measurement("Peak memory for ten times the runs", peaks[1] / peaks[0], "×", at_most=1.5)
    yield Measurement("Scores a second of CPU", scored / seconds)


if __name__ == "__main__":
    main(measure)
