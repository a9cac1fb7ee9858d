"""A span's tokens and cost, whatever its tracer counts apart."""

from typing import Any

from pentad.model.run import Span

# They stay among the span's attributes, since a span has no field for them.
_THINKING = (
    *("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"),
    *("llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens"),
)


def add_usage(span: Span, said: dict[str, Any], rest: dict[str, Any]) -> None:
    fresh, output = said.get("input_tokens"), said.get("output_tokens")
    span.cost_usd, span.tokens = said.get("cost"), said.get("total_tokens")
    if fresh is None and output is None:
        return
    if span.cost_usd == 0 and (fresh or output):  # what tracers say of a model with no known price
        span.cost_usd = None
    span.cached_tokens = said.get("cached_tokens", said.get("cache_reads_apart"))
    span.cache_write_tokens = said.get("cache_writes", said.get("cache_writes_apart"))
    span.output_tokens = output
    if fresh is not None:
        span.input_tokens = fresh + _left_out_of_input(said)
        if output is not None and span.tokens != span.input_tokens + output:
            span.output_tokens = output = output + _left_out_of_output(span, rest)
    if span.tokens is None or (fresh is not None and output is not None):
        span.tokens = (span.input_tokens or 0) + (output or 0)
    if span.cost_usd is None and (
        "cost_per_input_token" in said or "cost_per_output_token" in said
    ):
        span.cost_usd = _cost_at_own_prices(span, said)


def _left_out_of_input(said: dict[str, Any]) -> int:
    """The cached tokens that the input count does not include yet.

    The conventions include them. Under a provider's own names they are apart, unless the span's
    total shows otherwise. And a part cannot be larger than its whole.
    """
    fresh, total = said["input_tokens"], said.get("total_tokens")
    reads = said.get("cached_tokens", said.get("cache_reads_apart", 0))
    cached: int = reads + said.get("cache_writes_apart", 0)
    if cached > fresh:
        return cached
    if total is None:
        return 0 if "cached_tokens" in said else cached
    return cached if total == fresh + cached + said.get("output_tokens", 0) else 0


def _left_out_of_output(span: Span, rest: dict[str, Any]) -> int:
    """Gemini and xAI count thinking in the total alone. It is billed as output."""
    output, thinking = span.output_tokens or 0, 0
    for key in _THINKING:
        if type(count := rest.get(key)) is int and 0 < count < 10**12:
            thinking = count
    if not span.tokens:
        return thinking if thinking > output else 0
    excess = max(span.tokens - (span.input_tokens or 0) - output, 0)
    if thinking or not excess:
        return min(excess, thinking)
    may_be_cached = any("cache" in key and value for key, value in rest.items())
    return 0 if may_be_cached else excess


def _cost_at_own_prices(span: Span, said: dict[str, Any]) -> float | None:
    priced = [
        (span.input_tokens, said.get("cost_per_input_token")),
        (span.output_tokens, said.get("cost_per_output_token")),
    ]
    costs = [None if price is None else n * price for n, price in priced if n is not None]
    return None if None in costs else sum(cost or 0.0 for cost in costs)
