"""Run a job that may be what kills its workers in a process of its own.

From inside, a kill by an operator looks like one by a job. Apart, they differ: only the second
ends the child and spares its parent. So a worker's death counts against no job, and a child's
against the one job that it had.

The child answers each job with a line.
"""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress

from pentad.ingest.child import Child, Receive
from pentad.jobs.work import Crash, record_failure, work_off
from pentad.model.errors import BusyError, PentadError
from pentad.store.engine.store import Store
from pentad.store.queue.jobs import Job
from pentad.workspace import Workspace

CHILDREN = 2
_ENDED, _NO_STORE = b"ended\n", b"no store\n"


class Runner:
    """An engine's way to run its jobs, on one event loop."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._turns = asyncio.Semaphore(CHILDREN)
        self._idle: list[Child] = []
        self._suspects = 0

    async def run(self, job: Job) -> None:
        """Run a claimed job, and write how it ended. Raises only if that cannot be written."""
        if not job.is_suspect:
            return await work_off(self._workspace, job)
        self._suspects += 1
        try:
            async with self._turns:
                await self._run_apart(job)
        finally:
            self._suspects -= 1
            while self._idle and not self._suspects:
                self._idle.pop().end()

    async def _run_apart(self, job: Job) -> None:
        child = (
            self._idle.pop() if self._idle else Child(f"{__name__}:serve", stdout=subprocess.PIPE)
        )
        answer = None
        try:
            answer = await asyncio.to_thread(_ask, child, self._workspace, job)
        finally:
            if answer == _ENDED:
                self._idle.append(child)
            else:
                status = child.end()
        if answer == _NO_STORE:
            raise BusyError(f"The process of job {job.job_id} cannot use the store.")
        if answer != _ENDED:
            how = signal.strsignal(-status) if status < 0 else f"status {status}"
            crash = Crash(f"It ends the process that runs it ({how}), even alone.")
            await record_failure(self._workspace, job, crash)


def _ask(child: Child, workspace: Workspace, job: Job) -> bytes:
    """Empty if it died."""
    assert child.process.stdout
    with suppress(OSError, ValueError):
        child.send((workspace.store.full_location, workspace.settings, job))
        return child.process.stdout.readline()
    return b""


def serve(receive: Receive) -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # so that what a metric prints is no answer
    workspace = None
    while True:
        location, settings, job = receive()
        try:
            workspace = workspace or Workspace(Store(location), settings)
            asyncio.run(work_off(workspace, job))
        except PentadError:
            answers.write(_NO_STORE)
        else:
            answers.write(_ENDED)
