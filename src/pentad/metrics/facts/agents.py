"""What each agent of a run did and spent."""

from pentad.metrics.facts.calls import UNNAMED
from pentad.metrics.facts.usage import cost_of_spend, spends
from pentad.model.facts import OVERHEAD_AGENT, AgentUse
from pentad.model.run import Run, Span
from pentad.model.settings import Settings


def agent_use(run: Run, settings: Settings, calls: list[Span]) -> list[AgentUse]:
    uses: dict[str, AgentUse] = {}

    def use_of(span: Span) -> AgentUse:
        name = OVERHEAD_AGENT if span.is_overhead else span.agent_name or span.agent_role or UNNAMED
        return uses.get(name) or uses.setdefault(name, AgentUse(name))

    for span in run.spans:
        if span.is_turn:
            use_of(span).turns += 1
    for span in calls:
        use_of(span).tool_calls += 1

    unpriced = []
    for spend in spends(run):
        use = use_of(spend.span)
        if spend.tokens is not None:
            use.total_tokens = (use.total_tokens or 0) + spend.tokens
        if (cost := cost_of_spend(spend, run, settings)) is None:
            unpriced.append(use)
        else:
            use.cost_usd = (use.cost_usd or 0.0) + cost
    for use in unpriced:
        use.cost_usd = None

    if run.overhead_tokens and OVERHEAD_AGENT not in uses:
        uses[OVERHEAD_AGENT] = AgentUse(OVERHEAD_AGENT, total_tokens=run.overhead_tokens)
    elif len(uses) == 1 and run.cost_usd is not None:
        # The run's reported cost is this agent's, and outranks the price table.
        next(iter(uses.values())).cost_usd = run.cost_usd
    return list(uses.values())
