"""What crashes cost. Four senders post OTLP traces, children first and then the root, and repeat
a request only until it is acknowledged. A rule has a loopback judge score every trace.

On SQLite the server is killed with SIGKILL twenty times, each at a random moment while it holds
jobs. On a PostgreSQL that the benchmark starts, with two servers and two workers, a server and a
worker are killed and replaced, and the database is stopped without a checkpoint and started again;
three times over. Then every acknowledged span must be stored once, and every trace scored once.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, closing

from benchmarks.harness import Measurement, main
from tests.support.crashes import Site, Tally
from tests.support.fake_judge import FakeJudge
from tests.support.postgres import Postgres
from tests.support.server import until

SETTINGS = "[online]\nquiet_seconds = 0.2\n[jobs]\nlease_seconds = 3\n"


def killed_servers(judge: FakeJudge, kills: int) -> Tally:
    with Site("pentad.db", judge, SETTINGS) as site:
        site.start_load(senders=4, pause=0.1)
        for _ in range(kills):
            server = site.server()
            site.await_more_spans(40)
            until(lambda: judge.in_flight)
            time.sleep(random.uniform(0, 0.7))
            site.kill(server)
        site.server()
        return site.tally(seconds=120 + 6 * kills)  # the queue grows while servers start


def killed_everything(judge: FakeJudge, rounds: int) -> Tally:
    with (
        closing(Postgres()) as postgres,
        Site(postgres.url, judge, f"{SETTINGS}in_server = false\n") as site,
    ):
        workers, servers = [site.worker(), site.worker()], [site.server(), site.server()]
        site.start_load(senders=4, pause=0.3)
        for _ in range(rounds):
            site.await_more_spans(80)
            until(lambda: judge.in_flight)
            workers.pop(0).kill()
            site.kill(servers.pop(0))
            workers.append(site.worker())
            servers.append(site.server())
            workers[-1].ready()
            until(lambda: judge.in_flight)
            postgres.crash()
            time.sleep(random.uniform(0.5, 4))
            postgres.start()
        site.await_more_spans(80)
        return site.tally(seconds=120 + 20 * rounds)


def measure(scale: float) -> Iterator[Measurement]:
    kills, rounds = max(1, round(20 * scale)), max(1, round(3 * scale))
    for name, trial, times in [
        (f"SQLite, {kills} kills", killed_servers, kills),
        (f"PostgreSQL, {rounds} rounds", killed_everything, rounds),
    ]:
        judge = FakeJudge(latency=0.3, keep_calls=False)
        with tempfile.TemporaryDirectory() as folder, chdir(folder), judge:
            tally = trial(judge, times)
        for what, count in tally._asdict().items():
            most = None if what == "acknowledged_spans" else 0
            yield Measurement(f"{name}: {what.replace('_', ' ')}", count, at_most=most)


if __name__ == "__main__":
    main(measure)
