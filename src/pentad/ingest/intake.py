"""Take spans and their log records in, by any transport: mask, append to the backlog, and commit.

What makes runs of them comes afterwards, in `settle.py`.
"""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from pentad.formats.otlp.grouping import SpanGroup, grouped
from pentad.formats.otlp.notes import is_root
from pentad.formats.otlp.raw import LogRecord, RawSpan, Rejections
from pentad.formats.otlp.translate import translate
from pentad.ingest.rows import row_by_trace, row_of
from pentad.ingest.trace_limit import keep_within_limit, keep_within_stored
from pentad.model.errors import BusyError
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks_by_size
from pentad.store.runs import arrivals
from pentad.store.runs.arrivals import Arrival
from pentad.workspace import Workspace

# Reading this many bytes takes about as long as handing them to a thread.
READ_IN_PLACE = 1 << 15
SPANS_PER_ROW = 1000
ROOT_WAIT_SECONDS = 30.0  # so that a trace is put together once, though it came in parts
SPANS_PER_SECOND_OF_WAIT = 500  # so that a stored run that keeps growing takes little time
ROOM_WAIT_SECONDS = 2.0
COUNT_KEPT_SECONDS = 0.2

# More threads would only take the interpreter from each other, and from the writer.
_READER = ThreadPoolExecutor(1, "intake")


class Intake:
    """One for each server, used on its event loop."""

    def __init__(self) -> None:
        self._backlog, self._counted_at = 0, 0.0

    async def take(
        self,
        workspace: Workspace,
        spans: Iterable[RawSpan | LogRecord],
        rejected: Rejections,
        size: int,
    ) -> None:
        """Returns once all but the `rejected` are committed. BusyError means: send them again.

        `spans` is decoded as it is read, from `size` bytes.
        """
        await self._wait_for_room(workspace)
        read = partial(_read, spans, rejected)
        if size <= READ_IN_PLACE:
            new, rootless = read()
        else:
            loop = asyncio.get_running_loop()
            new, rootless = await loop.run_in_executor(_READER, copy_context().run, read)
        if rootless:
            new += await workspace.store.aread(partial(_to_wait, workspace, rootless, rejected))
        if new:
            await asyncio.sleep(0)  # so that the requests which came together are written together
            kind, append = ("arrivals", workspace.project_id), partial(_append, workspace)
            await workspace.store.awrite_jointly(kind, append, new)
            self._backlog += sum(each.weight for each in new)

    async def _wait_for_room(self, workspace: Workspace) -> None:
        most, began = workspace.settings.server.backlog_spans, time.monotonic()
        while True:
            if time.monotonic() - self._counted_at > COUNT_KEPT_SECONDS or self._backlog >= most:
                self._counted_at = time.monotonic()
                self._backlog = await workspace.store.aread(arrivals.backlog)
            if self._backlog < most:
                return
            if time.monotonic() - began > ROOM_WAIT_SECONDS:
                raise BusyError(
                    f"Over {most:,} spans wait to be settled. Send these again shortly."
                )
            from pentad.ingest.settle import lend_a_hand  # which loads the metrics

            await asyncio.to_thread(lend_a_hand, workspace)  # this core has nothing else to do


def _read(
    spans: Iterable[RawSpan | LogRecord], rejected: Rejections
) -> tuple[list[Arrival], list[SpanGroup]]:
    """What can be settled at once, and the groups whose root is not among them."""
    rooted: list[SpanGroup] = []
    rootless: list[SpanGroup] = []
    for group in grouped(translate(each) if isinstance(each, RawSpan) else each for each in spans):
        (rooted if any(map(is_root, group.spans)) else rootless).append(group)
    for group in rooted:
        keep_within_limit(group, 0, rejected)
    rows = chunks_by_size(rooted, lambda group: len(group.spans), SPANS_PER_ROW)
    return [row_of(some) for some in rows], rootless


def _to_wait(
    workspace: Workspace, groups: list[SpanGroup], rejected: Rejections, tx: Tx
) -> list[Arrival]:
    joined = keep_within_stored(tx, workspace.project_id, groups, rejected)
    root_wait = min(ROOT_WAIT_SECONDS, workspace.settings.online.rootless_seconds)
    rows = []
    for group, stored in zip(groups, joined, strict=True):
        if group.spans or group.logs:
            wait = sum(run.spans for run in stored) / SPANS_PER_SECOND_OF_WAIT
            # A team's root comes early, under any of its traces.
            if len(group.trace_ids) == 1 and not any(run.has_root for run in stored):
                wait = max(wait, root_wait)
            rows.append(row_by_trace(group, wait=wait))
    return rows


def _append(workspace: Workspace, new: list[Arrival], tx: Tx) -> None:
    """Senders that wait together share rows, too."""
    rows = [each for each in new if each.trace_id]
    ready = (each for each in new if not each.trace_id)
    for some in chunks_by_size(ready, lambda each: each.weight, SPANS_PER_ROW // 2):
        size, spans = sum(each.size for each in some), sum(each.spans for each in some)
        rows.append(Arrival(b"".join(each.packed for each in some), size, spans))
    arrivals.append(tx, workspace.project_id, rows)
