"""What did it take?"""

from functools import partial

from pentad.board.figure import Figure

cost = partial(Figure, axis="cost", better="lower", method="mean")

FIGURES = [
    cost(
        name="tokens_per_success",
        label="Tokens per success",
        meaning="Tokens of all graded runs, failed ones too, divided by the successes.",
        needs="token counts and a success",
        values="total_tokens",
        out_of="success",
        of_grades=True,
        unit="tokens",
        headline=True,
    ),
    cost(
        name="cost_per_success",
        label="Cost per success",
        meaning="Dollars spent on all graded runs, divided by the successes.",
        needs="costs or prices, and a success",
        values="cost_usd",
        out_of="success",
        of_grades=True,
        unit="usd",
        beside="tokens_per_success",
    ),
    cost(
        name="avg_tokens",
        label="Tokens per run",
        meaning="Mean of input plus output tokens.",
        needs="token counts",
        values="total_tokens",
        unit="tokens",
    ),
    cost(
        name="avg_cost",
        label="Cost per run",
        meaning="Mean cost in dollars.",
        needs="costs, or a priced model",
        values="cost_usd",
        unit="usd",
    ),
    cost(
        name="overhead_rate",
        label="Framework overhead",
        meaning="Share of tokens that the framework spent on choosing speakers and routing.",
        needs="`overhead_tokens`",
        values="overhead_tokens",
        out_of="total_tokens",
        method="score",
    ),
    cost(
        name="escalation_rate",
        label="Escalations",
        meaning="Share of runs that a stronger agent took over.",
        needs="`pentad run --escalate-to`",
        values="escalated",
        method="rate",
    ),
    cost(
        name="verify_cost_usd",
        label="Cost of checking",
        better=None,
        meaning="Dollars spent on verdicts in all. Only a gate's are part of a run's cost.",
        needs="verdicts with a cost",
        values="verify_cost_usd",
        due=lambda runs: runs["n_claims"] > 0,
        method="total",
        unit="usd",
    ),
    cost(
        name="avg_verify_latency",
        label="Time per verdict",
        better=None,
        meaning="Mean time that the verifier took for a verdict.",
        needs="timed verdicts",
        values="verify_latency_ms",
        out_of="n_timed_verdicts",
        due=lambda runs: runs["n_claims"] > 0,
        unit="ms",
    ),
]
