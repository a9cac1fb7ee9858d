"""The figures of one run as metrics, so that a collection can hold a line on any axis."""

import asyncio
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pentad.figures.figure import Figure, defined_figures
from pentad.figures.terms import ALWAYS
from pentad.metrics.facts.derivation import derive
from pentad.metrics.registry import metric
from pentad.model.facts import STATED_FACTS, stated_facts
from pentad.model.run import Run
from pentad.model.score import Failed, Result, Scored, Skipped
from pentad.model.settings import Settings

# A `rate` is its own score. A `fault` is a flag that should be off. An `amount` needs a limit.
Kind = Literal["rate", "fault", "amount"]

_SCORING = {
    "rate": "",
    "fault": " Scores 1 if it did not happen.",
    "amount": " Needs `max` or `min`.",
}


def _is_flag(figure: Figure) -> bool:
    return figure.method == "rate" and figure.formula.out_of is None


def kind_of(figure: Figure) -> Kind:
    if figure.better == "lower":
        return "fault" if _is_flag(figure) else "amount"
    return "rate" if figure.unit in ("share", "score") else "amount"


async def measure(figure: Figure, run: Run, settings: Settings) -> float | Skipped | Failed:
    """What the figure is on a board of this run alone."""
    from pentad.figures.runs import Runs  # a listing of the metrics does without numpy

    if run.status == "running":
        return Skipped("The run has not ended.")
    if figure.formula.facts <= STATED_FACTS.keys():
        facts = stated_facts(run)
    else:
        facts = (await asyncio.to_thread(derive, run, settings)).facts  # it may run a grader's SQL
    alone = Runs.of_one(facts)
    values, sizes = alone.parts(figure)
    value, size = float(values[0]), 1.0 if sizes is None else float(sizes[0])
    if size and not math.isnan(value):
        return value / size
    if run.grade_error and figure.of_grades and alone.count(figure.due):
        return Failed(run.grade_error)
    return Skipped(f"{figure.metric} is not measured for this run.", not figure.optional)


def _register(figure: Figure) -> None:
    kind = kind_of(figure)
    if figure.presumed:
        figure = replace(figure, formula=replace(figure.formula, if_any=ALWAYS))

    def check(limits: Mapping[str, Any]) -> None:
        low, high = limits["min"], limits["max"]
        if kind == "amount" and low is None and high is None:
            raise ValueError("it is no rate, so it needs a limit, such as `arguments: {max: N}`.")
        if low is not None and high is not None and low > high:
            raise ValueError(f"`min` ({low:g}) is above `max` ({high:g}), so nothing could pass.")

    async def score(
        run: Run,
        settings: Settings,
        *,
        max: Annotated[float | None, "Score 1 at or below this, and 0 above it."] = None,
        min: Annotated[float | None, "Score 1 at or above this, and 0 below it."] = None,
    ) -> Result:
        value = await measure(figure, run, settings)
        if not isinstance(value, float):
            return value
        said = str(value == 1).lower() if _is_flag(figure) else f"{value:,.10g}"
        found = f"{figure.metric} is {said}"
        if max is not None and value > max:
            return Scored(0.0, f"{found}, above the maximum of {max:,.10g}.")
        if min is not None and value < min:
            return Scored(0.0, f"{found}, below the minimum of {min:,.10g}.")
        if max is not None or min is not None:
            return Scored(1.0, f"{found}, within its limit.")
        return Scored(1 - value if kind == "fault" else value, f"{found}.")

    source = f"The board's `{figure.name}`, for one run. " if figure.on_board else ""
    score.__doc__ = source + figure.meaning + _SCORING[kind]
    metric(figure.metric, axis=figure.axis, check=check)(score)


for _figure in defined_figures():
    if _figure.metric:
        _register(_figure)
