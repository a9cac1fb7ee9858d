"""Grade stored runs again, under today's settings and tasks."""

from pentad.ingest.record import prepare
from pentad.judges.verifiers import local_grader
from pentad.metrics.facts.completion import clear_grade
from pentad.model.options import DEFAULTS, Options
from pentad.model.run import MASKED_ALIKE, Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.records import Prepared, content_hashes, lock_runs, run_pages, save_runs
from pentad.store.runs.unfinished import ASSESSING, note_begun
from pentad.tasks.join import TaskFinder, Tasks, join_task
from pentad.workspace import Workspace


def regrade(
    workspace: Workspace,
    selection: Selection,
    options: Options = DEFAULTS,
    *,
    tasks: Tasks | None = None,
) -> None:
    """A verdict that came with a run stays. Scores are not touched.

    A batch is unfinished from here until it has been assessed.
    """
    finder = TaskFinder(tasks or {})
    grader = local_grader(workspace.settings.verifier, workspace.progress)

    def regraded(run: Run) -> Prepared:
        if task := finder.find(run):
            join_task(run, task, override=True)
        required = options.require_final_answer or run.format_valid is not None
        # Neither a judge's verdict with no judge at hand, nor one on text that is gone, could be
        # made again.
        is_gone = MASKED_ALIKE in (run.marks or ())
        if (run.grader != "judge" or workspace.settings.judge) and not is_gone:
            clear_grade(run, model=grader.name if grader else None)
        return prepare(run, workspace.settings, require_final_answer=required)

    with workspace.store.read() as tx:
        as_read = content_hashes(tx, selection)
    with workspace.progress.task("Grading", len(as_read)) as advance:
        for page in run_pages(workspace.store, selection):
            prepared = [regraded(run) for run in page if run.status != "running"]
            with workspace.store.write() as tx:
                if selection.batch is not None:
                    note_begun(tx, workspace.project_id, selection.batch, [ASSESSING])
                _save_unchanged(tx, workspace.project_id, prepared, as_read)
            advance(len(page))
    if notice := finder.mismatch():
        workspace.progress.say(notice)


def _save_unchanged(
    tx: Tx, project_id: int, prepared: list[Prepared], as_read: dict[str, str | None]
) -> None:
    """A run that was deleted or replaced while it was being graded must not come back."""
    by_id = {str(each.run.run_id): each for each in prepared}
    lock_runs(tx, project_id, by_id)
    stored = content_hashes(tx, Selection(project_id=project_id, run_ids=list(by_id)))
    same = (run_id for run_id, content in stored.items() if (run_id, content) in as_read.items())
    save_runs(tx, project_id, [by_id[run_id] for run_id in same])
