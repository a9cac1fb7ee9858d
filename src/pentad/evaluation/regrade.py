"""Grade stored runs again, under today's settings and tasks."""

from pentad.evaluation.record import prepare
from pentad.evaluation.tasks import TaskFinder, Tasks, join_task
from pentad.evaluation.workspace import Workspace
from pentad.metrics.facts import clear_grade
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.store.runs import Prepared, count_runs, run_pages, save_runs


def regrade(
    workspace: Workspace,
    selection: Selection,
    *,
    tasks: Tasks | None = None,
    require_final_answer: bool = False,
) -> None:
    """A verdict that came with a run stays. Scores are not touched."""
    finder = TaskFinder(tasks or {})

    def regraded(run: Run) -> Prepared:
        if task := finder.find(run):
            join_task(run, task, override=True)
        required = require_final_answer or run.format_valid is not None
        # With no judge at hand, a judge's verdict could not be made again.
        if run.grader != "judge" or workspace.settings.judge:
            clear_grade(run)
        return prepare(run, workspace.settings, require_final_answer=required)

    with workspace.store.read() as tx:
        total = sum(count_runs(tx, selection).values())
    with workspace.progress.task("Grading", total) as advance:
        for page in run_pages(workspace.store, selection):
            prepared = [regraded(run) for run in page if run.status != "running"]
            with workspace.store.write() as tx:
                save_runs(tx, workspace.project_id, prepared)
            advance(len(page))
    if notice := finder.mismatch():
        workspace.progress.say(notice)
