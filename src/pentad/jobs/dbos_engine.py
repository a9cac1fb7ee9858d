"""The engine of `pentad worker`: DBOS shares out the jobs, and takes over a dead worker's.

A job waits in the job table until it is due, and is handed to DBOS once, in the transaction that
claims it. From then on it has no lease. Workers tell DBOS which of them have died, and take back
only a job whose workflow has ended without it.
"""

import asyncio
import logging
import os
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pentad.jobs.apart import Runner
from pentad.jobs.watch import watch_judges
from pentad.jobs.work import new_worker_name
from pentad.model.errors import BusyError, InputError, MissingExtraError, PentadError
from pentad.store.engine.migrate import making_schema
from pentad.store.queue import jobs, workers
from pentad.workspace import Workspace

# DBOS reads these as it is imported, and they can point it at its makers' cloud.
for _name in [name for name in os.environ if name.startswith("DBOS_")]:
    del os.environ[_name]
try:
    from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
except ImportError as error:
    raise MissingExtraError("`pentad worker`", "workers") from error

log = logging.getLogger("pentad.jobs")

SCHEMA = "pentad_dbos"  # apart from pentad's tables, and from a DBOS application of the user's
NAME = "pentad"
VERSION = "1"  # pinned, or a new release would leave the workflows of the old one waiting
POLL_SECONDS = 0.25
PAUSE_AFTER_ERROR_SECONDS = 1.0
GRACE_SECONDS = 5
CONNECTIONS = 5
UNFINISHED = ("ENQUEUED", "PENDING")


def check_shared(db: str) -> None:
    if "://" not in db:
        raise InputError(
            "Workers share a PostgreSQL database: give --db a postgresql:// URL. "
            "On SQLite, `pentad serve` works off the jobs itself."
        )


def _workflow_id(job_id: int, holder: str) -> str:
    return f"{job_id} {holder}"


class DbosEngine:
    """One for each process, since DBOS is a singleton."""

    def __init__(self, workspace: Workspace) -> None:
        self.worker = new_worker_name()
        self._workspace = workspace
        self._store = workspace.store
        self._settings = workspace.settings.jobs
        self._jobs = Runner(workspace)
        self._others = 0

    def run(self, stopping: threading.Event) -> None:
        """Until `stopping` is set. Jobs that are unfinished by then go to the other workers."""
        self._beat(self._settings.lease_seconds)
        client = self._launch()
        log.info("Worker %s takes jobs from %s", self.worker, self._store.name)
        # On a thread, since a call of DBOS's may wait for as long as the database is away.
        tending = threading.Thread(target=self._tend, args=(client, stopping), daemon=True)
        tending.start()
        watching = watch_judges(self._workspace)
        threading.Thread(target=asyncio.run, args=(watching,), daemon=True).start()
        stopping.wait()
        tending.join(GRACE_SECONDS)
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=GRACE_SECONDS)
        with suppress(BusyError):  # the heartbeat then runs out by itself
            self._beat(0)

    def _tend(self, client: DBOSClient, stopping: threading.Event) -> None:
        swept_at = 0.0
        while not stopping.wait(POLL_SECONDS):
            try:
                if time.monotonic() - swept_at > self._settings.lease_seconds / 4:
                    self._sweep(client)
                    swept_at = time.monotonic()
                self._hand_over(client)
            except Exception as error:
                unexpected = not isinstance(error, PentadError)
                log.warning("Cannot reach the job queue: %s", error, exc_info=unexpected)
                stopping.wait(PAUSE_AFTER_ERROR_SECONDS)

    def _launch(self) -> DBOSClient:
        from pentad.store.engine.postgresql import engine_for_a_library

        common: dict[str, Any] = {
            "dbos_system_schema": SCHEMA,
            "serializer": DBOSPortableJSONSerializer(),  # never pickle
        }
        # With a handler in place DBOS adds none of its own, and its log is masked like ours.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        config: Any = common | {
            "name": NAME,
            "application_version": VERSION,
            "executor_id": self.worker,
            "enable_otlp": False,
            "use_listen_notify": False,
            "system_database_engine": engine_for_a_library(
                self._store.engine.url, CONNECTIONS, self._store.lock_wait
            ),
            "log_level": "WARNING",
        }
        DBOS(config=config)

        @DBOS.workflow(name=NAME, max_recovery_attempts=3)
        async def workflow(job_id: int, revision: int, holder: str) -> None:
            await self._work(job_id, revision, holder)

        with making_schema(self._store, SCHEMA):  # DBOS's own lock does not hold behind a pooler
            DBOS.launch()
        DBOS.register_queue(
            NAME, worker_concurrency=self._settings.at_once, polling_interval_sec=POLL_SECONDS
        )
        return DBOSClient(
            **common, system_database_engine=self._store.engine, retry_connection_errors=False
        )

    async def _work(self, job_id: int, revision: int, holder: str) -> None:
        """It sits out an outage of the database here, since DBOS's own waits grow to 90 s."""
        while True:
            try:
                return await self._try(job_id, revision, holder)
            except BusyError as error:
                log.debug("Job %s waits for the store: %s", job_id, error)
                await asyncio.sleep(PAUSE_AFTER_ERROR_SECONDS)

    async def _try(self, job_id: int, revision: int, holder: str) -> None:
        job = await self._store.aread(lambda tx: workers.held_job(tx, job_id, holder))
        if job and job.revision == revision:
            await self._jobs.run(job)
        elif job:  # its quiet time has started over, so it goes back to wait
            as_claimed = replace(job, revision=revision)
            await self._store.awrite(lambda tx: jobs.finish(tx, as_claimed))

    def _hand_over(self, client: DBOSClient) -> None:
        """Keep DBOS's queue a little ahead of the workers. The rest waits where it can be seen."""
        holder = f"dbos/{secrets.token_hex(8)}"
        with self._store.read() as tx:
            if not jobs.any_claimable(tx, holder):
                return
            room = self._settings.at_once * (self._others + 2) - len(workers.handed_over(tx))
        if room <= 0:
            return
        with self._store.write() as tx:
            most = min(room, self._settings.at_once)
            for job in jobs.claim(tx, holder, most, lease_seconds=None):
                options: EnqueueOptions = {
                    "workflow_name": NAME,
                    "queue_name": NAME,
                    "app_version": VERSION,
                    "workflow_id": _workflow_id(job.job_id, holder),
                }
                client.enqueue_in_transaction(tx, options, job.job_id, job.revision, holder)

    def _sweep(self, client: DBOSClient) -> None:
        """DBOS neither notices a dead worker nor deletes a finished workflow by itself."""
        self._beat(self._settings.lease_seconds)
        with self._store.read() as tx:  # first, so that each of these jobs has its workflow
            handed = workers.handed_over(tx)
        found = client.list_workflows(load_input=False, load_output=False)
        unfinished = {each.workflow_id for each in found if each.status in UNFINISHED}
        busy = {
            each.workflow_id: str(each.executor_id) for each in found if each.status == "PENDING"
        }
        with self._store.write() as tx:
            alive = workers.live_workers(tx) | {self.worker}  # even after a stall past its lease
            for job_id, holder in sorted(handed):
                if (id_ := _workflow_id(job_id, holder)) not in unfinished:
                    workers.take_back(tx, job_id, holder)
                elif id_ in busy and busy[id_] not in alive:
                    workers.note_takeover(tx, job_id, holder)
        self._others = len(alive - {self.worker})
        if dead := sorted(set(busy.values()) - alive):
            log.warning("Taking over the jobs of %s", ", ".join(dead))
            DBOS.recover_workflows(dead)
        if finished := [each.workflow_id for each in found if each.status not in UNFINISHED]:
            DBOS.delete_workflows(finished)

    def _beat(self, seconds: float) -> None:
        with self._store.write() as tx:
            workers.beat(tx, self.worker, seconds)
