"""Test runs: open one, and add cases that the server is to score or that the client has scored."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pentad.ingest.record import prepare, record
from pentad.model.collection import Collection
from pentad.model.errors import InputError, NotFoundError
from pentad.model.records import stated
from pentad.model.run import EXTRAS, Run
from pentad.model.score import Score
from pentad.model.settings import Settings
from pentad.model.test_run import TestRun
from pentad.scoring.on_demand import Items, check_fit, request_scores, request_summary
from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import assess_job, enqueue
from pentad.store.runs.records import Prepared
from pentad.store.scoring import test_runs
from pentad.store.scoring.scores import save_scores
from pentad.tasks.join import task_id_of
from pentad.text.masking import digest, mask
from pentad.workspace import Workspace

LONGEST_NAME_STEM = 100
# By deepeval, for want of a name.
_NAMED_BY_PLACE = re.compile(r"(?:conversational_)?test_case_\d+")


@dataclass(slots=True)
class ReadyCase:
    prepared: Prepared
    reported: list[Score] = field(default_factory=list)  # scores that came with it
    place: str | None = None  # in the test run, by which a resent case is known


def ready_for(collection: Collection, runs: Sequence[Run], settings: Settings) -> list[ReadyCase]:
    """Cases that the server is to score."""
    if not runs:
        raise InputError("There are no test cases to evaluate. Send at least one.")
    for multi_turn in {run.turns is not None for run in runs}:
        what = "test cases with turns" if multi_turn else "test cases without turns"
        check_fit(collection, what, multi_turn=multi_turn)
    return [ReadyCase(prepare(run, settings)) for run in runs]


def open_test_run(
    tx: Tx,
    workspace: Workspace,
    collection: Collection | None,
    *,
    identifier: str | None = None,
    details: dict[str, Any] | None = None,
    multi_turn: bool = False,
    cases_awaited: int = 1,
    seconds: float = 0.0,
) -> TestRun:
    """It is in progress until the awaited cases are added, and scored by its collection."""
    stem = "".join(filter(str.isprintable, mask(identifier or "")))[:LONGEST_NAME_STEM].strip()
    return test_runs.create_test_run(
        tx,
        workspace.project_id,
        f"{stem or 'test-run'}-{secrets.token_hex(4)}",
        multi_turn=collection.multi_turn if collection else multi_turn,
        cases_awaited=cases_awaited,
        identifier=identifier,
        collection=collection.to_json() if collection else None,
        details=stated(**details or {}),
        seconds=seconds,
    )


def add_cases(tx: Tx, workspace: Workspace, test_run_id: str, cases: Sequence[ReadyCase]) -> None:
    """A case that has the run id or the place of a stored one replaces it."""
    project_id = workspace.project_id
    test_run = test_runs.find_test_run(tx, project_id, test_run_id, to_change=True)
    by_id = {_identify(case, test_run): case for case in cases}
    runs = [case.prepared.run for case in by_id.values()]
    test_runs.count_in_cases(tx, test_run.id, _place(tx, project_id, test_run.batch, runs))
    record(tx, workspace, [case.prepared for case in by_id.values()])
    reported = [score for case in by_id.values() for score in case.reported]
    save_scores(tx, project_id, reported)
    if workspace.settings.has_verifier and any(r.sources or r.spans for r in runs):
        enqueue(tx, project_id, [assess_job(test_run.id, test_run.batch)])
    if test_run.collection and by_id:
        collection = Collection.from_json(test_run.collection, "The test run's collection")
        items = Items(list(by_id))
        request_scores(tx, project_id, items, collection, overwrite=True, test_run=test_run)
    else:
        request_summary(tx, project_id, test_run)


def record_traces(tx: Tx, workspace: Workspace, traces: Sequence[Prepared]) -> None:
    """A whole trace that names a test run is one of its cases. The others are production."""
    by_test_run: defaultdict[str | None, list[Prepared]] = defaultdict(list)
    for trace in traces:
        extras = (trace.run.metadata or {}).get(EXTRAS)
        is_case = isinstance(extras, dict) and "test_run_id" in extras and trace.run.is_whole
        by_test_run[str(extras["test_run_id"]) if extras and is_case else None].append(trace)
    production = by_test_run.pop(None, [])
    for test_run_id, cases in by_test_run.items():
        try:
            add_cases(tx, workspace, str(test_run_id), [ReadyCase(case) for case in cases])
        except NotFoundError:  # the sender has had its answer, so nothing can be refused
            production += cases
    if production:
        record(tx, workspace, production)


def _identify(case: ReadyCase, test_run: TestRun) -> str:
    run = case.prepared.run
    unique = case.place or secrets.token_hex(16)
    run.run_id = mask(run.run_id or digest([test_run.id, unique])[:16])
    for score in case.reported:
        score.run_id = run.run_id
    return run.run_id


def _place(tx: Tx, project_id: int, batch: str, runs: Sequence[Run]) -> int:
    """Give each run its task and attempt in the batch. Returns how many are new to it."""
    known = test_runs.places_in_batch(tx, project_id, batch, (str(run.run_id) for run in runs))
    new = [pair for pair in zip(runs, _task_ids(runs), strict=True) if pair[0].run_id not in known]
    last = test_runs.last_attempts(tx, project_id, batch, {task_id for _, task_id in new})
    for run, task_id in new:
        last[task_id] = last.get(task_id, 0) + 1
        known[str(run.run_id)] = (task_id, last[task_id])
    for run in runs:
        run.batch_id, (run.task_id, run.attempt) = batch, known[str(run.run_id)]
    return len(new)


def _task_ids(runs: Sequence[Run]) -> list[str]:
    """Cases are known by what was asked, so that two test runs of them can be compared.

    Conversations that would share an id, and in which the user says different things, are told
    apart by those.
    """
    ids, said = [_task_id(run) for run in runs], [_users_words(run) for run in runs]
    ways = Counter(task_id for task_id, _ in set(zip(ids, said, strict=True)))
    return [
        digest([task_id, words])[:12] if ways[task_id] > 1 and _is_conversation(run) else task_id
        for run, task_id, words in zip(runs, ids, said, strict=True)
    ]


def _task_id(run: Run) -> str:
    """A simulated user words its turns anew each time, so a name or a scenario comes first."""
    if not _is_conversation(run):
        is_known = run.task_id is not None or run.input is not None
        return mask(task_id_of(run, 0)) if is_known else digest(run.run_id)[:12]
    if run.name and not _NAMED_BY_PLACE.fullmatch(run.name):
        return digest([run.name, run.scenario])[:12]
    said = _users_words(run)
    asked = [run.scenario, *(said[:1] if run.scenario else said)]
    return digest(asked if any(asked) else run.run_id)[:12]


def _is_conversation(run: Run) -> bool:
    return bool(run.turns) and run.task_id is None


def _users_words(run: Run) -> tuple[str, ...]:
    return tuple(turn.content for turn in run.turns or () if turn.role == "user")
