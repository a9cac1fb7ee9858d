"""A run's steps: an overview of them all by agent, and one page of them to read."""

from collections.abc import Callable
from dataclasses import dataclass

from pentad.model.run import Run, Span
from pentad.server.web.words import _, later

STEPS_PER_PAGE = 200
MARKS_PER_LANE = 120
MOST_LANES = 10
DEEPEST = 6

KINDS = {
    "message": later("message"),
    "llm": later("model call"),
    "thought": later("thought"),
    "final_answer": later("final answer"),
    "tool": later("tool"),
    "retriever": later("retrieval"),
    "handoff": later("handoff"),
    "selector": later("next speaker"),
    "verdict": later("verdict"),
    "agent": later("agent"),
    "other": later("step"),
}


_SHOWN: dict[str, Callable[[Span], bool]] = {
    "": lambda span: not _is_plumbing(span),
    "all": lambda span: True,
    "problems": lambda span: span.call_failed,
    "tools": lambda span: span.is_call,
    "messages": lambda span: not span.is_call and bool(span.content),
}


@dataclass(frozen=True, slots=True)
class StepView:
    number: int
    span: Span
    who: str
    kind: str
    failed: bool
    depth: int
    bar: tuple[float, float] | None  # its start and length, in percent of the run's time


@dataclass(frozen=True, slots=True)
class StepMark:
    number: int
    page: int
    shape: str  # said, call, handoff or failed


@dataclass(frozen=True, slots=True)
class TimelineView:
    n_steps: int
    n_plumbing: int
    n_failed: int
    steps: list[StepView]
    more: bool
    slots: int
    lanes: dict[str, dict[int, StepMark]]  # by agent and slot; in a long run, steps share a slot


def timeline_of(run: Run, show: str, page: int, only: int | None) -> TimelineView:
    spans = [span for span in run.spans if _is_step(span)]
    n_told = sum(map(_SHOWN[""], spans))
    wanted = _SHOWN["all" if only or not (show or n_told) else show]
    chosen = [at for at, span in enumerate(spans) if wanted(span) and only in (None, at + 1)]
    depths = _depths(spans)
    times = [
        (start := span.started_at.timestamp() * 1000, start + (span.latency_ms or 0))
        for span in spans
        if span.started_at
    ]
    first = min((time[0] for time in times), default=0)
    length = max((time[1] for time in times), default=0) - first

    def step(at: int) -> StepView:
        span, bar = spans[at], None
        if span.started_at and length > 0:
            began = 100 * (span.started_at.timestamp() * 1000 - first) / length
            bar = round(min(began, 99), 2), round(max(1, 100 * (span.latency_ms or 0) / length), 2)
        depth = depths.get(span.span_id, 0)
        return StepView(at + 1, span, _who(span), _(KINDS[span.kind]), span.call_failed, depth, bar)

    slots = min(len(spans), MARKS_PER_LANE)
    return TimelineView(
        n_steps=len(spans),
        n_plumbing=sum(map(_is_plumbing, spans)) if n_told else 0,
        n_failed=sum(span.call_failed for span in spans),
        steps=[step(at) for at in chosen[(page - 1) * STEPS_PER_PAGE : page * STEPS_PER_PAGE]],
        more=len(chosen) > page * STEPS_PER_PAGE,
        slots=slots,
        lanes=_lanes(spans, slots),
    )


def _is_step(span: Span) -> bool:
    if span.eval_meta and span.eval_meta.verifier:
        return False  # pentad's own verdict: no part of the run, and shown with the answer
    # A chat log's call for a tool and nothing else is told by the tool's own step.
    told = span.content or span.input or span.error or span.tokens or span.span_id
    return span.kind != "llm" or bool(told or span.latency_ms)


def _is_plumbing(span: Span) -> bool:
    """A framework's own step, with nothing to read."""
    return span.kind == "other" and not (span.content or span.input or span.error or span.tokens)


def _who(span: Span) -> str:
    return (span.agent_name or span.agent_role or "")[:60]


def _depths(spans: list[Span]) -> dict[str | None, int]:
    """A span that comes before its parent starts at the margin, so a cycle cannot matter."""
    depths: dict[str | None, int] = {}
    for span in spans:
        if span.span_id is not None:
            depths[span.span_id] = min(DEEPEST, depths.get(span.parent_id, -1) + 1)
    return depths


def _lanes(spans: list[Span], slots: int) -> dict[str, dict[int, StepMark]]:
    lanes: dict[str, dict[int, StepMark]] = {}
    others, told = _("others"), 0
    for at, span in enumerate(spans):
        if _is_plumbing(span):
            continue
        who = _who(span) or others
        lane = lanes.setdefault(who if who in lanes or len(lanes) < MOST_LANES else others, {})
        slot, failed = at * slots // len(spans), span.call_failed
        if slot not in lane or (failed and lane[slot].shape != "failed"):
            shape = "call" if span.is_call else "handoff" if span.selected_next_agent else "said"
            lane[slot] = StepMark(at + 1, told // STEPS_PER_PAGE + 1, "failed" if failed else shape)
        told += 1
    return lanes
