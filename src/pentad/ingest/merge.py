"""Merge spans into stored runs. Order, splitting and resends change nothing.

A run is put together afresh from its stored spans and the new ones.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from pentad.formats.otlp.assemble import assemble
from pentad.formats.otlp.grouping import SpanGroup, connected, distinct, grouped, links_of
from pentad.formats.otlp.joining import join_logs, take_logs
from pentad.formats.otlp.notes import Arrived, as_it_arrived
from pentad.formats.otlp.packed import unpack
from pentad.formats.otlp.raw import LogRecord, Rejections
from pentad.ingest import trace_limit
from pentad.ingest.record import prepare
from pentad.ingest.rows import row_by_trace
from pentad.ingest.test_runs import record_traces
from pentad.model.errors import TooLargeError
from pentad.model.records import grouped_by
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.engine.writer import MOST_PER_COMMIT
from pentad.store.runs import arrivals, growing
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import Prepared, load_runs
from pentad.text.masking import masked_json
from pentad.workspace import Workspace

LOGS_KEPT = timedelta(hours=6)


@dataclass(slots=True)
class Pending:
    """Spans of one run, and that run if there turn out to be no others."""

    group: SpanGroup
    alone: Prepared | None


def pending(group: SpanGroup, settings: Settings, *, is_clean: bool = False) -> Pending:
    """The work that needs no database."""
    run = assemble(group, settings.traces) if group.spans and not group.logs else None
    return Pending(group, prepare(run, settings, is_clean=is_clean) if run else None)


def merge_spans(workspace: Workspace, arrived: Iterable[Arrived]) -> Rejections:
    """Store spans and commit, for a process that has no settler."""
    rejected = Rejections()
    for groups in chunks(grouped(arrived), MOST_PER_COMMIT):
        with workspace.store.read() as tx:
            trace_limit.keep_within_stored(tx, workspace.project_id, groups, rejected)
        batch = [pending(group, workspace.settings) for group in groups if group.spans]
        with workspace.store.write() as tx:
            merge(workspace, batch, tx)
    return rejected


def merge(workspace: Workspace, batch: list[Pending], tx: Tx) -> None:
    """No two of `batch` may share a trace."""
    project_id = workspace.project_id
    trace_ids = [trace_id for each in batch for trace_id in each.group.trace_ids]
    holders = growing.lock_holders(tx, project_id, trace_ids)
    early = _early_logs(tx, project_id, trace_ids)
    ready, known = [], []
    for each in batch:
        if early:
            each.group.logs[:0] = [log for id_ in each.group.trace_ids for log in early[id_]]
        if each.group.logs or not holders.keys().isdisjoint(each.group.trace_ids):
            known.append(each)
        elif each.alone:
            ready.append((each.alone, each.group.trace_ids))
    stored = _load(tx, workspace, list(set(holders.values())))
    for run in stored.values():
        # The door counts no request that has a root in it, and none that came at the same time.
        if len(run.spans) > 2 * trace_limit.MOST_SPANS:
            raise TooLargeError(trace_limit.too_long(str(run.run_id)))
    unjoined: list[LogRecord] = []
    for group, run_ids in _by_holders(known, holders):
        if merged := _merged(tx, workspace, [stored[id_] for id_ in run_ids], group):
            ready.append((merged, group.trace_ids))
        unjoined += group.logs
    if unjoined:
        _park(tx, project_id, unjoined)
    _record(tx, workspace, ready)


def _early_logs(tx: Tx, project_id: int, trace_ids: list[str]) -> dict[str, list[LogRecord]]:
    """Taken under their traces' locks, so that none is parked just as its span is stored."""
    packs = arrivals.take_of_traces(tx, project_id, trace_ids, parked=True)
    if packs:
        arrivals.remove(tx, packs)
    return grouped_by(
        "trace_id", (e for p in packs.values() for e in unpack(p) if isinstance(e, LogRecord))
    )


def _park(tx: Tx, project_id: int, records: list[LogRecord]) -> None:
    """Until their spans come. Those of a trace that was sampled out never do."""
    arrivals.append(tx, project_id, [row_by_trace(each, wait=None) for each in grouped(records)])
    arrivals.forget_parked(tx, LOGS_KEPT)


def _load(tx: Tx, workspace: Workspace, run_ids: list[str]) -> dict[str | None, Run]:
    return {run.run_id: run for run in load_runs(tx, workspace.runs(run_ids))} if run_ids else {}


def _record(tx: Tx, workspace: Workspace, ready: list[tuple[Prepared, list[str]]]) -> None:
    if ready:
        record_traces(tx, workspace, [prepared for prepared, _ in ready])
    for prepared, trace_ids in ready:
        if len(trace_ids) > 1:
            growing.link_traces(tx, workspace.project_id, str(prepared.run.run_id), trace_ids)


def _by_holders(
    batch: list[Pending], holders: dict[str, str]
) -> Iterator[tuple[SpanGroup, list[str]]]:
    """The groups that touch the same stored runs as one, with the ids of those runs."""
    by_trace = {each.group.trace_ids[0]: each for each in batch}
    ties = [(one, other) for one, each in by_trace.items() for other in each.group.trace_ids[1:]]
    for traces in connected(by_trace, [*ties, *holders.items()]):
        joined = [by_trace[trace] for trace in traces if trace in by_trace]
        spans = [as_it_arrived(span) for each in joined for span in each.group.spans]
        run_ids = sorted({holders[trace] for trace in traces if trace in holders})
        logs = [record for each in joined for record in each.group.logs]
        yield SpanGroup(traces, spans, logs), run_ids


def _merged(tx: Tx, workspace: Workspace, stored: list[Run], group: SpanGroup) -> Prepared | None:
    """The run that `group` and the stored runs make, if it is news. `group` gains their spans,
    and keeps only the log records that have none.
    """
    before = masked_json([_traced(run) for run in stored])
    old = [as_it_arrived(span) for run in stored for span in _traced(run)]
    is_resend = bool(group.spans or group.logs) and {s.span_id for s in group.spans} <= {
        s.span_id for s in old
    }
    joined = [record for span in old for record in take_logs(span, group.trace_ids[0])]
    group.spans = distinct([*old, *group.spans])
    group.logs = join_logs(group.spans, [*joined, *group.logs])
    if not group.spans:
        return None
    linked = (trace_id for link in links_of(group.spans) for trace_id in link)
    group.trace_ids = sorted({*group.trace_ids, *linked})

    run = assemble(group, workspace.settings.traces)
    if run and is_resend and masked_json([_traced(run)]) == before:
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
