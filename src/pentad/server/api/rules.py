"""Evaluation rules: which arriving traces, spans and threads are scored."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Body, Query

from pentad.model.filter import equal
from pentad.model.rule import DataModel, Rule
from pentad.production import rules
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.queries import ListQuery
from pentad.server.api.wire import BOTH, Ok, api_router, ok
from pentad.store.engine.paging import Page
from pentad.workspace import Workspace

router = api_router("Evaluation rules")

_EXAMPLE = Rule(name="Answers", collection_id="rag", filters=equal({"Environment": "production"}))
RuleBody = Annotated[dict[str, Any], Body(examples=[_EXAMPLE.to_json()])]


class RuleQuery(ListQuery):
    data_model: DataModel | None = None


@router.post(f"{BOTH}/evaluation-rules")
def create_rule(body: RuleBody, workspace: CallerWorkspace) -> Ok[shapes.definitions.SavedRule]:
    """It applies to what arrives from now on. `metricCollectionId` also takes a name."""
    return _saved(workspace, rules.store_rule(workspace, _read(body)))


@router.get(f"{BOTH}/evaluation-rules")
def list_rules(
    query: Annotated[RuleQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.definitions.Rules]:
    found = [
        rule for rule in rules.list_rules(workspace) if query.data_model in (None, rule.target)
    ]
    page = Page(found[query.paging.skip :][: query.page_size], None, len(found))
    return ok(query.reply("evaluationRules", page.of(Rule.to_json)))


@router.get(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def get_rule(rule_id: str, workspace: CallerWorkspace) -> Ok[shapes.definitions.Rule]:
    """By id or by name."""
    return ok(rules.get_rule(workspace, rule_id).to_json())


@router.put(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def update_rule(
    rule_id: str, body: RuleBody, workspace: CallerWorkspace
) -> Ok[shapes.definitions.SavedRule]:
    """What the body leaves out stays, and null clears."""
    rule = rules.get_rule(workspace, rule_id)
    if _read(body, rule).target != rule.target:
        rule = replace(rule, span_type=None, idle_seconds=None)
    return _saved(workspace, rules.store_rule(workspace, _read(body, rule)))


@router.delete(f"{BOTH}/evaluation-rules/{{rule_id:path}}")
def delete_rule(rule_id: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    """Scores that it made stay."""
    return ok({"id": rules.delete_rule(workspace, rule_id).id})


def _read(body: dict[str, Any], base: Rule | None = None) -> Rule:
    return Rule.from_json(body, "The rule", base=base, lenient=True)


def _saved(workspace: Workspace, rule: Rule) -> Ok[Any]:
    matched, recent = rules.recent_matches(workspace, rule)
    return ok(rule.to_json() | {"recentMatches": matched, "recentItems": recent})
