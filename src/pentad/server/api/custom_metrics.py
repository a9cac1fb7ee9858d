"""Custom metrics: G-Eval and DAG definitions, which are data and never code."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import Field
from pydantic.alias_generators import to_camel, to_snake

from pentad.metric_collections import custom_metrics
from pentad.metrics.shapes.fields import WIRE_NAMES
from pentad.model.collection import MOST_METRICS
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import InputError
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import BOTH, Ok, Wire, api_router, ok
from pentad.store.scoring.collections import CUSTOM_METRICS, lock_definitions

router = api_router("Custom metrics")

_EXAMPLE = {"name": "Tone", "criteria": "Is it polite?", "evaluationParams": ["actualOutput"]}
MetricBody = Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]

_UNKNOWN_TO_CLIENTS = ("chatbot_role", "user_description")


@router.post(f"{BOTH}/metrics")
def create_metric(
    body: MetricBody, workspace: CallerWorkspace
) -> Ok[shapes.definitions.CustomMetric]:
    definition = CustomMetric.from_json(body, "The metric")
    return ok(_reply(custom_metrics.store_custom_metric(workspace, definition)))


class Metrics(Wire):
    metrics: Annotated[list[dict[str, Any]], Field(max_length=MOST_METRICS, fail_fast=True)]


@router.post("/v1/metrics/batch")
@router.post("/v2/metrics-batch")
def create_metrics(body: Metrics, workspace: CallerWorkspace) -> Ok[shapes.definitions.NewMetrics]:
    """G-Eval metrics, all or none. Those whose names exist are passed over."""
    definitions = [
        CustomMetric.from_json(each, f"metrics[{n}]") for n, each in enumerate(body.metrics)
    ]
    for definition in definitions:
        if definition.dag is not None:
            raise InputError(f"'{definition.name}' is a DAG. Create it with POST /v2/metrics.")
        custom_metrics.check_custom_metric(definition)
    with workspace.store.write() as tx:
        lock_definitions(tx, workspace.project_id)
        made = [
            custom_metrics.save_custom_metric(tx, workspace.project_id, definition)
            for definition in definitions
            if not CUSTOM_METRICS.find(tx, workspace.project_id, definition.name)
        ]
    return ok({"ids": [each.id for each in made], "metrics": [_reply(each) for each in made]})


@router.get(f"{BOTH}/metrics")
def list_metrics(workspace: CallerWorkspace) -> Ok[shapes.definitions.CustomMetrics]:
    """The custom ones only."""
    return ok({"metrics": [_reply(each) for each in custom_metrics.list_custom_metrics(workspace)]})


@router.get("/v1/metric/{metric_id:path}")
@router.get(f"{BOTH}/metrics/{{metric_id:path}}")
def get_metric(metric_id: str, workspace: CallerWorkspace) -> Ok[shapes.definitions.CustomMetric]:
    """By id or by name."""
    return ok(_reply(custom_metrics.get_custom_metric(workspace, metric_id)))


@router.put(f"{BOTH}/metrics/{{metric_id:path}}")
def update_metric(
    metric_id: str, body: MetricBody, workspace: CallerWorkspace
) -> Ok[shapes.definitions.CustomMetric]:
    """What the body leaves out stays."""
    stored = custom_metrics.get_custom_metric(workspace, metric_id)
    changed = CustomMetric.from_json(body, "The metric", base=stored)
    return ok(_reply(custom_metrics.store_custom_metric(workspace, changed)))


def _reply(metric: CustomMetric) -> dict[str, Any]:
    stated = metric.to_json()
    names = [to_snake(name.replace(" ", "_")) for name in metric.evaluation_params]
    return {
        "id": metric.id,
        "name": metric.name,
        "algorithm": metric.algorithm,
        "multiTurn": metric.multi_turn,
        **{key: stated.get(key) for key in ("criteria", "evaluationSteps", "rubric", "dag")},
        "requiredParameters": [
            to_camel(WIRE_NAMES.get(name, name))
            for name in names
            if name not in _UNKNOWN_TO_CLIENTS
        ],
        "questions": None,
        "promptConfig": None,
    }
