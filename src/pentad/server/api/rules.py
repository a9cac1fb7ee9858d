"""Evaluation rules: which arriving traces, spans and threads are scored."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Query, Response

from pentad.model.rule import NOUNS, Rule, SpanType
from pentad.model.score import Target
from pentad.server.access import CallerWorkspace
from pentad.server.api.queries import NumberedQuery
from pentad.server.api.wire import BOTH, AnyCase, Id, Wire, api_router, ok

router = api_router("Evaluation rules")

DataModel = Annotated[Literal["TRACE", "SPAN", "THREAD"], AnyCase]
WireSpanType = Annotated[SpanType, AnyCase]
TARGETS: dict[str, Target] = {noun.upper(): target for target, noun in NOUNS.items()}

_RENAMED = {
    "data_model": "target",
    "metric_collection_id": "collection_id",
    "thread_timelimit": "idle_seconds",
    "overwrite_evals": "overwrite",
}
_CLEARED_BY_NULL = ("description", "span_type", "filters", "thread_timelimit")


class RuleEdit(Wire):
    name: str | None = None
    data_model: DataModel | None = None
    metric_collection_id: Id | None = None
    enabled: bool | None = None
    sample_rate: float | None = None
    span_type: WireSpanType | None = None
    filters: dict[str, Any] | None = None
    thread_timelimit: int | None = None
    overwrite_evals: bool | None = None
    description: str | None = None

    def changes(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        if self.data_model:
            given["data_model"] = TARGETS[self.data_model]
        return {
            _RENAMED.get(name, name): value
            for name, value in given.items()
            if value is not None or name in _CLEARED_BY_NULL
        }


class NewRule(RuleEdit):
    name: str
    data_model: DataModel
    metric_collection_id: Id


class RuleQuery(NumberedQuery):
    data_model: DataModel | None = None


@router.post(f"{BOTH}/evaluation-rules")
def create_rule(body: NewRule, workspace: CallerWorkspace) -> Response:
    """It applies to what arrives from now on. `metricCollectionId` also takes a name."""
    from pentad.evaluation.production import rules

    return ok(_reply(rules.create_rule(workspace, Rule(**body.changes()))))


@router.get(f"{BOTH}/evaluation-rules")
def list_rules(query: Annotated[RuleQuery, Query()], workspace: CallerWorkspace) -> Response:
    from pentad.evaluation.production import rules

    found = [_reply(rule) for rule in rules.list_rules(workspace)]
    found = [rule for rule in found if query.data_model in (None, rule["dataModel"])]
    page = found[query.offset : query.offset + query.page_size]
    return ok(query.reply("evaluationRules", page, len(found)))


@router.get(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def get_rule(rule_id: str, workspace: CallerWorkspace) -> Response:
    """By id or by name."""
    from pentad.evaluation.production import rules

    return ok(_reply(rules.get_rule(workspace, rule_id)))


@router.put(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def update_rule(rule_id: str, body: RuleEdit, workspace: CallerWorkspace) -> Response:
    """What the body leaves out stays, and null clears."""
    from pentad.evaluation.production import rules

    rule, changes = rules.get_rule(workspace, rule_id), body.changes()
    if changes.get("target", rule.target) != rule.target:
        rule = replace(rule, span_type=None, idle_seconds=None)
    return ok(_reply(rules.update_rule(workspace, replace(rule, **changes))))


@router.delete(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def delete_rule(rule_id: str, workspace: CallerWorkspace) -> Response:
    """Scores that it made stay."""
    from pentad.evaluation.production import rules

    return ok({"id": rules.delete_rule(workspace, rule_id).id})


def _reply(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "name": rule.name,
        "description": rule.description,
        "enabled": rule.enabled,
        "dataModel": NOUNS[rule.target].upper(),
        "metricCollectionId": rule.collection_id,
        "sampleRate": rule.sample_rate,
        "spanType": rule.span_type,
        "filters": rule.filters,
        "threadTimelimit": rule.idle_seconds,
        "overwriteEvals": rule.overwrite,
        "createdAt": rule.created_at,
        "updatedAt": rule.updated_at,
    }
