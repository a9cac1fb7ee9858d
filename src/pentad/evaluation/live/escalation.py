"""A cheap agent's work and a stronger one's, as one run that carries both costs."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from pentad.metrics.facts.usage import cost_of_spend, spends
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from pentad.model.usage import whole_sum

_SUMMED = ("input_tokens", "output_tokens", "total_tokens", "cost_usd", "latency_ms")
_COORDINATES = ("model_name", "temperature", "seed", "max_messages")


def append_steps(run: Run, steps: Iterable[Span]) -> None:
    """After every step and result that the run has. Steps with no number yet get the next."""
    last = max((span.result_seq or span.seq for span in run.spans), default=0)
    for span in steps:
        span.seq = last + (span.seq or 1)
        span.result_seq = span.result_seq and last + span.result_seq
        run.spans.append(span)


def escalated(
    cheap: Run, strong: Run, verdict: Span, names: tuple[str, str], settings: Settings
) -> Run:
    """Both have been completed. The answer is the strong one's, the coordinates the cheap one's."""
    run = replace(strong, spans=[], escalated=True, started_at=cheap.started_at)
    handoff = Span(
        kind="handoff",
        agent_name=names[0],
        selected_next_agent=names[1],
        selector_reason={"reason_code": "escalation", "summary": verdict.content},
    )
    for steps in (_steps(cheap, names[0], settings), [verdict], [handoff]):
        append_steps(run, steps)
    append_steps(run, _steps(strong, names[1], settings))
    for name in (*_SUMMED, "total_turns"):
        setattr(run, name, whole_sum([getattr(cheap, name), getattr(strong, name)]))
    run.overhead_tokens = None  # the steps give it
    for name in _COORDINATES:
        setattr(run, name, getattr(cheap, name))
    run.marks = sorted({*(cheap.marks or ()), *(strong.marks or ())}) or None
    return run


def _steps(part: Run, agent: str, settings: Settings) -> list[Span]:
    """Steps that hold the part's answer and its whole spend, each priced by its own model."""
    spent = spends(part)
    for spend in spent:
        spend.span.cost_usd = cost_of_spend(spend, part, settings)
        spend.span.model_name = spend.model_name or part.model_name or "unknown"
    if spent:
        return part.spans
    # With no usage at all, a traced model call makes the run's total a lower bound.
    answer = Span(
        kind="llm",
        span_id=secrets.token_hex(8),
        agent_name=agent,
        content=None if any(span.is_turn for span in part.spans) else part.output,
        model_name=part.model_name or "unknown",
        input_tokens=part.input_tokens,
        output_tokens=part.output_tokens,
        tokens=part.total_tokens,
        cost_usd=part.cost_usd,
        started_at=part.started_at,
        latency_ms=part.latency_ms,
    )
    append_steps(part, [answer])
    return part.spans
