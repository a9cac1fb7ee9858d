"""`pentad.assert_passes`: one case as a test."""

import atexit
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import chdir, nullcontext
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.evaluation import arguments
from pentad.formats.runs.run_file import run_from_mapping
from pentad.formats.settings_file import load_settings
from pentad.grading.model_grades import grade_with_judge, grade_with_model
from pentad.ingest.batch import ingest_batch
from pentad.library.evaluate import blocking
from pentad.metric_collections.stored import resolve_collection
from pentad.model.case import as_text, case_from_run
from pentad.model.collection import Collection
from pentad.model.options import Options
from pentad.model.run import REPORTED, Located, Run
from pentad.model.score import Score
from pentad.scoring.apply import score_cases
from pentad.store.engine.store import Store
from pentad.store.runs.batches import SCORED_BY_CASE, note
from pentad.store.runs.records import load_runs
from pentad.store.runs.unfinished import TESTING
from pentad.store.scoring.scores import save_scores
from pentad.text.masking import digest, mask
from pentad.workspace import Workspace

if TYPE_CHECKING:
    from pentad.integrations.pytest_plugin import Session

_LONGEST_TASK_ID = 300  # a parametrised test's id may hold a whole prompt
_SHOWN_CHARACTERS = 300
_opening = threading.Lock()
_calls_outside_pytest = count(1)


def assert_passes(
    case: Any,
    collection: arguments.GivenCollection | None = None,
    *,
    metrics: Iterable[arguments.GivenMetric] | None = None,
    judge: str | None = None,
    verifier: str | None = None,
) -> list[Score]:
    """Store and score a case, and raise AssertionError unless it passes. Returns its scores.

    It fails on a score under its threshold, on an error, on a metric whose field the case lacks,
    and if nothing could be checked. With no collection and no metrics, the grader decides. The
    arguments are as for `evaluate`.
    """
    __tracebackhide__ = True
    chosen = arguments.collection_of(collection, metrics)
    run = run_from_mapping(arguments.case_mapping(case), "The case")
    # Beside metrics, an expected answer is their reference, and no demand for that very text.
    by_grader = chosen is None or run.grader is not None or run.graded_by == REPORTED
    plugin = sys.modules.get("pentad.integrations.pytest_plugin")
    session = plugin.sessions[-1] if plugin and plugin.sessions else None
    with _opening:
        workspace = _workspace(session, judge, verifier)
        batch, run.task_id = _place(session, run)
    resolved = None if chosen is None else resolve_collection(workspace, chosen)
    run.attempt = 1
    in_test = session is not None and session.test is not None
    work = TESTING if in_test else None
    ingest_batch(
        workspace, [Located(run, "The case")], batch, Options(replace=True), followed_by=work
    )
    if session and in_test:
        session.stores.add(workspace.settings.db)
    run, scores = _assess(workspace, str(run.run_id), resolved)
    faults = list(_faults(run, scores, by_grader))
    if plugin and session and session.test:
        session.test.user_properties.append(
            (plugin.FAILED if faults else plugin.PASSED, run.run_id)
        )
    if faults:
        raise AssertionError(mask("\n".join([*faults, f"See: pentad show {run.run_id}"])))
    return scores


def _workspace(session: "Session | None", judge: str | None, verifier: str | None) -> Workspace:
    """A test that changes folder still uses the settings and the store of where pytest began."""
    moved = session is not None and Path.cwd() != session.folder
    with chdir(session.folder) if session and moved else nullcontext():
        settings = load_settings(judge=judge, verifier=verifier).anchored()
    return Workspace(_store(settings.db), settings)


@cache
def _store(location: str) -> Store:
    """Kept open, since the judges' spending caps last as long as it does."""
    store = Store(location)
    atexit.register(store.close)
    return store


@cache
def _batch_outside_pytest() -> str:
    return arguments.fresh_batch_name("asserted")


def _place(session: "Session | None", run: Run) -> tuple[str, str]:
    """The batch and the task id. A test's later cases add their number."""
    if session is None or session.test is None:
        return _batch_outside_pytest(), run.task_id or str(next(_calls_outside_pytest))
    session.calls += 1
    task_id = session.test.nodeid + (f"#{session.calls}" if session.calls > 1 else "")
    if len(task_id) > _LONGEST_TASK_ID:
        task_id = f"{task_id[: _LONGEST_TASK_ID - 9]}…{digest(task_id)[:8]}"
    return session.batch, task_id


async def _assessed(
    workspace: Workspace, run_id: str, collection: Collection | None
) -> tuple[Run, list[Score]]:
    selection = workspace.runs([run_id])
    await grade_with_judge(workspace, selection)
    if collection is None:  # beside metrics, the expected answer is only their reference
        await grade_with_model(workspace, selection)
    with workspace.store.read() as tx:
        (run,) = load_runs(tx, selection)
    if collection is None:
        return run, []
    # Never a stored score: the metric's code may be what the test is about. Judges have a cache.
    scores = await score_cases(workspace, [case_from_run(run)], collection)
    with workspace.store.write() as tx:
        note(tx, workspace.project_id, str(run.batch_id), SCORED_BY_CASE, True)
        save_scores(tx, workspace.project_id, scores)
    return run, scores


_assess = blocking(_assessed, "assess")


def _faults(run: Run, scores: list[Score], by_grader: bool) -> Iterator[str]:
    if run.status != "completed":
        yield f"The run's status is {run.status}. {run.stop_reason or ''}".strip()
    elif by_grader and run.success is False:
        output, expected = (
            as_text(each)[:_SHOWN_CHARACTERS] for each in (run.output, run.expected)
        )
        wanted = "" if run.expected is None else f", expected {expected!r}"
        reason = (run.judge_meta or {}).get("reason", "")
        yield f"The answer is wrong ({run.graded_by}): got {output!r}{wanted}. {reason}".strip()
    elif by_grader and run.grade_error:
        yield f"The answer could not be graded. {run.grade_error}"
    elif not (by_grader and run.success) and all(score.status == "skipped" for score in scores):
        hint = "" if scores else " Give a collection, metrics, or an expected answer."
        yield f"Nothing was checked.{hint}"
    none_ran = all(score.status == "skipped" for score in scores)
    for score in scores:
        if score.missing_field or (none_ran and not (by_grader and run.success)):
            yield f"{score.metric} was skipped: {score.reason}"
        elif score.status == "error":
            yield f"{score.metric} gave an error: {score.reason}"
        elif score.passed is False:
            against = f"{score.value:.3g}, under its threshold of {score.threshold:g}"
            yield f"{score.metric} scored {against}. {score.reason or ''}".strip()
