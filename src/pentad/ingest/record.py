"""The one way in. Files, the REST API, OTLP and live agents all end here.

`prepare` does the work that needs no database, so that `record` holds the write lock briefly.
"""

from collections.abc import Sequence

from pentad.formats.runs.masked_run import mask_run
from pentad.metrics.facts.completion import complete
from pentad.metrics.facts.derivation import derive
from pentad.metrics.graders.default import AWAITING_MODEL
from pentad.model.run import Run
from pentad.model.settings import Settings
from pentad.production.light_traffic import queue_checks
from pentad.production.wanted import queue_online_jobs
from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import enqueue, grade_jobs
from pentad.store.runs.records import Prepared, save_runs
from pentad.workspace import Workspace


def prepare(
    run: Run, settings: Settings, *, require_final_answer: bool = False, is_clean: bool = False
) -> Prepared:
    """Fill in what the run leaves open, grade it, and derive its facts.

    One that `is_clean` was searched for secrets and had none. Its columns are masked all the same.
    """
    if run.status == "running":
        mask_run(run)
        return Prepared(run, None)
    complete(run, settings, require_final_answer=require_final_answer, is_clean=is_clean)
    return Prepared(run, derive(run, settings))


def record(
    tx: Tx, workspace: Workspace, prepared: Sequence[Prepared], *, assessed_next: bool = False
) -> None:
    """Mask and store runs that have arrived, with their facts and the jobs that they make due,
    in the caller's transaction. To write back to a stored run, call `rewrite`.

    A prose answer gets a job to grade it, unless the caller goes on to `assess` these runs.
    """
    save_runs(tx, workspace.project_id, prepared)
    runs = [item.run for item in prepared]
    queue_online_jobs(tx, workspace, runs)
    queue_checks(tx, workspace, prepared)
    waiting = [str(run.run_id) for run in runs if run.grade_error == AWAITING_MODEL]
    if waiting and not assessed_next and workspace.settings.has_verifier:
        enqueue(tx, workspace.project_id, grade_jobs(waiting))


def rewrite(tx: Tx, workspace: Workspace, *runs: Run) -> None:
    """Save changes to some of `locked_runs`, with their facts derived anew. No job becomes due."""
    for run in runs:
        mask_run(run)
    prepared = [Prepared(run, derive(run, workspace.settings)) for run in runs]
    save_runs(tx, workspace.project_id, prepared)
