"""How many spans one run may have. Its sender is told of those that are left out."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from pentad.formats.otlp.grouping import SpanGroup
from pentad.formats.otlp.notes import is_root
from pentad.formats.otlp.raw import Rejections
from pentad.store.engine.database import Tx
from pentad.store.runs import arrivals, growing
from pentad.store.runs.growing import Size

MOST_SPANS = 20_000


def keep_within_stored(
    tx: Tx, project_id: int, groups: Sequence[SpanGroup], rejected: Rejections
) -> list[list[Size]]:
    """Cut each to what its run has room for. Returns, for each, the stored runs that it joins."""
    trace_ids = [trace_id for group in groups for trace_id in group.trace_ids]
    holders = growing.holders(tx, project_id, trace_ids)
    sizes = growing.sizes(tx, project_id, set(holders.values()))
    waiting = arrivals.spans_waiting(tx, project_id, trace_ids)
    joined = []
    for group in groups:
        joined.append(runs := [sizes[id_] for id_ in set(map(holders.get, group.trace_ids)) if id_])
        earlier = sum(run.spans for run in runs) + sum(waiting.get(t, 0) for t in group.trace_ids)
        keep_within_limit(group, earlier, rejected, partial(growing.stored_ids, tx, runs))
    return joined


def keep_within_limit(
    group: SpanGroup,
    earlier: int,
    rejected: Rejections,
    stored_of: Callable[[Iterable[str | None]], set[str | None]] = lambda span_ids: set(),
) -> None:
    """Cut `group` to what fits beside the `earlier` spans. A root fits, and so does a resend."""
    if earlier + len(group.spans) <= MOST_SPANS:
        return
    stored = stored_of(span.span_id for span in group.spans)
    new = [span for span in group.spans if span.span_id not in stored]
    new.sort(key=lambda span: not is_root(span))
    room = max(MOST_SPANS - earlier, 1 if new and is_root(new[0]) else 0)
    if len(new) > room:
        rejected.add(too_long(group.trace_ids[0]), len(new) - room)
    # A full run takes no more work for a resend.
    again = [span for span in group.spans if span.span_id in stored and earlier < MOST_SPANS]
    group.spans = again + new[:room]


def too_long(trace_id: str) -> str:
    return f"Trace {trace_id} has over {MOST_SPANS:,} spans. Start a new trace more often."
