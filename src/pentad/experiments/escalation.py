"""A cheap agent's work, its gate's and a stronger agent's, as one run that carries every cost."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from pentad.experiments.gates import GateRuling
from pentad.metrics.facts.cascade import TIERS
from pentad.metrics.facts.usage import cost_of_spend, spends, tokens_of
from pentad.model.run import Run, Span
from pentad.model.settings import Settings
from pentad.model.usage import whole_sum

_SUMMED = ("input_tokens", "output_tokens", "total_tokens", "cost_usd")
_COORDINATES = ("model_name", "temperature", "seed", "max_messages")


def append_steps(run: Run, steps: Iterable[Span]) -> None:
    """After every step and result that the run has. Steps with no number yet get the next."""
    last = max((span.result_seq or span.seq for span in run.spans), default=0)
    for span in steps:
        span.seq = last + (span.seq or 1)
        span.result_seq = span.result_seq and last + span.result_seq
        run.spans.append(span)


def kept(cheap: Run, ruling: GateRuling, name: str, settings: Settings) -> Run:
    """The completed run, with the gate that let its answer stand."""
    run = replace(cheap, spans=[], escalated=False)
    append_steps(run, _steps(cheap, name, settings) if ruling.usage.calls else cheap.spans)
    _add_gate(run, ruling)
    _note_tiers(ruling, cheap, None)
    return run


def escalated(
    cheap: Run, strong: Run, ruling: GateRuling, names: tuple[str, str], settings: Settings
) -> Run:
    """Both have been completed. The answer is the strong one's, the coordinates the cheap one's."""
    run = replace(strong, spans=[], escalated=True, started_at=cheap.started_at)
    for name in (*_SUMMED, "latency_ms", "total_turns"):
        setattr(run, name, whole_sum([getattr(cheap, name), getattr(strong, name)]))
    handoff = Span(
        kind="handoff",
        agent_name=names[0],
        selected_next_agent=names[1],
        selector_reason={"reason_code": "escalation", "summary": ruling.verdict.content},
    )
    append_steps(run, _steps(cheap, names[0], settings))
    _add_gate(run, ruling)
    _note_tiers(ruling, cheap, strong)
    append_steps(run, [handoff])
    append_steps(run, _steps(strong, names[1], settings))
    run.overhead_tokens = None  # the steps give it
    for name in _COORDINATES:
        setattr(run, name, getattr(cheap, name))
    run.marks = sorted({*(cheap.marks or ()), *(strong.marks or ())}) or None
    return run


def _note_tiers(ruling: GateRuling, cheap: Run, strong: Run | None) -> None:
    """What the joined run could not tell apart afterwards."""
    margin = ruling.check.margin
    tiers = {
        "cheap_errored": cheap.status != "completed",
        "cheap_cost_usd": cheap.cost_usd,
        "gate_cost_usd": ruling.usage.cost_usd if ruling.usage.calls else 0.0,
        "strong_cost_usd": strong.cost_usd if strong else None,
        "gate_margin": None if margin is None else round(margin, 12),
        "gate_threshold": ruling.check.threshold,
    }
    ruling.verdict.attributes = {TIERS: {k: v for k, v in tiers.items() if v is not None}}
    if strong and cheap.status == "completed":
        ruling.verdict.input = cheap.output or ""


def _add_gate(run: Run, ruling: GateRuling) -> None:
    """The user waits and pays for the gate as for the agents. Its calls are overhead."""
    run.latency_ms = whole_sum([run.latency_ms, ruling.latency_ms])
    if (usage := ruling.usage).calls:
        calls = Span(
            kind="llm",
            span_id=secrets.token_hex(8),
            name="gate",
            agent_name=ruling.verdict.agent_name,
            overhead=True,
            model_name="unknown" if usage.cost_usd is None else None,  # not the agent's price
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=usage.cost_usd,
            latency_ms=ruling.latency_ms,
        )
        spent = (usage.input_tokens, usage.output_tokens, tokens_of(calls), usage.cost_usd)
        for name, amount in zip(_SUMMED, spent, strict=True):
            setattr(run, name, whole_sum([getattr(run, name), amount]))
        run.overhead_tokens = None  # the steps give it
        append_steps(run, [calls])
    append_steps(run, [ruling.verdict])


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
