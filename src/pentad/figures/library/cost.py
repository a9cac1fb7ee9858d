"""What did it take?"""

from functools import partial

from pentad.figures.figure import Formula, fact_as_metric, figure
from pentad.figures.terms import fact

cost = partial(figure, axis="cost", better="lower")
tokens = partial(cost, method="mean", unit="tokens", needs="token counts")
dollars = partial(cost, method="mean", unit="usd", needs="costs, or a priced model")
checking = partial(cost, better=None, due=fact.n_claims > 0, optional=True)


@tokens("Tokens per success", needs="token counts and a success", of_grades=True, headline=True)
def tokens_per_success() -> Formula:
    """Tokens of all graded runs, failed ones too, divided by the successes."""
    return Formula(fact.total_tokens, out_of=fact.success)


@dollars(
    "Cost per success",
    needs="costs or prices, and a success",
    of_grades=True,
    beside="tokens_per_success",
)
def cost_per_success() -> Formula:
    """Dollars spent on all graded runs, divided by the successes."""
    return Formula(fact.cost_usd, out_of=fact.success)


@tokens("Tokens per run", metric="total_tokens", stands_in=True)
def avg_tokens() -> Formula:
    """Mean of input plus output tokens."""
    return Formula(fact.total_tokens)


@dollars("Cost per run", metric="cost_usd", stands_in=True)
def avg_cost() -> Formula:
    """Mean cost in dollars."""
    return Formula(fact.cost_usd)


@cost("Framework overhead", needs="`overhead_tokens`", method="score", metric="overhead_rate")
def overhead_rate() -> Formula:
    """Share of tokens that the framework spent on choosing speakers and routing."""
    return Formula(fact.overhead_tokens, out_of=fact.total_tokens)


@cost("Escalations", needs="`pentad run --escalate-to`", metric="escalated")
def escalation_rate() -> Formula:
    """Share of runs that a stronger agent took over."""
    return Formula(fact.escalated)


@checking(
    "Cost of checking",
    needs="verdicts with a cost",
    method="total",
    unit="usd",
    metric="verify_cost_usd",
)
def verify_cost_usd() -> Formula:
    """Dollars spent on verdicts in all. Only a gate's are part of a run's cost."""
    return Formula(fact.verify_cost_usd)


@checking("Time per verdict", needs="timed verdicts", method="mean", unit="ms")
def avg_verify_latency() -> Formula:
    """Mean time that the verifier took for a verdict."""
    return Formula(fact.verify_latency_ms, out_of=fact.n_timed_verdicts)


fact_as_metric("input_tokens", "cost", "Tokens read by the run's models.")
fact_as_metric("output_tokens", "cost", "Tokens written by the run's models.")
fact_as_metric("overhead_tokens", "cost", "Tokens spent by the framework.")
