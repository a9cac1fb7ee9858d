"""The built-in engine: it works off the job table inside the server.

It has two threads. One claims jobs and renews their leases; the other runs them on an event loop
of its own. So a metric that keeps the processor busy delays neither a request nor a heartbeat.
"""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future

from pentad.jobs.apart import Runner
from pentad.jobs.watch import watch_judges
from pentad.jobs.work import new_worker_name
from pentad.model.errors import PentadError
from pentad.store.queue import jobs
from pentad.workspace import Workspace

log = logging.getLogger("pentad.jobs")

POLL_SECONDS = 0.1
PAUSE_AFTER_ERROR_SECONDS = 1.0
GIVE_WAY_SECONDS = 0.25


class LeaseEngine:
    """Works for every project of the workspace's store, from `start` until `stop`."""

    def __init__(self, workspace: Workspace) -> None:
        self.worker = new_worker_name()
        self._workspace = workspace
        self._store = workspace.store
        self._settings = workspace.settings.jobs
        self._jobs = Runner(workspace)
        self._running: dict[int, Future[None]] = {}
        self._renewed_at = 0.0
        self._giving_way_until = 0.0
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._runner = threading.Thread(target=self._run_loop, name="jobs", daemon=True)
        self._claimer = threading.Thread(target=self._claim_loop, name="leases", daemon=True)

    def start(self) -> None:
        self._runner.start()
        self._claimer.start()

    def give_way(self) -> None:
        """Somebody is waiting for a reply, so for a moment jobs are claimed singly.

        Each job that computes takes a share of the interpreter, and they thin out to one. Jobs
        that wait for a judge still gather, at one more for each poll.
        """
        self._giving_way_until = time.monotonic() + GIVE_WAY_SECONDS

    def stop(self, grace_seconds: float = 2.0) -> None:
        """Interrupt what is running and give it back, so that nobody waits out its lease."""
        self._stopping.set()
        self._wake.set()
        self._claimer.join()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._runner.join(grace_seconds)
        if not self._running:
            return
        try:
            with self._store.write() as tx:
                jobs.renew(tx, self.worker, (), 0)
        except PentadError as error:
            log.warning("Unfinished jobs stay leased for a few seconds: %s", error)

    def _run_loop(self) -> None:
        # On leaving, the runner cancels the jobs that are left and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            watching = runner.get_loop().create_task(watch_judges(self._workspace))
            runner.get_loop().run_forever()
            watching.cancel()

    def _claim_loop(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._renew_and_claim()
            except Exception as error:
                unexpected = not isinstance(error, PentadError)
                log.warning("Cannot reach the job queue: %s", error, exc_info=unexpected)
                self._renewed_at = 0.0
                self._stopping.wait(PAUSE_AFTER_ERROR_SECONDS)
            self._wake.wait(POLL_SECONDS)

    def _renew_and_claim(self) -> None:
        lease = self._settings.lease_seconds
        going = {job_id: work for job_id, work in self._running.items() if not work.done()}
        # A job whose end could not be written is still ours, and renewing gives it back.
        stranded = any(
            work.cancelled() or work.exception()
            for job_id, work in self._running.items()
            if job_id not in going
        )
        overdue = time.monotonic() - self._renewed_at > lease / 4
        if stranded or not self._renewed_at or (going and overdue):
            with self._store.write() as tx:
                jobs.renew(tx, self.worker, list(going), lease)
            self._renewed_at = time.monotonic()
        self._running = going
        room = self._settings.at_once - len(going)
        if room <= 0:
            return
        if time.monotonic() < self._giving_way_until:
            room = 1
        with self._store.read() as tx:
            if not jobs.any_claimable(tx, self.worker):
                return
        with self._store.write() as tx:
            claimed = jobs.claim(tx, self.worker, room, lease)
        for job in claimed:
            work = asyncio.run_coroutine_threadsafe(self._jobs.run(job), self._loop)
            work.add_done_callback(lambda _: self._wake.set())
            self._running[job.job_id] = work
