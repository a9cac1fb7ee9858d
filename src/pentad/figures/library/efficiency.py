"""Did it end cleanly?"""

from functools import partial

from pentad.figures.figure import Formula, fact_as_metric, figure
from pentad.figures.terms import fact

efficiency = partial(figure, axis="efficiency", better="lower")
latency = partial(efficiency, needs="`latency_ms` or timestamps", unit="ms")
amount = partial(efficiency, method="mean", unit="number")


@efficiency(
    "Runs stopped by the message cap",
    needs="events or `terminated_by`",
    metric="looped",
    headline=True,
)
def loop_rate() -> Formula:
    """Share of runs that were cut off by a cap on messages, turns or steps."""
    # A file may name only the endings that went wrong, so its other runs count as not looped.
    return Formula(fact.looped.otherwise(0), if_any=fact.looped.known)


@latency("95th-percentile latency", method="p95", headline=True)
def p95_latency() -> Formula:
    """The time that 95% of runs stay within, linearly interpolated."""
    return Formula(fact.latency_ms)


@latency("Median latency", method="median")
def p50_latency() -> Formula:
    """The time that half of the runs stay within."""
    return Formula(fact.latency_ms)


@amount("Turns per run", needs="events or `total_turns`", metric="total_turns")
def avg_turns() -> Formula:
    """Mean number of times that an agent spoke."""
    return Formula(fact.total_turns)


@efficiency("Crashes and timeouts", needs="a finished run", metric="errored", stands_in=True)
def error_rate() -> Formula:
    """Share of runs that crashed or timed out."""
    return Formula(fact.errored)


fact_as_metric("latency_ms", "efficiency", "Milliseconds from start to end.")
fact_as_metric("tool_calls", "efficiency", "Calls of any tool.")
fact_as_metric("tool_errors", "efficiency", "Tool calls that failed or returned nothing.")
