"""What a job that `wanted.queue_online_jobs` queued is to score, once its wait is over."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pentad.model.names import name_key
from pentad.model.selection import Selection
from pentad.production.wanted import Rulebook, Wanted, waits_for_results
from pentad.store.engine.database import Tx
from pentad.store.runs.records import load_runs
from pentad.store.runs.visits import load_visits
from pentad.store.scoring.rules import load_rules
from pentad.store.scoring.scores import item_key


def wanted_by_rules(project_id: int, payload: dict[str, Any], tx: Tx) -> list[Wanted]:
    """A trace that has gone quiet, and its spans; or a thread that has been idle for as long as
    one rule asks.
    """
    rulebook = Rulebook(tx, project_id)
    if "run_id" in payload:
        runs = load_runs(tx, Selection(project_id=project_id, run_ids=[payload["run_id"]]))
        return _without_repeats(one for run in runs for one in rulebook.of_trace(run))
    visits = load_visits(tx, project_id, payload["thread_id"])
    wanted = _without_repeats(rulebook.of_thread(visits) if visits else ())
    return [one for one in wanted if one.rule_id == payload["rule_id"]]


def wanted_after_scores(project_id: int, payload: dict[str, Any], tx: Tx) -> list[Wanted]:
    """What the rules that filter on results want, now that the others have scored the trace."""
    late = {rule.id for rule in load_rules(tx, project_id) if waits_for_results(rule)}
    if not late or "run_id" not in payload:
        return []
    return [one for one in wanted_by_rules(project_id, payload, tx) if one.rule_id in late]


def _without_repeats(wanted: Iterable[Wanted]) -> list[Wanted]:
    """An item has one score for each metric, so the first collection to ask for it has it."""
    taken: set[tuple[str, str]] = set()
    kept = []
    for one in wanted:
        item = _wanted_item(one)
        metrics = [m for m in one.collection.active if (item, name_key(m.metric)) not in taken]
        taken.update((item, name_key(setting.metric)) for setting in metrics)
        if metrics:
            kept.append(replace(one, collection=replace(one.collection, metrics=tuple(metrics))))
    return kept


def _wanted_item(wanted: Wanted) -> str:
    run, span = wanted.item
    span_id, visit_at = span.span_id if span else None, wanted.visit.at if wanted.visit else None
    return item_key(wanted.target, run.run_id, span_id, run.thread_id, visit_at)
