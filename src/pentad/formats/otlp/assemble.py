"""Spans as one run. The result depends on which spans there are, and never on their order."""

from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from typing import Any

from pentad.formats.otlp import team
from pentad.formats.otlp.calls import calls_in_prompt, calls_run_within, join_calls, requested_calls
from pentad.formats.otlp.doubts import hides_calls
from pentad.formats.otlp.echoes import drop_echoes, drop_events, drop_layer, drop_wrapper
from pentad.formats.otlp.exchange import add_exchange
from pentad.formats.otlp.grouping import SpanGroup, grouped, run_id_of
from pentad.formats.otlp.labels import add_labels, stated_by
from pentad.formats.otlp.notes import Arrived, end_of, is_root, notes_in, notes_of, start_of
from pentad.model.run import (
    ABSURD_CLOCK,
    MISSING_ROOT,
    PARENT_CYCLE,
    TOKENS_LOWER_BOUND,
    Run,
    Span,
    children_by_parent,
)
from pentad.model.settings import TraceSettings

_NOTHING_NAMED = TraceSettings()


def runs_of(arrived: Iterable[Arrived], named: TraceSettings = _NOTHING_NAMED) -> list[Run]:
    """The runs that some spans make by themselves, each with its trace's id as `run_id`."""
    return [run for group in grouped(arrived) if (run := assemble(group, named))]


def assemble(group: SpanGroup, named: TraceSettings = _NOTHING_NAMED) -> Run | None:
    """None for spans that only set agents up or reset them. The spans become the run's own."""
    spans, tops, marks = _as_tree(group.spans)
    root = min(filter(is_root, tops), key=lambda top: top.parent_id is not None, default=None)
    if root is None:
        marks.append(MISSING_ROOT)
        root = (tops or spans)[0]
    elif team.is_housekeeping(root) or (len(spans) == 1 and "set_up" in notes_of(root)):
        return None
    noted = notes_in(spans)
    kinds = {name for notes in noted for name in notes}
    if "clock" in kinds:
        marks.append(ABSURD_CLOCK)
    if len(models := [span for span in spans if span.kind == "llm"]) > 1:
        models = drop_echoes(models)

    run = _run_around(root, spans, is_whole=MISSING_ROOT not in marks)
    run.run_id = run_id_of(group)
    if "runtime" in kinds:
        team.add_team(run, root, marks)
    is_partial = False
    if "calls" in kinds:
        run.spans = run.spans + join_calls(run.spans, requested_calls(spans))
    elif models and len(run.spans) == len(spans) and (told := calls_in_prompt(models, spans)):
        run.spans = spans + join_calls(spans, told)
        is_partial = len(models) == 1  # the call that asked for them is in another trace
    if ran := calls_run_within(models) if "ran" in kinds else []:
        run.spans = run.spans + join_calls(run.spans, ran)  # their span has the last call's usage
    if (is_partial or ran or hides_calls(spans, models)) and TOKENS_LOWER_BOUND not in marks:
        marks.append(TOKENS_LOWER_BOUND)
    stated = stated_by([notes_of(root), *noted])
    add_labels(run, root, stated)
    add_exchange(run, root, stated, named, marks)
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
    walk: list[tuple[Span, int, str | None, str]] = [(t, 0, None, "") for t in children[None]]
    enclosing = []
    for span, level, agent, aside in walk:
        depth[span.span_id] = level
        span.agent_name = span.agent_name or agent
        if span.kind == "llm" and span.span_id in children:
            drop_wrapper(span, children[span.span_id])
        if span.kind == "llm":
            span.overhead = bool(aside)
        if span.span_id in children:
            drop_events(span, children[span.span_id])
            if span.kind in ("llm", "tool", "retriever"):
                enclosing.append(span)
            aside = _aside(span, aside)
            walk += [(c, level + 1, span.agent_name, aside) for c in children[span.span_id]]

    # All are found before any is changed, and the innermost is settled first.
    for outer, within in [(span, _within(span, children)) for span in reversed(enclosing)]:
        if within:
            drop_layer(outer, within)

    ordered = sorted(spans, key=lambda s: (start_of(s), depth.get(s.span_id, 0), s.span_id))
    tops = [span for span in ordered if span.parent_id not in ids]
    return ordered, tops, [PARENT_CYCLE] if len(depth) < len(spans) else []


def _within(outer: Span, children: Mapping[str | None, list[Span]]) -> list[Span]:
    below = list(children[outer.span_id])
    for span in below:
        if span.kind == "other":
            below += children.get(span.span_id, ())
    return [span for span in below if span.kind == outer.kind]


def _aside(span: Span, inherited: str) -> str:
    """Why the model calls under a span are the framework's, if they are."""
    if inherited == "check" or "check" in notes_of(span):
        return "check"
    return "manager" if team.is_manager(span) or (inherited and span.kind != "agent") else ""


def _run_around(root: Span, spans: list[Span], *, is_whole: bool) -> Run:
    failed = root.error is not None or root.tool_error is not None
    run = Run(
        name=root.name,
        # Without its root, nobody knows whether the run got over a step that failed.
        status="crashed" if failed and is_whole else "completed",
        spans=spans,
    )
    if is_whole and root.latency_ms is not None:
        run.started_at, run.latency_ms = root.started_at, root.latency_ms
    return run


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
