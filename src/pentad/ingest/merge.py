"""Merge arriving spans into stored runs. Order, splitting and resends change nothing.

A run is put together afresh from its stored spans and the new ones. Doing that for every arrival
would take quadratic time, so a long run only appends them, and is put together when it has grown
by a quarter, when its root arrives, or by a job once it is quiet.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pentad.formats.otlp.assemble import assemble
from pentad.formats.otlp.grouping import SpanGroup, connected, distinct, grouped, links_of
from pentad.formats.otlp.notes import Arrived, as_it_arrived, is_root, version_of
from pentad.formats.otlp.raw import Rejections
from pentad.formats.otlp.team import ends_team
from pentad.ingest.record import prepare, record
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from pentad.store.engine.database import Tx
from pentad.store.engine.writer import MOST_PER_COMMIT
from pentad.store.queue.jobs import NewJob, enqueue
from pentad.store.runs import growing
from pentad.store.runs.growing import Size
from pentad.store.runs.records import Prepared, delete_runs, load_runs
from pentad.text.masking import mask_value, masked_json, may_need_masking
from pentad.workspace import Workspace

MOST_SPANS = 20_000  # in one run
LONG_RUN = 64  # spans
GROWTH = 1.25
SETTLED_PER_SECOND = 500  # a long run must be quiet for a second for each so many spans
SETTLE_JOB = "settle_trace"


@dataclass(slots=True)
class Pending:
    """Spans of one run, and that run if there turn out to be no others."""

    group: SpanGroup
    alone: Prepared | None
    rejected: Rejections  # of its request


def merge_spans(workspace: Workspace, arrived: Iterable[Arrived]) -> Rejections:
    """Store spans and commit. For a process that has no job engine, so nothing is put off."""
    rejected = Rejections()
    for batch in pending_batches(arrived, workspace.settings, rejected):
        with workspace.store.write() as tx:
            merge(workspace, batch, tx, put_off=False)
    return rejected


async def merge_jointly(workspace: Workspace, batch: list[Pending]) -> None:
    """Returns once it is committed. Senders that wait together share one merge."""
    kind = ("merge", workspace.project_id)
    await workspace.store.awrite_jointly(kind, partial(merge, workspace), batch, _trace_ids(batch))


def _trace_ids(batch: list[Pending]) -> list[str]:
    return [trace_id for pending in batch for trace_id in pending.group.trace_ids]


def pending_batches(
    arrived: Iterable[Arrived], settings: Settings, rejected: Rejections
) -> list[list[Pending]]:
    """The work that needs no database. Each batch is for one call of `merge`."""
    batches: list[list[Pending]] = []
    traces = MOST_PER_COMMIT
    for group in grouped(arrived):
        group.spans = _within_limit(group.spans, 0, group.trace_ids[0], rejected)
        if traces >= MOST_PER_COMMIT:
            batches.append([])
            traces = 0
        traces += len(group.trace_ids)
        run = assemble(group)
        batches[-1].append(Pending(group, prepare(run, settings) if run else None, rejected))
    return batches


def merge(workspace: Workspace, batch: list[Pending], tx: Tx, *, put_off: bool = True) -> None:
    """No two of `batch` may share a trace."""
    project_id = workspace.project_id
    holders = growing.lock_holders(tx, project_id, _trace_ids(batch))
    ready, known = [], []
    for pending in batch:
        if not holders.keys().isdisjoint(pending.group.trace_ids):
            known.append(pending)
        elif pending.alone:
            ready.append((pending.alone, pending.group.trace_ids))
    sizes = growing.sizes(tx, project_id, set(holders.values()))
    to_redo = []
    for group, run_ids, rejected in _by_holders(known, holders):
        longest, *others = sorted((sizes[id_] for id_ in run_ids), key=lambda run: -run.spans)
        if others and sum(run.spans for run in others) < longest.spans < MOST_SPANS / 2:
            run_ids = [longest.run_id]
            _dissolve(tx, workspace, [run.run_id for run in others], group)
        if len(run_ids) > 1 or not _appended(tx, workspace, longest, group, rejected, put_off):
            to_redo.append((group, run_ids, rejected))
    stored = _load(tx, workspace, [run_id for _, run_ids, _ in to_redo for run_id in run_ids])
    for group, run_ids, rejected in to_redo:
        if merged := _merged(tx, workspace, [stored[id_] for id_ in run_ids], group, rejected):
            ready.append((merged, group.trace_ids))
    _record(tx, workspace, ready)


def _load(tx: Tx, workspace: Workspace, run_ids: list[str]) -> dict[str | None, Run]:
    return {run.run_id: run for run in load_runs(tx, workspace.runs(run_ids))} if run_ids else {}


def _record(tx: Tx, workspace: Workspace, ready: list[tuple[Prepared, list[str]]]) -> None:
    if ready:
        record(tx, workspace, [prepared for prepared, _ in ready])
    for prepared, trace_ids in ready:
        if len(trace_ids) > 1:
            growing.link_traces(tx, workspace.project_id, str(prepared.run.run_id), trace_ids)


def _by_holders(
    batch: list[Pending], holders: dict[str, str]
) -> Iterator[tuple[SpanGroup, list[str], Rejections]]:
    """The groups that touch the same stored runs as one, with the ids of those runs."""
    by_trace = {pending.group.trace_ids[0]: pending for pending in batch}
    ties = [(one, other) for one, each in by_trace.items() for other in each.group.trace_ids[1:]]
    for traces in connected(by_trace, [*ties, *holders.items()]):
        joined = [by_trace[trace] for trace in traces if trace in by_trace]
        spans = [as_it_arrived(span) for pending in joined for span in pending.group.spans]
        run_ids = sorted({holders[trace] for trace in traces if trace in holders})
        yield SpanGroup(traces, spans), run_ids, joined[0].rejected


def _dissolve(tx: Tx, workspace: Workspace, run_ids: list[str], group: SpanGroup) -> None:
    """Treat the spans of a team's lesser parts as arriving, so that a long run can append them."""
    parts = _load(tx, workspace, run_ids).values()
    delete_runs(tx, workspace.runs(run_ids))
    _extend(group, [*(as_it_arrived(span) for run in parts for span in _traced(run)), *group.spans])


def _extend(group: SpanGroup, spans: list[Span]) -> None:
    group.spans = distinct(spans)
    linked = (trace_id for link in links_of(group.spans) for trace_id in link)
    group.trace_ids = sorted({*group.trace_ids, *linked})


def _within_limit(new: list[Span], stored: int, run_id: str, rejected: Rejections) -> list[Span]:
    room = max(MOST_SPANS - stored, 0)
    if len(new) <= room:
        return new
    kept = sorted(new, key=lambda span: not is_root(span))
    if stored <= MOST_SPANS and is_root(kept[0]):  # which comes last, and is worth the most
        room = max(room, 1)
    if len(new) > room:
        reason = f"Trace {run_id} has over {MOST_SPANS:,} spans. Start a new trace more often."
        rejected.add(reason, len(new) - room)
    return kept[:room]


def _appended(
    tx: Tx, workspace: Workspace, run: Size, group: SpanGroup, rejected: Rejections, put_off: bool
) -> bool:
    """Whether the spans could be dealt with without reading the whole run."""
    project_id = workspace.project_id
    run_id, pk, size = run
    if size < LONG_RUN:
        return False
    stored = growing.spans_by_id(tx, pk, (span.span_id for span in group.spans))
    for span in group.spans:
        if (old := stored.get(span.span_id)) and version_of(span) > version_of(as_it_arrived(old)):
            return False
    new = [span for span in group.spans if span.span_id not in stored]
    if any(is_root(span) or ends_team(span) for span in new):
        return False
    is_due = int(math.log(size + len(new), GROWTH)) > int(math.log(size, GROWTH))
    if new and size < MOST_SPANS and (is_due or not put_off):
        return False
    if new := _within_limit(new, size, run_id, rejected):
        growing.append_spans(tx, pk, size, mask_value(new) if may_need_masking(new) else new)
        if len(group.trace_ids) > 1:
            growing.link_traces(tx, project_id, run_id, group.trace_ids)
        quiet = max(1.0, size / SETTLED_PER_SECOND)
        enqueue(tx, project_id, [NewJob(SETTLE_JOB, run_id, {"run_id": run_id}, delay=quiet)])
    return True


def _merged(
    tx: Tx, workspace: Workspace, stored: list[Run], group: SpanGroup, rejected: Rejections
) -> Prepared | None:
    """The run that `group` and the stored runs make, if it is news. `group` gains their spans."""
    before = masked_json([_traced(run) for run in stored])
    old = [as_it_arrived(span) for run in stored for span in _traced(run)]
    old_ids = {span.span_id for span in old}
    again = [span for span in group.spans if span.span_id in old_ids]
    new = [span for span in group.spans if span.span_id not in old_ids]
    size = sum(len(run.spans) for run in stored)
    _extend(group, [*old, *again, *_within_limit(new, size, group.trace_ids[0], rejected)])

    run = assemble(group)
    if run and again and not new and masked_json([_traced(run)]) == before:
        return None
    kept = next((each for each in stored if run and each.run_id == run.run_id), None)
    if gone := [str(each.run_id) for each in stored if each is not kept]:
        delete_runs(tx, workspace.runs(gone))
    if run is None:
        return None
    prepared = prepare(run, workspace.settings)
    if kept and kept.verdicts and run.output is not None and run.output == kept.output:
        run.verdicts = kept.verdicts  # they are on this very answer
        return prepare(run, workspace.settings)
    return prepared


def _traced(run: Run) -> list[Span]:
    """The others were made from these."""
    return [span for span in run.spans if span.span_id]


async def settle_job(workspace: Workspace, payload: dict[str, Any]) -> None:
    await workspace.store.awrite(partial(_settle, workspace, payload["run_id"]))


def _settle(workspace: Workspace, trace_id: str, tx: Tx) -> None:
    holders = growing.lock_holders(tx, workspace.project_id, [trace_id])
    stored, group = _load(tx, workspace, list(holders.values())), SpanGroup([trace_id], [])
    if stored and (merged := _merged(tx, workspace, list(stored.values()), group, Rejections())):
        _record(tx, workspace, [(merged, group.trace_ids)])
