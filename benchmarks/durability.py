"""What crashes and outages cost. Two senders post OTLP traces, children first and then the root,
and repeat a request only until it is acknowledged. A rule has a loopback judge score every trace.
Both databases are tried at once: SQLite with one server, and a PostgreSQL that the benchmark starts
with one server and one worker. The quiet time is 0.2 s and a lease 2 s; all else is as by default.

Each gets 200 kills with SIGKILL, of the server, the worker or one of their descendants, drawn at
random. The benchmark starts again only a server or a worker. A fifth of the kills come first, while
the judge has calls in hand. Three fifths come during a ten-minute outage, in which the judge in
turn answers 503, hangs up, refuses the key and is out of credit. The rest come as the backlog is
worked off. Then the database goes away for 12 s: PostgreSQL is stopped without a checkpoint. SQLite
has no process to stop, so another takes its write lock, deletes every span without committing, and
is killed; and a kill of its server leaves it to recover from its log.

At the end every acknowledged span must be stored once, and every trace scored once. Work has
resumed once no job waits for the judge and a new score is stored.
For a short run, give `--kills` and `--outage` (seconds).
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir, closing, suppress

import sqlalchemy as sa

from benchmarks.harness import Measurement, main
from pentad.store.queue.waits import awaited
from pentad.store.schema.scores import scores
from tests.support.crashes import Site, descendants
from tests.support.fake_judge import Answer, FakeJudge
from tests.support.postgres import Postgres

KILLS, OUTAGE_SECONDS, DATABASE_AWAY_SECONDS = 200, 600, 12
SETTINGS = "[online]\nquiet_seconds = 0.2\n[jobs]\nlease_seconds = 2\n"
FAULTS = [
    Answer(status=503),
    Answer(hang_up=True),
    Answer("Incorrect API key", status=401),
    Answer(status=429, error={"code": "insufficient_quota"}),
]
HOLD_THE_LOCK = """\
import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], timeout=60, isolation_level=None)
db.executescript("PRAGMA cache_size = 1; BEGIN IMMEDIATE; DELETE FROM spans")
print(flush=True)
time.sleep(600)
"""


def seconds_until(done: Callable[[], object], most: float, pause: float = 0.05) -> float:
    """`most` or more if it never is."""
    began = time.monotonic()
    while not done() and time.monotonic() - began < most:
        time.sleep(pause)
    return time.monotonic() - began


class Trial:
    def __init__(self, site: Site, judge: FakeJudge, postgres: Postgres | None) -> None:
        self.site, self.judge, self.postgres = site, judge, postgres
        self.worker = site.worker() if postgres else None
        self.server = site.server()
        self.kills = Counter[str]()

    def kill_one(self, *, judge_is_up: bool) -> None:
        if self.worker:
            self.worker.ready()
        self.site.await_more_spans(1)
        if judge_is_up:
            seconds_until(lambda: self.judge.in_flight, 10)
        time.sleep(random.uniform(0, 0.5))
        roots = [each.process.pid for each in (self.server, self.worker) if each]
        victim = random.choice([pid for root in roots for pid in (root, *descendants(root))])
        if victim == self.server.process.pid:
            if not self.postgres:  # so that the server's is the last connection to the file
                self.site.workspace.store.engine.dispose()
            self.site.kill(self.server)
            self.server = self.site.server()
            self.kills["server"] += 1
        elif victim in roots:
            self.worker.kill()
            self.worker = self.site.worker()
            self.kills["worker"] += 1
        else:
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
                self.kills["descendant"] += 1

    def kill_until(self, total: int) -> None:
        while self.kills.total() < total:
            self.kill_one(judge_is_up=True)

    def judge_outage(self, seconds: float, kills: int) -> None:
        began = time.monotonic()
        self.judge.respond = lambda call: FAULTS[
            min(int(len(FAULTS) * (time.monotonic() - began) / seconds), len(FAULTS) - 1)
        ]
        for number in range(kills):
            time.sleep(max(0, began + seconds * number / kills - time.monotonic()))
            if time.monotonic() < began + seconds:  # those that do not fit come afterwards
                self.kill_one(judge_is_up=False)
        time.sleep(max(0, began + seconds - time.monotonic()))
        self.judge.respond = None

    def database_outage(self) -> None:
        seconds_until(lambda: self.judge.in_flight, 10)
        if self.postgres:
            self.postgres.crash()
            time.sleep(DATABASE_AWAY_SECONDS)
            return self.postgres.start()
        command = [sys.executable, "-c", HOLD_THE_LOCK, self.site.db]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline(), "the lock was not taken"
            time.sleep(DATABASE_AWAY_SECONDS)
            holder.kill()

    def seconds_to_resume(self) -> float:
        def state() -> tuple[int, bool]:
            with self.site.workspace.store.read() as tx:
                return tx.scalar(sa.select(sa.func.count()).select_from(scores)), bool(awaited(tx))

        before, _ = state()
        return seconds_until(lambda: (now := state())[0] > before and not now[1], 120, 0.5)


def run_trial(name: str, kills: int, outage: float) -> list[Measurement]:
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        judge = stack.enter_context(FakeJudge(latency=0.3, keep_calls=False))
        postgres = stack.enter_context(closing(Postgres())) if name == "PostgreSQL" else None
        settings = f"{SETTINGS}in_server = false\n" if postgres else SETTINGS
        site = stack.enter_context(Site(postgres.url if postgres else "pentad.db", judge, settings))
        trial = Trial(site, judge, postgres)
        site.start_load(senders=2, pause=1.0)
        trial.kill_until(kills // 5)
        trial.judge_outage(outage, 3 * kills // 5)
        after_judge = trial.seconds_to_resume()
        trial.kill_until(kills)
        site.await_more_spans(1)
        trial.database_outage()
        after_database = trial.seconds_to_resume()
        tally = site.tally(seconds=600)
    of_whom = ", ".join(f"{whom} {count}" for whom, count in sorted(trial.kills.items()))
    return [
        Measurement(f"{name}: kills ({of_whom})", trial.kills.total(), at_least=kills),
        Measurement(
            f"{name}: resumed, after {outage:g} s with no judge", after_judge, "s", None, 60
        ),
        Measurement(f"{name}: resumed, after the database's return", after_database, "s", None, 60),
        Measurement(f"{name}: acknowledged spans", tally.acknowledged_spans),
        *(
            Measurement(f"{name}: {what.replace('_', ' ')}", getattr(tally, what), at_most=0)
            for what in tally._fields[1:]
        ),
    ]


def measure(
    scale: float, kills: int | None = None, outage: float | None = None
) -> Iterator[Measurement]:
    sizes = kills or max(1, round(KILLS * scale)), outage or OUTAGE_SECONDS * scale
    with ProcessPoolExecutor(2) as pool:  # each trial needs a current folder of its own
        for trial in [pool.submit(run_trial, name, *sizes) for name in ("SQLite", "PostgreSQL")]:
            yield from trial.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--outage", type=float, help="seconds")
    chosen, sys.argv[1:] = parser.parse_known_args()
    main(lambda scale: measure(scale, chosen.kills, chosen.outage))
