"""One rating of a whole case."""

from pentad.metrics.registry import MetricJudge
from pentad.metrics.shapes.replies import ask, scale
from pentad.model.score import Scored, Skipped


async def rate(
    judge: MetricJudge,
    instructions: str,
    data: dict[str, object],
    *,
    low: int = 0,
    high: int = 1,
    unless: str | None = None,
) -> Scored | Skipped:
    """The rating, moved onto 0 to 1. `unless` is a condition under which the case is skipped."""
    instructions += f"\nGive a score from {low} (worst) to {high} (best)"
    instructions += f", or null if {unless}." if unless else "."
    reply = await ask(judge, instructions, data, ("score", scale(low, high, or_null=bool(unless))))
    if reply["score"] is None:
        return Skipped(f"The judge found that {unless}.")
    return Scored((reply["score"] - low) / (high - low), reply.get("reason") or None)
