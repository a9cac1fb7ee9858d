"""What online evaluation wants scored. Ingest asks in order to queue a job, and the job asks
again, of the trace as it has become and the rules as they then stand.

Ingest holds the write lock, so it runs no filter: it leaves those to one job for all its traces.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from pentad.metric_collections.builtin import find_collection
from pentad.model.case import Case, Children, case_from_run, case_from_span, children_in
from pentad.model.collection import Collection
from pentad.model.rule import Rule
from pentad.model.run import Run, Span
from pentad.model.score import Target
from pentad.model.selection import Selection
from pentad.model.thread import Visit
from pentad.production.sampling import drawn, sampled_metrics
from pentad.scoring.thread_case import case_from_visit
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.queue.jobs import NewJob, enqueue
from pentad.store.runs.categories import CATEGORIES
from pentad.store.runs.ids import matching
from pentad.store.runs.records import load_runs
from pentad.store.scoring.rules import load_rules
from pentad.store.scoring.scores import thread_scores
from pentad.text.masking import digest, mask
from pentad.workspace import Workspace

log = logging.getLogger("pentad.online")

MOST_NAMES_LOOKED_UP = 100  # in one request, so that made-up names cannot slow ingest


class Item(NamedTuple):
    run: Run  # of a thread, the first of its visit
    span: Span | None = None

    @property
    def key(self) -> tuple[str, str | None]:
        """A trace's or a span's, as `matching` gives it."""
        return mask(str(self.run.run_id)), mask(str(self.span.span_id)) if self.span else None


@dataclass(frozen=True, slots=True)
class Wanted:
    """One item, and the metrics that it should have scores for."""

    target: Target
    item: Item
    collection: Collection
    overwrite: bool = False
    rule_id: str | None = None
    visit: Visit | None = None  # the part of a thread that is to be scored


def cases_of(wanted: Sequence[Wanted]) -> Iterator[Case]:
    children: dict[str | None, Children] = {}
    for one in wanted:
        run, span = one.item
        if one.visit:
            yield case_from_visit(one.visit)
        elif span is None:
            yield case_from_run(run)
        else:
            if run.run_id not in children:
                children[run.run_id] = children_in(run)
            yield case_from_span(run, span, children[run.run_id])


def items_in(run: Run, target: Target) -> list[Item]:
    """The trace itself, or its spans: not the steps that pentad added, which have no id."""
    if target == "run":
        return [Item(run)]
    return [Item(run, span) for span in run.spans if span.span_id]


class Rulebook:
    """A project's rules, and the collections that they and its traces name, for one transaction."""

    def __init__(self, tx: Tx, project_id: int) -> None:
        self._tx, self._project_id = tx, project_id
        self._collections: dict[str, Collection | None] = {}
        self.rules = [rule for rule in load_rules(tx, project_id) if rule.enabled]

    def of_trace(self, run: Run, rules: Sequence[Rule] | None = None) -> Iterator[Wanted]:
        """In order of precedence: what an item names itself, then the rules, oldest first."""
        if run.metric_collection:
            yield from self._named("run", Item(run), run.metric_collection)
        for span in run.spans:
            if span.metric_collection and span.span_id:
                yield from self._named("span", Item(run, span), span.metric_collection)
        for rule in self.rules if rules is None else rules:
            picks = self.picks(rule, run)
            if rule.where and (picks := list(picks)):
                met = self.matching(rule, [str(run.run_id)])
                picks = (one for one in picks if one.item.key in met)
            yield from picks

    def picks(self, rule: Rule, run: Run) -> Iterable[Wanted]:
        """What the rule draws of a trace, before its filters are asked."""
        for item in items_in(run, rule.target) if rule.target != "thread" else ():
            if collection := self.draw(rule, _id_of(item.key)):
                yield Wanted(rule.target, item, collection, rule.overwrite, rule.id)

    def matching(self, rule: Rule, ids: Sequence[str]) -> set[tuple[str, str | None]]:
        traces = Selection(project_id=self._project_id, production=True)
        return matching(self._tx, traces.where(*rule.where), rule.target, ids)

    def of_thread(self, visits: Sequence[Visit]) -> Iterator[Wanted]:
        """The last visit, and any other that a trace has reached since the rule last saw it."""
        thread_id = str(visits[0].runs[0].thread_id)
        made = thread_scores(self._tx, self._project_id, thread_id, earlier=True)
        scored_at = {(score.collection, score.visit_at): score.created_at for score in made}
        for rule in self.rules:
            collection = rule.target == "thread" and self.draw(rule, thread_id)
            if not collection or (rule.where and not self.matching(rule, [thread_id])):
                continue
            for visit in visits:
                seen_at = scored_at.get((collection.name, visit.at), rule.created_at)
                if visit is visits[-1] or seen_at is None or visit.arrived_at > seen_at:
                    item = Item(visit.runs[0])
                    yield Wanted("thread", item, collection, rule.overwrite, rule.id, visit)

    def draw(self, rule: Rule, item_id: str) -> Collection | None:
        """The rule's collection with the metrics that this item is drawn for, if there are any."""
        if not drawn(item_id, rule.sample_rate, f"rule {rule.id}"):
            return None
        return _sampled(self._collection(rule.collection_id), item_id)

    def _named(self, target: Target, item: Item, name: str) -> Iterator[Wanted]:
        if name not in self._collections and len(self._collections) >= MOST_NAMES_LOOKED_UP:
            return
        collection = self._collection(name)
        if collection is None or collection.multi_turn:
            _warn_once(self._project_id, name[:200])
        elif sampled := _sampled(collection, _id_of(item.key)):
            yield Wanted(target, item, sampled)

    def _collection(self, name_or_id: str) -> Collection | None:
        if name_or_id not in self._collections:
            self._collections[name_or_id] = find_collection(self._tx, self._project_id, name_or_id)
        return self._collections[name_or_id]


def _id_of(key: tuple[str, str | None]) -> str:
    """As stored, so that the draw is the same before and after."""
    return key[0] if key[1] is None else "/".join(map(str, key))


def _sampled(collection: Collection | None, item_id: str) -> Collection | None:
    if collection is None or not (metrics := sampled_metrics(collection, item_id)):
        return None
    return replace(collection, metrics=tuple(metrics))


@lru_cache(maxsize=1000)
def _warn_once(project_id: int, name: str) -> None:
    log.warning("A trace names '%s', which is no single-turn collection. It is not scored.", name)


def queue_online_jobs(tx: Tx, workspace: Workspace, runs: Sequence[Run]) -> None:
    """For runs that have just arrived or grown. A job that is there already starts its wait over.

    Waits count from now, by the store's clock: a client's clock decides nothing.
    """
    traces = [run for run in runs if run.batch_id is None and run.status != "running"]
    if not traces:
        return
    rulebook, waits = Rulebook(tx, workspace.project_id), workspace.settings.online
    plain = [rule for rule in rulebook.rules if not rule.where]
    filtered = [rule for rule in rulebook.rules if rule.where]
    jobs, undecided = [], []
    for run in traces:
        if any(rulebook.of_trace(run, plain)):
            jobs.append(_trace_job(workspace, run))
        elif any(any(rulebook.picks(rule, run)) for rule in filtered):
            undecided.append(str(run.run_id))
    jobs += [_job("match", 0, run_ids=some) for some in chunks(undecided)]
    # A thread's filters are about all of its traces, so they are left to the job.
    thread_rules = [rule for rule in rulebook.rules if rule.target == "thread"]
    thread_ids = {mask(run.thread_id) for run in traces if run.thread_id} if thread_rules else ()
    for rule in thread_rules:
        wait = rule.idle_seconds or waits.thread_idle_seconds
        jobs += [
            _job("score", wait, thread_id=thread_id, rule_id=str(rule.id))
            for thread_id in thread_ids
            if rulebook.draw(rule, thread_id)
        ]
    enqueue(tx, workspace.project_id, jobs)


def waits_for_results(rule: Rule) -> bool:
    """Whether its filters name what a trace may get only after it has arrived."""
    named = (CATEGORIES[one.category] for each in rule.where for one in each.conditions)
    return rule.enabled and any(category.is_late for category in named)


def queue_rated(tx: Tx, project_id: int, run_ids: Iterable[str | None]) -> None:
    """For runs that have just been rated or labelled, which a rule's filters may ask about."""
    if any(map(waits_for_results, load_rules(tx, project_id))):
        jobs = [_job("match", 0, run_ids=some) for some in chunks(filter(None, run_ids))]
        enqueue(tx, project_id, jobs)


async def match_traces(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "match" job: queue those of some new traces that a rule with filters wants scored."""

    def due(tx: Tx) -> list[NewJob]:
        rulebook = Rulebook(tx, workspace.project_id)
        wanted = {
            key[0]
            for rule in rulebook.rules
            if rule.where and rule.target != "thread"
            for key in rulebook.matching(rule, payload["run_ids"])
            if rulebook.draw(rule, _id_of(key))
        }
        chosen = workspace.runs(sorted(wanted))
        return [_trace_job(workspace, run) for run in load_runs(tx, chosen, with_spans=False)]

    if jobs := await workspace.store.aread(due):
        await workspace.store.awrite(lambda tx: enqueue(tx, workspace.project_id, jobs))


def _trace_job(workspace: Workspace, run: Run) -> NewJob:
    waits = workspace.settings.online
    wait = max(waits.quiet_seconds, 0 if run.is_whole else waits.rootless_seconds)
    return _job("score", wait, run_id=str(run.run_id))


def _job(kind: str, wait: float, **payload: object) -> NewJob:
    return NewJob(kind, digest(payload), payload, wait)
