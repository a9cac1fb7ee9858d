"""Create, find, edit and delete a project's evaluation rules."""

from dataclasses import replace
from typing import get_args

from pentad.metric_collections.stored import get_collection, update_collection
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.model.names import check_name, name_key
from pentad.model.rule import NOUNS, Rule
from pentad.model.run import SpanType
from pentad.production.filters import checked_filter
from pentad.store.engine.database import Tx
from pentad.store.runs.ids import ids_in, matching
from pentad.store.scoring.collections import COLLECTIONS, lock_definitions
from pentad.store.scoring.rules import load_rules, remove_rule, save_rule
from pentad.text.masking import mask
from pentad.workspace import Workspace

MOST_RULES = 200  # every arriving trace may be held against each
RECENT = 1000


def list_rules(workspace: Workspace) -> list[Rule]:
    """Newest first."""
    with workspace.store.read() as tx:
        return load_rules(tx, workspace.project_id)[::-1]


def get_rule(workspace: Workspace, name_or_id: str) -> Rule:
    return _find(list_rules(workspace), name_or_id)


def delete_rule(workspace: Workspace, name_or_id: str) -> Rule:
    """Its scores stay, and what it has queued is dropped."""
    rule = get_rule(workspace, name_or_id)
    with workspace.store.write() as tx:
        remove_rule(tx, workspace.project_id, str(rule.id))
    return rule


def recent_matches(workspace: Workspace, rule: Rule) -> tuple[int, int]:
    """How many recent traces, spans or threads meet its conditions, and of how many."""
    traces = workspace.traces
    with workspace.store.read() as tx:
        ids = ids_in(tx, traces, threads=rule.target == "thread", most=RECENT)
        matched = matching(tx, traces.where(*rule.where), rule.target, ids)
        return len(matched), len(matching(tx, traces, rule.target, ids))


def _find(rules: list[Rule], name_or_id: str) -> Rule:
    named = (rule for rule in rules if name_key(rule.name) == name_key(name_or_id))
    found = next((rule for rule in rules if rule.id == name_or_id), None) or next(named, None)
    if found is None:
        hint = did_you_mean(name_or_id, [rule.name for rule in rules])
        raise NotFoundError(f"There is no rule '{name_or_id}'.{hint}")
    return found


def store_rule(workspace: Workspace, rule: Rule) -> Rule:
    """As a new one, or over the one with its id if `updated_at` is None or still the stored one."""
    rule = _checked(rule)
    old = get_rule(workspace, rule.id) if rule.id else None
    # A filter that was stored under looser limits must not keep its rule from being switched off.
    if old is None or (old.filters, old.target) != (rule.filters, rule.target):
        rule = replace(rule, filters=checked_filter(rule.filters, rule.target))
    collection = get_collection(workspace, rule.collection_id)
    if collection.multi_turn != (rule.target == "thread"):
        needed = "single-turn" if collection.multi_turn else "multi-turn"
        raise InputError(
            f"A {NOUNS[rule.target]} rule needs a {needed} collection, "
            f"which '{collection.name}' is not."
        )
    if collection.id is None:  # a built-in one is stored, for the rule to refer to
        collection = update_collection(workspace, collection)
    rule, project_id = replace(rule, collection_id=str(collection.id)), workspace.project_id
    with workspace.store.write() as tx:
        _check_against_others(tx, project_id, rule)
        rule_id = save_rule(tx, project_id, rule)
        return _find(load_rules(tx, project_id), rule_id)


def _checked(rule: Rule) -> Rule:
    rule = Rule.from_json({"name": mask(rule.name)}, "The rule", base=rule)
    check_name("A rule's", rule.name)
    check_span_type(rule.span_type, rule.target)
    if rule.idle_seconds is not None and rule.target != "thread":
        raise InputError("Only a thread rule has an idle time (threadTimelimit). Leave it out.")
    return rule


def check_span_type(span_type: str | None, target: str) -> None:
    if span_type is not None and target != "span":
        raise InputError("A span type applies only where spans are scored. Leave it out.")
    if span_type not in (None, *get_args(SpanType)):
        raise InputError(f"A span type is one of {', '.join(get_args(SpanType))}.")


def _check_against_others(tx: Tx, project_id: int, rule: Rule) -> None:
    lock_definitions(tx, project_id)
    stored = load_rules(tx, project_id)
    if rule.id is not None and rule.updated_at not in (None, _find(stored, rule.id).updated_at):
        raise ConflictError(f"Rule '{rule.name}' has just been edited. Read it, and edit it again.")
    if not COLLECTIONS.find(tx, project_id, rule.collection_id):
        raise NotFoundError("The rule's collection has just been deleted. Name another.")
    others = [other for other in stored if other.id != rule.id]
    if len(others) >= MOST_RULES:
        raise InputError(f"A project can have {MOST_RULES} rules. Delete or merge some.")
    for other in others:
        if name_key(other.name) == name_key(rule.name):
            raise ConflictError(f"There is a rule '{other.name}' already. Choose another name.")
        both_on = rule.enabled and other.enabled and rule.target == "thread"
        if both_on and other.collection_id == rule.collection_id:
            raise ConflictError(
                f"The thread rule '{other.name}' uses this collection already. "
                "Edit that rule, or switch it off."
            )
