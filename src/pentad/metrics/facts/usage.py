"""Tokens and cost, with each model call counted once."""

from pentad.metrics.facts.nested_usage import Spend, drop_repeats
from pentad.model.prices import cost_of
from pentad.model.run import TOKENS_LOWER_BOUND, Run, Span
from pentad.model.settings import Settings
from pentad.model.usage import whole_sum

# Counts that stay among a span's attributes when it is read, under the names that tracers use.
_CACHE_READS = (
    "gen_ai.usage.cache_read_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.cached_tokens",
)
_CACHE_WRITES = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens"),
    *("gen_ai.usage.cache_write_tokens", "gen_ai.usage.details.cache_write_tokens"),
    "llm.token_count.prompt_details.cache_write",
)


def tokens_of(span: Span) -> int | None:
    if span.input_tokens is not None and span.output_tokens is not None:
        return span.input_tokens + span.output_tokens
    if span.tokens is not None:
        return span.tokens
    return span.output_tokens if span.input_tokens is None else span.input_tokens


def spends(run: Run) -> list[Spend]:
    """The agents' and the framework's calls. A user's and a verifier's are not the run's."""
    found = {}
    for place, span in enumerate(run.spans):
        tokens = tokens_of(span)
        if tokens is not None or span.cost_usd is not None:
            found[place] = Spend(span, tokens, span.model_name, span.cost_usd)
    drop_repeats(run.spans, found)
    return [each for each in found.values() if each.span.is_agents and each.span.kind != "verdict"]


def cost_of_spend(spend: Spend, run: Run, settings: Settings) -> float | None:
    if spend.cost_usd is not None:
        return spend.cost_usd
    span = spend.span
    if spend.tokens == 0:
        return 0.0
    output_tokens = span.output_tokens
    if output_tokens is None and span.kind != "llm" and spend.model_name:
        output_tokens = 0 if spend.tokens == span.input_tokens else None  # an embedding
    return cost_of(
        spend.model_name or run.model_name,
        span.input_tokens,
        output_tokens,
        span.cached_tokens,
        settings,
        span.started_at or run.started_at,
        cache_write_tokens=span.cache_write_tokens,
        provider=_provider_of(span),
    )


def _provider_of(span: Span) -> str | None:
    provider = (span.attributes or {}).get("provider")
    return provider if isinstance(provider, str) else None


def _complete_cache_use(span: Span) -> None:
    if not span.attributes or span.input_tokens is None:
        return
    for field, names in (("cached_tokens", _CACHE_READS), ("cache_write_tokens", _CACHE_WRITES)):
        counts = (span.attributes.get(name) for name in names)
        if getattr(span, field) is None:
            setattr(
                span, field, next((n for n in counts if type(n) is int and 0 < n < 2**40), None)
            )
    in_cache = (span.cached_tokens or 0) + (span.cache_write_tokens or 0)
    if in_cache > span.input_tokens:  # a part is no larger than its whole, so these were apart
        span.input_tokens += in_cache
        span.tokens = tokens_of(span)


def _forget_empty_usage(run: Run) -> bool:
    """No text comes of 0 tokens in and 0 out: that is a client which was told no usage.

    Returns whether a call of the agents was one.
    """
    if run.output and (run.input_tokens, run.output_tokens) == (0, 0):
        run.input_tokens = run.output_tokens = None
        run.total_tokens, run.cost_usd = run.total_tokens or None, run.cost_usd or None
    empty = [
        span
        for span in run.spans
        if (span.input_tokens, span.output_tokens) == (0, 0)
        and span.error is None
        and (span.kind == "llm" or (span.is_turn and span.content))
    ]
    for span in empty:
        span.input_tokens = span.output_tokens = None
        span.tokens, span.cost_usd = span.tokens or None, span.cost_usd or None
    # One that has an id may wrap a call that tells, which `_has_silent_call` looks into.
    return any(span.is_agents and span.span_id is None and not span.tokens for span in empty)


def _has_silent_call(run: Run, counted: list[Spend]) -> bool:
    """Whether a traced model call succeeded and told no usage, as some streams do."""
    told_tokens = any(spend.tokens is not None for spend in counted)
    silent = [
        span
        for span in run.spans
        if span.kind == "llm"
        and span.span_id
        and tokens_of(span) is None
        and (span.cost_usd is None or told_tokens)
        and span.error is None
        and span.is_agents
    ]
    if not silent:
        return False
    # It is accounted for if it wraps a call that tells, or if a counted span encloses it.
    wrappers = {
        span.parent_id for span in run.spans if tokens_of(span) is not None or span.cost_usd
    }
    counted_ids = {s.span.span_id for s in counted if s.tokens is not None or not told_tokens} - {
        None
    }
    return any(s.parent_id not in counted_ids and s.span_id not in wrappers for s in silent)


def _tells_one_side(span: Span) -> bool:
    one_side = (span.input_tokens is None) != (span.output_tokens is None)
    told = span.input_tokens or span.output_tokens
    return span.kind == "llm" and span.error is None and one_side and span.tokens in (None, told)


def known_cost(run: Run, settings: Settings) -> float | None:
    """Of the calls that have a price, for a run whose whole cost is unknown."""
    return sum(cost_of_spend(spend, run, settings) or 0 for spend in spends(run)) or None


def complete_usage(run: Run, settings: Settings) -> None:
    untold = _forget_empty_usage(run)
    for span in run.spans:
        _complete_cache_use(span)
    spent = spends(run)
    counted = [spend for spend in spent if spend.tokens is not None]
    total = sum(spend.tokens or 0 for spend in counted) if counted else None
    if run.model_name is None:
        run.model_name = _main_model(run, counted)
    if run.total_tokens is None:
        stated = run.input_tokens is not None and run.output_tokens is not None
        run.total_tokens = (run.input_tokens or 0) + (run.output_tokens or 0) if stated else total

    # Where the run states another total than its spans add up to, they are only part of it.
    spans_are_whole = bool(spent) and total == run.total_tokens
    if spans_are_whole:
        halved = any(_tells_one_side(spend.span) for spend in counted)
        if counted and not halved:
            _complete_split(run, counted)
        if untold or halved or _has_silent_call(run, spent):
            if TOKENS_LOWER_BOUND not in (run.marks or ()):
                run.marks = [*(run.marks or ()), TOKENS_LOWER_BOUND]
            spans_are_whole = False
    if run.overhead_tokens is None and counted:
        overhead = sum(spend.tokens or 0 for spend in counted if spend.span.is_overhead)
        if overhead or (spans_are_whole and TOKENS_LOWER_BOUND not in (run.marks or ())):
            run.overhead_tokens = overhead

    if run.cost_usd is None and spans_are_whole:
        run.cost_usd = whole_sum(cost_of_spend(spend, run, settings) for spend in spent)
    elif run.cost_usd is None and total != run.total_tokens:
        run.cost_usd = cost_of(
            run.model_name,
            run.input_tokens,
            run.output_tokens,
            sum(spend.span.cached_tokens or 0 for spend in counted),
            settings,
            run.started_at,
            cache_write_tokens=sum(spend.span.cache_write_tokens or 0 for spend in counted),
            provider=next(filter(None, map(_provider_of, run.spans)), None),
        )


def _complete_split(run: Run, counted: list[Spend]) -> None:
    inputs = sum(spend.span.input_tokens or 0 for spend in counted)
    outputs = sum(spend.span.output_tokens or 0 for spend in counted)
    if inputs + outputs == run.total_tokens:  # else some call gave a bare total
        run.input_tokens = inputs if run.input_tokens is None else run.input_tokens
        run.output_tokens = outputs if run.output_tokens is None else run.output_tokens


def _main_model(run: Run, counted: list[Spend]) -> str | None:
    """The model that the agents spent most tokens on."""
    tokens: dict[str, int] = {}
    for spend in counted:
        if spend.model_name and not spend.span.is_overhead:
            tokens[spend.model_name] = tokens.get(spend.model_name, 0) + (spend.tokens or 0)
    if tokens:
        return max(sorted(tokens), key=tokens.__getitem__)
    return next((span.model_name for span in run.spans if span.model_name and span.is_turn), None)
