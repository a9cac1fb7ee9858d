"""Create, find, edit and delete a project's evaluation rules."""

from dataclasses import replace
from typing import get_args

from pentad.evaluation.collections.stored import get_collection, update_collection
from pentad.evaluation.production.filters import checked_filters
from pentad.evaluation.workspace import Workspace
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.model.names import check_name, name_key
from pentad.model.rule import NOUNS, Rule, SpanType
from pentad.store.collections import COLLECTIONS, lock_definitions
from pentad.store.database import Tx
from pentad.store.rules import load_rules, remove_rule, save_rule
from pentad.text.masking import mask

MOST_RULES = 200  # every arriving trace is held against each
LONGEST_DESCRIPTION = 10_000
LONGEST_IDLE_SECONDS = 30 * 86_400


def list_rules(workspace: Workspace) -> list[Rule]:
    """Newest first."""
    with workspace.store.read() as tx:
        return load_rules(tx, workspace.project_id)[::-1]


def get_rule(workspace: Workspace, name_or_id: str) -> Rule:
    return _find(list_rules(workspace), name_or_id)


def create_rule(workspace: Workspace, rule: Rule) -> Rule:
    return _save(workspace, replace(rule, id=None))


def update_rule(workspace: Workspace, rule: Rule) -> Rule:
    """Overwrite the one with its id, if `updated_at` is None or still the stored one."""
    return _save(workspace, rule)


def delete_rule(workspace: Workspace, name_or_id: str) -> Rule:
    """Its scores stay, and what it has queued is dropped."""
    rule = get_rule(workspace, name_or_id)
    with workspace.store.write() as tx:
        remove_rule(tx, workspace.project_id, str(rule.id))
    return rule


def _find(rules: list[Rule], name_or_id: str) -> Rule:
    named = (rule for rule in rules if name_key(rule.name) == name_key(name_or_id))
    found = next((rule for rule in rules if rule.id == name_or_id), None) or next(named, None)
    if found is None:
        hint = did_you_mean(name_or_id, [rule.name for rule in rules])
        raise NotFoundError(f"There is no rule '{name_or_id}'.{hint}")
    return found


def _save(workspace: Workspace, rule: Rule) -> Rule:
    rule = _checked(rule)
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
    name = mask(rule.name.strip())
    check_name("A rule's", name)
    if len(rule.description or "") > LONGEST_DESCRIPTION:
        raise InputError(f"A rule's description can have {LONGEST_DESCRIPTION:,} characters.")
    if not 0 <= rule.sample_rate <= 1:
        raise InputError(f"A rule's sample rate is from 0 to 1, not {rule.sample_rate}.")
    check_span_type(rule.span_type, rule.target)
    if rule.idle_seconds is not None and rule.target != "thread":
        raise InputError("Only a thread rule has an idle time (threadTimelimit). Leave it out.")
    if rule.idle_seconds is not None and not 1 <= rule.idle_seconds <= LONGEST_IDLE_SECONDS:
        raise InputError(f"A thread's idle time is from 1 to {LONGEST_IDLE_SECONDS:,} seconds.")
    return replace(rule, name=name, filters=checked_filters(rule.filters, rule.target))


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
