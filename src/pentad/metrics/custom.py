"""G-Eval and DAG definitions, as metrics."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from pentad.metrics.definition import Metric
from pentad.metrics.registry import MetricJudge, find_metric
from pentad.metrics.shapes.fields import view_of
from pentad.metrics.shapes.rating import rate
from pentad.metrics.shapes.tree import LONGEST_TEXT, Leaf, read_tree, walk
from pentad.model.case import Case, as_text
from pentad.model.custom_metric import CustomMetric, RubricBand
from pentad.model.errors import InputError
from pentad.model.score import Result
from pentad.model.settings import Settings

_PROMPT_VERSION = 1


def metric_from(definition: CustomMetric) -> Metric:
    """Raises InputError for a definition that cannot be run. The metric is not registered."""
    try:
        if not definition.name.strip():
            raise ValueError("it needs a name.")
        return _build(definition)
    except ValueError as error:
        raise InputError(f"Metric '{definition.name}': {error}") from None


def defined_by(given: dict[str, Any], multi_turn: bool) -> Metric:
    """From a definition that stands among other keys: in a DAG's node, or in arguments."""
    try:
        definition = CustomMetric.from_json(given, "its definition", lenient=True)
    except InputError as error:
        raise ValueError(str(error)) from None
    return _build(replace(definition, multi_turn=multi_turn))


def _build(definition: CustomMetric) -> Metric:
    """As `metric_from`, but raises a ValueError that does not name the metric."""
    return _g_eval(definition) if definition.dag is None else _dag(definition, definition.dag)


def _metric(definition: CustomMetric, function: Callable[..., Any], **fields: Any) -> Metric:
    meaning = as_text([_PROMPT_VERSION, asdict(replace(definition, id=None))])
    return Metric(
        name=definition.name,
        function=function,
        version=hashlib.sha256(meaning.encode()).hexdigest()[:8],
        multi_turn=definition.multi_turn,
        **fields,
    )


def _g_eval(definition: CustomMetric) -> Metric:
    view = view_of(definition.evaluation_params, definition.multi_turn)
    if not view.needs:
        raise ValueError(
            "it needs evaluation parameters: the fields to show the judge, such as actualOutput."
        )
    rubric = _checked_rubric(definition.rubric)
    low, high = (rubric[0].low, rubric[-1].high) if rubric else (0, 10)
    instructions = _instructions(definition, rubric)

    async def g_eval(case: Case, judge: MetricJudge) -> Result:
        if lacking := view.lacks(case):
            return lacking
        return await rate(judge, instructions, view.of(case), low=low, high=high)

    return _metric(
        definition,
        g_eval,
        description=definition.criteria or " ".join(definition.evaluation_steps),
        needs=view.needs,
        uses=("metadata",) if definition.multi_turn else (),
        supplied=("case", "judge"),
    )


def _instructions(definition: CustomMetric, rubric: list[RubricBand]) -> str:
    criteria = (definition.criteria or "").strip()
    steps = [step.strip() for step in definition.evaluation_steps if step.strip()]
    if not criteria and not steps:
        raise ValueError("it needs criteria or evaluation steps.")
    subject = "the assistant's side of the conversation" if definition.multi_turn else "the case"
    lines = [f"Rate {subject} by the standard below and by nothing else."]
    if criteria:
        lines.append(f"Standard: {criteria}")
    if steps:
        lines += ["Work through these steps:", *(f"{n}. {step}" for n, step in enumerate(steps, 1))]
    lines += [f"Score {band.low} to {band.high}: {band.expected_outcome}" for band in rubric]
    if len(text := "\n".join(lines)) > LONGEST_TEXT:
        raise ValueError(f"its criteria, steps and rubric are over {LONGEST_TEXT:,} characters.")
    return text


def _checked_rubric(rubric: tuple[RubricBand, ...]) -> list[RubricBand]:
    bands = sorted(rubric, key=lambda band: band.low)
    for band in bands:
        if not 0 <= band.low <= band.high <= 10:
            raise ValueError(
                f"the rubric's range {band.low} to {band.high} must rise within 0 to 10."
            )
    for lower, upper in pairwise(bands):
        if upper.low <= lower.high:
            raise ValueError(f"two ranges of the rubric overlap at {upper.low}.")
    if bands and bands[0].low == bands[-1].high:
        raise ValueError("the rubric allows one score only. Add a range.")
    return bands


def _dag(definition: CustomMetric, dag: dict[str, Any]) -> Metric:
    tree = read_tree(dag, definition.multi_turn, lambda child: _leaf(child, definition.multi_turn))

    async def decide(case: Case, judge: MetricJudge, settings: Settings) -> Result:
        return await walk(tree, case, judge, settings)

    read = [name for metric, _ in tree.leaves.values() for name in metric.uses]
    read += ["metadata"] if definition.multi_turn else []
    return _metric(
        definition,
        decide,
        description=definition.criteria or "A decision tree.",
        needs=tree.needs,
        uses=tuple(name for name in dict.fromkeys(read) if name not in tree.needs),
        supplied=("case", "judge", "settings"),
        calls=tree.longest_path,
    )


def _leaf(child: dict[str, Any], multi_turn: bool) -> Leaf:
    match child:
        case {"type": "geval"}:
            given = child | {"name": child.get("name") or "G-Eval", "dag": None}
            return defined_by(given, multi_turn), {}
        case {"type": "metric", "metric_class": str(class_name)}:
            metric = find_metric(class_name.removesuffix("Metric"))
            # A stored tree can arrive over HTTP, so it reaches neither users' code nor more trees.
            if not metric.builtin or "case" in metric.supplied or metric.multi_turn != multi_turn:
                raise ValueError(f"{metric.name} cannot end a branch of this DAG.")
            stored = child.get("kwargs")
            stored = stored if isinstance(stored, dict) else {}
            # DeepEval also stores settings of its own here, such as `async_mode`.
            arguments = {each.name: stored.get(each.name) for each in metric.arguments}
            metric.check_arguments(arguments)
            return metric, arguments
    raise ValueError("a child's `type` is node, geval, or metric with a `metric_class`.")
