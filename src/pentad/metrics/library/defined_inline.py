"""G-Eval and DAG with the definition in their arguments, so that one collection file holds it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

import orjson

from pentad.metrics.custom import defined_by
from pentad.metrics.definition import Metric
from pentad.metrics.registry import MetricJudge, metric, run_metric
from pentad.model.case import Case, as_text
from pentad.model.score import Result
from pentad.model.settings import Settings


def _defined(name: str, multi_turn: bool, arguments: Mapping[str, Any]) -> Metric:
    return _built(name, multi_turn, as_text(arguments))


@lru_cache(maxsize=128)
def _built(name: str, multi_turn: bool, arguments: str) -> Metric:
    given = orjson.loads(arguments)
    default_params = () if multi_turn else ("input", "actual_output")
    params = given.get("evaluation_params") or default_params
    return defined_by(given | {"name": name, "evaluation_params": params}, multi_turn)


def _register(prefix: str, multi_turn: bool) -> None:
    subject = "a conversation" if multi_turn else "a case"

    def check(arguments: Mapping[str, Any]) -> None:
        _defined(prefix + ("DAG" if "dag" in arguments else "G-Eval"), multi_turn, arguments)

    async def g_eval(
        case: Case,
        judge: MetricJudge,
        *,
        criteria: Annotated[str | None, "What a good case is like."] = None,
        evaluation_steps: Annotated[list[str] | None, "Steps for the judge to follow."] = None,
        evaluation_params: Annotated[list[str] | None, "The fields to show the judge."] = None,
        rubric: Annotated[Any, "A list of {scoreRange: [low, high], expectedOutcome}."] = None,
    ) -> Result:
        arguments = {
            "criteria": criteria,
            "evaluation_steps": evaluation_steps,
            "evaluation_params": evaluation_params,
            "rubric": rubric,
        }
        defined = _defined(f"{prefix}G-Eval", multi_turn, arguments)
        return await run_metric(
            defined, case, judge=judge.judge, include_reason=judge.include_reason
        )

    async def decide(
        case: Case,
        judge: MetricJudge,
        settings: Settings,
        *,
        dag: Annotated[dict[str, Any], "The tree, as {nodes: {id: node}}."],
    ) -> Result:
        defined = _defined(f"{prefix}DAG", multi_turn, {"dag": dag})
        return await run_metric(
            defined, case, judge=judge.judge, settings=settings, include_reason=judge.include_reason
        )

    g_eval.__doc__ = f"A judge's rating of {subject} by your own criteria."
    decide.__doc__ = f"The score at which your own decision tree arrives for {subject}."
    metric(f"{prefix}G-Eval", multi_turn=multi_turn, check=check)(g_eval)
    metric(f"{prefix}DAG", multi_turn=multi_turn, check=check, calls=2)(decide)


_register("", multi_turn=False)
_register("Conversational ", multi_turn=True)
