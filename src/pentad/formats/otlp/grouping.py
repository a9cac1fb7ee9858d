"""Which spans belong to one run: those of a trace, and of the traces that are linked to it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pentad.formats.otlp.notes import Arrived, notes_in, notes_of, start_of, version_of
from pentad.formats.otlp.raw import LogRecord
from pentad.model.run import Span


@dataclass(slots=True)
class SpanGroup:
    trace_ids: list[str]  # with those that are only linked to so far
    spans: list[Span]
    logs: list[LogRecord] = field(default_factory=list)  # that are not joined to a span yet

    def arrived(self) -> list[Arrived | LogRecord]:
        """To be grouped again with others. The spans' links tell the other traces."""
        return [*(Arrived(self.trace_ids[0], span) for span in self.spans), *self.logs]


def connected(nodes: Iterable[str], ties: Iterable[Sequence[str]]) -> list[list[str]]:
    """The nodes, in sets that are tied together."""
    neighbours = defaultdict(list)
    for one, other in ties:
        neighbours[one].append(other)
        neighbours[other].append(one)
    seen: set[str] = set()
    sets = []
    for node in nodes:
        if node not in seen:
            seen.add(node)
            sets.append(members := [node])
            for member in members:
                for near in neighbours.get(member, ()):
                    if near not in seen:
                        seen.add(near)
                        members.append(near)
    return sets


def links_of(spans: Iterable[Span]) -> list[list[str]]:
    """Pairs of trace ids: one that a delivery started, and the one that sent the message; or
    one of two that saw a model call, and an id that stands for that call.
    """
    links = [link for notes in notes_in(spans) if (link := notes.get("link") or notes.get("twin"))]
    return [[link[0], other] for link in links for other in link[1:]]


def grouped(arrived: Iterable[Arrived | LogRecord]) -> list[SpanGroup]:
    by_trace: defaultdict[str, list[Span]] = defaultdict(list)
    logs: defaultdict[str, list[LogRecord]] = defaultdict(list)
    for item in arrived:
        if isinstance(item, Arrived):
            by_trace[item.trace_id].append(item.span)
        else:
            logs[item.trace_id].append(item)
    links = links_of(span for spans in by_trace.values() for span in spans)
    return [
        SpanGroup(
            traces,
            distinct(span for trace in traces for span in by_trace.get(trace, ())),
            [record for trace in traces for record in logs.get(trace, ())] if logs else [],
        )
        for traces in connected([*by_trace, *logs], links)
    ]


def distinct(spans: Iterable[Span]) -> list[Span]:
    by_id: dict[str | None, Span] = {}
    for span in spans:
        other = by_id.setdefault(span.span_id, span)
        if other is not span and version_of(span) > version_of(other):
            by_id[span.span_id] = span
    return list(by_id.values())


def run_id_of(group: SpanGroup) -> str:
    """The id of the trace that the others stem from."""
    if len(group.trace_ids) == 1:
        return group.trace_ids[0]
    if twins := [span for span in group.spans if "twin" in notes_of(span)]:
        first = min(twins, key=lambda span: (start_of(span), span.span_id))
        return str(notes_of(first)["twin"][0])
    links = links_of(group.spans)
    later = {one for one, _ in links}
    traces = {trace for link in links for trace in link} or set(group.trace_ids)
    return min(traces - later or traces)
