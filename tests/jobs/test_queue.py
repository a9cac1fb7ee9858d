import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pentad.store.engine.paging import EVERYTHING
from pentad.store.queue import jobs, workers
from pentad.store.queue.jobs import NewJob


class Queue:
    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        def call(*arguments, **options):
            with self.store.write() as tx:
                return getattr(jobs, name)(tx, *arguments, **options)

        return call

    def add(self, key="a", delay=0, **payload):
        self.enqueue(1, [NewJob("test", key, payload, delay)])


@pytest.fixture
def queue(any_workspace):
    return Queue(any_workspace.store)


def test_a_job_is_owed_only_if_its_transaction_commits(queue):
    with pytest.raises(RuntimeError), queue.store.write() as tx:
        jobs.enqueue(tx, 1, [NewJob("test", "a", {})])
        raise RuntimeError
    assert queue.list_jobs(1, EVERYTHING).items == []


def test_enqueueing_again_replaces_the_payload_and_pushes_the_due_time_back(queue):
    queue.add(n=1)
    assert queue.any_claimable("w")
    queue.add(n=2, delay=60)
    assert not queue.any_claimable("w") and queue.claim("w", 10, 60) == []
    assert [job.payload for job in queue.list_jobs(1, EVERYTHING).items] == [{"n": 2}]


def test_a_job_that_is_enqueued_while_it_runs_runs_once_more(queue):
    queue.add(n=1)
    (first,) = queue.claim("w", 10, 60)
    queue.add(n=2)
    assert queue.claim("other", 10, 60) == []
    queue.finish(first)
    (second,) = queue.claim("w", 10, 60)
    assert second.payload == {"n": 2}
    queue.finish(second)
    assert queue.count_jobs(1) == {"queued": 0, "running": 0, "failed": 0}


def test_a_lapsed_lease_is_taken_over_and_a_renewed_one_is_not(queue):
    queue.add()
    (slow,) = queue.claim("slow", 10, -1)
    queue.renew("slow", [slow.job_id], 60)
    assert queue.claim("other", 10, 60) == []
    queue.renew("slow", [slow.job_id], -1)
    assert queue.any_claimable("other")
    (taken,) = queue.claim("other", 10, 60)
    queue.fail(slow, "too late", retry_in=None)
    assert [(job.status, job.worker) for job in queue.list_jobs(1, EVERYTHING).items] == [
        ("running", "other")
    ]

    queue.finish(taken)
    queue.add()
    queue.finish(slow)
    assert len(queue.list_jobs(1, EVERYTHING).items) == 1


def test_no_number_of_dead_workers_fails_a_job_or_uses_an_attempt(queue, monkeypatch):
    monkeypatch.setattr(jobs, "SPREAD_SECONDS", 0)
    queue.add()
    claimed = [queue.claim(f"w{n}", 10, -1)[0] for n in range(30)]
    assert [job.is_suspect for job in claimed] == [False] * 3 + [True] * 27
    assert claimed[-1].attempts == 0


def test_grading_prose_gives_way_to_scoring_and_takes_only_a_few_places(queue):
    queue.enqueue(1, [NewJob(jobs.BULK_KIND, "bulk", {}, -60)])
    queue.enqueue(1, jobs.grade_jobs(f"run {n}" for n in range(160)))
    queue.add("score")
    assert queue.count_jobs(1)["queued"] == 12
    assert [job.key for job in queue.claim("w", 1, 60)] == ["score"]
    kinds = sorted(job.kind for job in queue.claim("w", 32, 60))
    assert kinds == ["grade"] * jobs.GRADES_AT_ONCE + [jobs.BULK_KIND]
    assert queue.claim("w", 32, 60) == []


def test_a_failed_job_keeps_its_error_until_its_own_project_retries_it(queue):
    queue.add()
    (job,) = queue.claim("w", 10, 60)
    queue.fail(job, "no luck", retry_in=None)
    assert queue.claim("w", 10, 60) == [] and queue.retry_failed(2, [job.job_id]) == 0
    assert [(job.attempts, job.error) for job in queue.list_jobs(1, EVERYTHING).items] == [
        (1, "no luck")
    ]
    assert queue.retry_failed(1) == 1
    assert [job.attempts for job in queue.claim("w", 10, 60)] == [0]


def test_workers_that_claim_together_never_share_a_job(queue):
    queue.enqueue(1, [NewJob("test", str(n), {}) for n in range(120)])
    together = threading.Barrier(4)

    def work(worker):
        together.wait()
        keys = []
        while claimed := queue.claim(worker, 5, 60):
            keys += [job.key for job in claimed]
        return keys

    with ThreadPoolExecutor(4) as pool:
        keys = [key for some in pool.map(work, "abcd") for key in some]
    assert sorted(map(int, keys)) == list(range(120))


def test_a_job_that_dbos_has_is_taken_only_when_it_is_lost_or_no_worker_lives(any_workspace):
    def claimed(worker, lease_seconds):
        with any_workspace.store.write() as tx:
            return {job.key: job.job_id for job in jobs.claim(tx, worker, 9, lease_seconds)}

    with any_workspace.store.write() as tx:
        jobs.enqueue(tx, 1, [NewJob("test", key, {}) for key in ("kept", "lost")])
        workers.beat(tx, "worker", 60)
    handed = claimed("dbos", None)
    assert len(handed) == 2 and not claimed("server", 60)
    with any_workspace.store.write() as tx:
        workers.take_back(tx, handed["lost"], "dbos")
        assert workers.handed_over(tx) == [(handed["kept"], "dbos")]
    assert list(claimed("server", 60)) == ["lost"]
    with any_workspace.store.write() as tx:
        workers.beat(tx, "worker", 0)
    assert list(claimed("server", 60)) == ["kept"]


def test_bulk_jobs_give_way_to_those_that_fall_due_later(queue):
    queue.add("before", delay=-90)
    queue.enqueue(1, [NewJob(jobs.BULK_KIND, f"bulk {n}", {}, -60) for n in range(10)])
    queue.add("after", delay=-30)
    queue.add("last")
    queue.add("not due", delay=60)
    assert {job.key for job in queue.claim("w", 2, 60)} == {"before", "after"}
    assert sorted(job.key[:4] for job in queue.claim("w", 3, 60)) == ["bulk", "bulk", "last"]
    assert len(queue.claim("w", 100, 60)) == 8
