"""Tracers repeat a call's usage on the spans that enclose it. This finds the repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

from pentad.model.run import Span


@dataclass(slots=True)
class Spend:
    """What one call used. A wrapper round the call may be the one that knows its model or cost."""

    span: Span
    tokens: int | None
    model_name: str | None
    cost_usd: float | None


def drop_repeats(spans: Sequence[Span], found: dict[int, Spend]) -> None:
    """Remove the spans whose usage is that of calls below them."""
    if len(found) < 2 or not _may_nest(spans, found):
        return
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
