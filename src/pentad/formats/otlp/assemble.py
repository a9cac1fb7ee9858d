"""Spans as one run. The result depends on which spans there are, and never on their order."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Any

from pentad.formats.otlp import team
from pentad.formats.otlp.calls import end_of, join_calls, requested_calls
from pentad.formats.otlp.grouping import SpanGroup, grouped, run_id_of
from pentad.formats.otlp.messages import last_request, read_back
from pentad.formats.otlp.notes import Arrived, is_root, notes_of, start_of
from pentad.formats.otlp.values import source
from pentad.model.case import as_text
from pentad.model.run import (
    ABSURD_CLOCK,
    EXTRAS,
    MISSING_ROOT,
    PARENT_CYCLE,
    Run,
    Span,
    ToolCall,
    children_by_parent,
)

_EXTRA_FIELDS = frozenset(
    {"customer_id", "customer_name", "user_name", "thread_metadata", "thread_tags"}
    | {"test_case_id", "turn_id"}
)


def runs_of(arrived: Iterable[Arrived]) -> list[Run]:
    """The runs that some spans make by themselves, each with its trace's id as `run_id`."""
    return [run for group in grouped(arrived) if (run := assemble(group))]


def assemble(group: SpanGroup) -> Run | None:
    """None for spans that only set agents up or reset them. The spans become the run's own."""
    spans, tops, marks = _as_tree(group.spans)
    root = next((top for top in tops if is_root(top)), None)
    if root is None:
        marks.append(MISSING_ROOT)
        root = (tops or spans)[0]
    elif team.is_housekeeping(root) or (len(spans) == 1 and "set_up" in notes_of(root)):
        return None
    noted = [notes for span in spans if (notes := notes_of(span))]
    if any("clock" in notes for notes in noted):
        marks.append(ABSURD_CLOCK)

    run = _run_around(root, spans, is_whole=MISSING_ROOT not in marks)
    run.run_id = run_id_of(group)
    if any("runtime" in notes for notes in noted):
        team.add_team(run, root, marks)
    if any("calls" in notes for notes in noted):
        run.spans = run.spans + join_calls(run.spans, requested_calls(spans))
    if run.input is None:
        asked = (s for s in spans if s.kind in ("agent", "llm") and s.input and not s.overhead)
        run.input = next(map(_request, asked), None)
    _add_what_spans_state(run, [notes_of(root), *noted])
    run.marks = marks or None
    if len(run.spans) > len(spans):
        run.spans.sort(key=start_of)  # stable, so what a span asked for comes after it
    _number(run.spans)
    return run


def _as_tree(spans: list[Span]) -> tuple[list[Span], list[Span], list[str]]:
    """Put each span under its nearest agent. Returns them in order, the topmost, and any mark."""
    ids = {span.span_id for span in spans}
    children = children_by_parent(spans, ids)
    depth: dict[str | None, int] = {}
    walk: list[tuple[Span, int, str | None, bool]] = [(t, 0, None, False) for t in children[None]]
    for span, level, agent, managing in walk:
        depth[span.span_id] = level
        span.agent_name = span.agent_name or agent
        if span.kind == "llm":
            span.overhead = managing
        if span.span_id in children:
            managing = team.is_manager(span) or (managing and span.kind != "agent")
            walk += [(c, level + 1, span.agent_name, managing) for c in children[span.span_id]]

    ordered = sorted(spans, key=lambda s: (start_of(s), depth.get(s.span_id, 0), s.span_id))
    tops = [span for span in ordered if span.parent_id not in ids]
    return ordered, tops, [PARENT_CYCLE] if len(depth) < len(spans) else []


def _run_around(root: Span, spans: list[Span], *, is_whole: bool) -> Run:
    failed = root.error is not None or root.tool_error is not None
    metadata = (root.attributes or {}).get("metadata")
    run = Run(
        name=root.name,
        # Without its root, nobody knows whether the run got over a step that failed.
        status="crashed" if failed and is_whole else "completed",
        input=_request(root),
        output=root.tool_result if root.is_call else root.content,
        spans=spans,
        metadata=metadata if isinstance(metadata, dict) else None,
    )
    if is_whole and root.latency_ms is not None:
        run.started_at, run.latency_ms = root.started_at, root.latency_ms
    return run


def _request(span: Span) -> str | None:
    if span.tool_args is not None:
        return as_text(span.tool_args)
    return last_request(read_back(span.input)) or span.input


def _add_what_spans_state(run: Run, noted: list[Any]) -> None:
    """Where spans disagree about their trace, the root is right, and then the earliest."""
    stated: dict[str, Any] = {}
    for notes in reversed(noted):
        stated.update(notes.get("trace", ()))
    extras = {}
    for name, value in stated.items():
        if name in _EXTRA_FIELDS:
            extras[name] = value
        elif name == "retrieval_context":
            run.sources = [source(place, None, text) for place, text in enumerate(value, 1)]
        elif name in ("tools_called", "expected_tools"):
            setattr(run, name, [ToolCall(**call) for call in value])
        else:
            setattr(run, name, value)
    if extras:
        run.metadata = (run.metadata or {}) | {EXTRAS: extras}


def _number(spans: list[Span]) -> None:
    """A call's result takes its place among the other steps by the time that the call ended."""
    seq = 0
    ending: list[tuple[Any, int, Span]] = []
    for span in spans:
        while ending and ending[0][0] <= start_of(span):
            heappop(ending)[2].result_seq = seq = seq + 1
        span.seq = seq = seq + 1
        if span.is_call:
            span.result_seq = None
            if span.span_id or span.tool_result is not None or span.tool_error is not None:
                heappush(ending, (end_of(span) or start_of(span), seq, span))
    for _, _, span in sorted(ending):
        span.result_seq = seq = seq + 1
