"""How the jobs done grow with the workers. A loopback judge takes a second for each call, and
each `pentad worker` may have four calls in flight. A job scores one trace with one call.

Each trial has a new PostgreSQL, with full sync, and queues as many traces for each worker. The
rate is that of the saved scores, leaving out the first and last tenth, in which workers load the
judge's client and run dry.
"""

import tempfile
from collections.abc import Iterator
from contextlib import chdir, closing

from benchmarks.harness import Measurement, main
from tests.support.crashes import Site
from tests.support.fake_judge import FakeJudge
from tests.support.postgres import Postgres
from tests.support.production import arrive, scores, trace

SETTINGS = "[judging]\nconcurrency = 4\n[jobs]\nat_once = 8\n"
JOBS_PER_WORKER = 120


def jobs_a_second(workers: int, jobs: int) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        closing(Postgres()) as postgres,
        FakeJudge(latency=1.0, keep_calls=False) as judge,
        Site(postgres.url, judge, SETTINGS) as site,
    ):
        for worker in [site.worker() for _ in range(workers)]:
            worker.ready()
        arrive(site.workspace, *(trace(f"t{n}") for n in range(jobs)))
        site.drain(seconds=600)
        made = sorted(s.created_at for s in scores(site.workspace) if s.status == "scored")
    assert len(made) == jobs, f"{len(made)} scores for {jobs} traces"
    steady = made[jobs // 10 : -(jobs // 10)]
    return (len(steady) - 1) / (steady[-1] - steady[0]).total_seconds()


def measure(scale: float) -> Iterator[Measurement]:
    each = max(40, round(JOBS_PER_WORKER * scale))
    one, four = jobs_a_second(1, each), jobs_a_second(4, 4 * each)
    yield Measurement("Jobs of one worker", one, "a second")
    yield Measurement("Jobs of four workers", four, "a second")
    yield Measurement("Four workers to one", four / one, "×", at_least=3.5)


if __name__ == "__main__":
    main(measure)
