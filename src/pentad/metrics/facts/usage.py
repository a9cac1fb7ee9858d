"""Tokens and cost, with each model call counted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pentad.model.prices import cost_of
from pentad.model.run import TOKENS_LOWER_BOUND, Run, Span
from pentad.model.settings import Settings


@dataclass(slots=True)
class Spend:
    """What one call used. A wrapper round the call may be the one that knows its model or cost."""

    span: Span
    tokens: int | None
    model_name: str | None
    cost_usd: float | None

    @property
    def is_overhead(self) -> bool:
        return self.span.overhead or self.span.kind == "selector"


def tokens_of(span: Span) -> int | None:
    if span.input_tokens is not None and span.output_tokens is not None:
        return span.input_tokens + span.output_tokens
    if span.tokens is not None:
        return span.tokens
    return span.output_tokens if span.input_tokens is None else span.input_tokens


def whole_sum(parts: Iterable[float | None]) -> float | None:
    """None unless there are parts and every one is known."""
    total = None
    for part in parts:
        if part is None:
            return None
        total = part if total is None else total + part
    return total


def spends(run: Run) -> list[Spend]:
    """The agents' and the framework's calls. A user's and a verifier's are not the run's."""
    found = {}
    for place, span in enumerate(run.spans):
        tokens = tokens_of(span)
        if tokens is not None or span.cost_usd is not None:
            found[place] = Spend(span, tokens, span.model_name, span.cost_usd)
    if len(found) > 1 and _may_nest(run.spans, found):
        _drop_repeats(run.spans, found)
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
    )


def _may_nest(spans: Sequence[Span], found: dict[int, Spend]) -> bool:
    """False in the usual case, where no span that states usage has a child."""
    stating = {spend.span.span_id for spend in found.values()} - {None}
    return not stating.isdisjoint([span.parent_id for span in spans])


def _parents(spans: Sequence[Span]) -> dict[int, int]:
    place_of = {span.span_id: place for place, span in enumerate(spans) if span.span_id}
    return {
        place: place_of[span.parent_id]
        for place, span in enumerate(spans)
        if span.parent_id and span.parent_id in place_of
    }


def _children_first(spans: Sequence[Span], parents: dict[int, int]) -> list[int]:
    """Cuts each cycle of `parents`, at a place that does not depend on the order of arrival."""
    waiting = [0] * len(spans)
    for parent in parents.values():
        waiting[parent] += 1
    order: list[int] = []

    def climb(place: int) -> None:
        while waiting[place] == 0:
            waiting[place] = -1
            order.append(place)
            if place not in parents:
                return
            place = parents[place]
            waiting[place] -= 1

    for place in range(len(spans)):
        climb(place)
    in_cycles = (place for place, count in enumerate(waiting) if count > 0)
    for top in sorted(in_cycles, key=lambda at: (spans[at].kind == "llm", spans[at].span_id)):
        if waiting[top] > 0:
            bottom = parents.pop(top)
            waiting[bottom] -= 1
            climb(bottom)
    return order


@dataclass(slots=True)
class _Branch:
    """The calls at and under one span."""

    tokens: int | None
    billed_usd: float
    unbilled: list[Spend]  # those with no reported cost

    def absorb(self, other: "_Branch") -> None:
        if other.tokens is not None:
            self.tokens = (self.tokens or 0) + other.tokens
        self.billed_usd += other.billed_usd
        if len(other.unbilled) > len(self.unbilled):  # copy the shorter list
            self.unbilled, other.unbilled = other.unbilled, self.unbilled
        self.unbilled += other.unbilled

    def learn_from(self, wrapper: Spend) -> None:
        """Take the model or the cost that only a span which repeats these calls states."""
        if len(self.unbilled) == 1:
            self.unbilled[0].model_name = self.unbilled[0].model_name or wrapper.model_name
        if self.unbilled and wrapper.cost_usd and wrapper.cost_usd >= self.billed_usd:
            weights = [spend.tokens or 1 for spend in self.unbilled]
            rest, whole = wrapper.cost_usd - self.billed_usd, sum(weights)
            for spend, weight in zip(self.unbilled, weights, strict=True):
                spend.cost_usd = rest * (weight / whole)
            self.billed_usd, self.unbilled = wrapper.cost_usd, []


def _repeats(own: Spend, children: list[_Branch]) -> bool:
    sizes = [child.tokens for child in children if child.tokens is not None]
    if own.tokens is None or not sizes:
        return own.tokens is None
    # Some wrappers state their last call only. A model call that fits neither is one of its own.
    return own.span.kind != "llm" or own.tokens == sum(sizes) or own.tokens in sizes


def _drop_repeats(spans: Sequence[Span], found: dict[int, Spend]) -> None:
    """Remove the spans whose usage is that of calls below them."""
    parents = _parents(spans)
    below: dict[int, list[_Branch]] = {}
    for place in _children_first(spans, parents):
        own, children = found.get(place), below.pop(place, [])
        repeats = bool(own and children and _repeats(own, children))
        if own and not repeats:
            unbilled = [own] if own.cost_usd is None else []
            children.append(_Branch(own.tokens, own.cost_usd or 0.0, unbilled))
        if not children:
            continue
        branch = children.pop()
        for child in children:
            branch.absorb(child)
        if own and repeats:
            del found[place]
            if own.tokens in (None, branch.tokens):
                branch.learn_from(own)
        if place in parents:
            below.setdefault(parents[place], []).append(branch)


def _has_silent_call(run: Run, counted: list[Spend]) -> bool:
    """Whether a traced model call succeeded and told no usage, as some streams do."""
    silent = [
        span
        for span in run.spans
        if span.kind == "llm"
        and span.span_id
        and tokens_of(span) is None
        and span.error is None
        and span.is_agents
    ]
    if not silent:
        return False
    # It is accounted for if it wraps a call that tells, or if a counted span encloses it.
    wrappers = {span.parent_id for span in run.spans if tokens_of(span) is not None}
    counted_ids = {spend.span.span_id for spend in counted} - {None}
    return any(s.parent_id not in counted_ids and s.span_id not in wrappers for s in silent)


def complete_usage(run: Run, settings: Settings) -> None:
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
    if spans_are_whole and counted:
        _complete_split(run, counted)
        if _has_silent_call(run, counted):
            if TOKENS_LOWER_BOUND not in (run.marks or ()):
                run.marks = [*(run.marks or ()), TOKENS_LOWER_BOUND]
            spans_are_whole = False
    if run.overhead_tokens is None and counted:
        overhead = sum(spend.tokens or 0 for spend in counted if spend.is_overhead)
        if overhead or (spans_are_whole and TOKENS_LOWER_BOUND not in (run.marks or ())):
            run.overhead_tokens = overhead

    if run.cost_usd is None and spans_are_whole:
        run.cost_usd = whole_sum(cost_of_spend(spend, run, settings) for spend in spent)
    elif run.cost_usd is None and total != run.total_tokens:
        cached = sum(spend.span.cached_tokens or 0 for spend in counted)
        run.cost_usd = cost_of(
            run.model_name, run.input_tokens, run.output_tokens, cached, settings, run.started_at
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
        if spend.model_name and not spend.is_overhead:
            tokens[spend.model_name] = tokens.get(spend.model_name, 0) + (spend.tokens or 0)
    if tokens:
        return max(sorted(tokens), key=tokens.__getitem__)
    return next((span.model_name for span in run.spans if span.model_name and span.is_turn), None)
