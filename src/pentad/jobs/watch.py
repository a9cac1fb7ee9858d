"""Notice the return of a judge that jobs wait for, and make them due.

The judge is asked something trivial, so an outage costs the same however many jobs wait.
"""

import asyncio
import logging
import time

from pentad.judges.judge import JudgeBusyError
from pentad.model.errors import InputError, PentadError
from pentad.model.settings import Settings
from pentad.store.queue import waits
from pentad.workspace import Workspace

log = logging.getLogger("pentad.jobs")

SHORTEST_PROBE_SECONDS, LONGEST_PROBE_SECONDS = 0.2, 10.0
CAP_SECONDS = 300.0  # only the work itself can tell whether it fits under a spending cap
DEFAULT_JUDGE = "(default)"  # so that the jobs follow an operator who names another


def awaited_by(settings: Settings, error: JudgeBusyError) -> str:
    names = {DEFAULT_JUDGE if name == settings.judge else name for name in error.judges}
    return "\n".join(sorted(names))


async def watch_judges(workspace: Workspace) -> None:
    """Until it is cancelled. Probes overlap, since one may hang for as long as the outage."""
    usual = 5 * workspace.settings.jobs.retry_seconds
    pause, caps_due = min(max(usual, SHORTEST_PROBE_SECONDS), LONGEST_PROBE_SECONDS), 0.0
    told: set[tuple[str, str]] = set()
    async with asyncio.TaskGroup() as probes:
        while True:
            try:
                awaited = set(await workspace.store.aread(waits.awaited))
            except Exception as error:  # the engine's own loop reports a store that is away
                log.debug("Cannot tell which jobs wait: %s", error)
                await asyncio.sleep(pause)
                continue
            if caps_too := time.monotonic() >= caps_due:
                caps_due = time.monotonic() + CAP_SECONDS
            for judges, cause in awaited:
                if (judges, cause) not in told:
                    log.warning("Jobs wait for a judge (%s). `pentad jobs list` says why.", cause)
                if cause != "cap" or caps_too:
                    probes.create_task(_release_if_back(workspace, judges, cause))
            told = awaited
            await asyncio.sleep(pause)


async def _release_if_back(workspace: Workspace, judges: str, cause: str) -> None:
    """Jobs that wait for several judges go on with any of them."""
    store, names = workspace.store, judges.split("\n")
    try:
        outages = [None] if cause == "cap" else [await _outage(workspace, n) for n in names]
        if None in outages:
            if count := await store.awrite(lambda tx: waits.release(tx, judges, cause)):
                log.info("Jobs that waited for a judge go on: %d.", count)
        elif (now := outages[0]) and now.cause != cause:
            await store.awrite(
                lambda tx: waits.change_cause(tx, judges, cause, now.cause, str(now))
            )
    except Exception as error:
        unexpected = not isinstance(error, PentadError)
        log.warning("Cannot tell whether a judge is back: %s", error, exc_info=unexpected)


async def _outage(workspace: Workspace, name: str) -> JudgeBusyError | None:
    from pentad.judge_calls.judges import judge_for  # an idle server has loaded no judge

    try:
        judge = judge_for(workspace, None if name == DEFAULT_JUDGE else name)
    except InputError as error:  # this process was started without its key, say
        return JudgeBusyError(str(error), cause="key")
    return await judge.outage()
