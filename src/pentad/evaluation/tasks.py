"""Join what a task knows, such as its expected answer, to the runs that attempted it."""

from collections.abc import Iterable

from pentad.model.dataset import TASK_FIELDS
from pentad.model.errors import InputError
from pentad.model.run import Located, Run
from pentad.text.masking import digest

Tasks = dict[str, Run]


def task_id_of(run: Run, position: int) -> str:
    """A run with no task id is known by its question, so that two batches pair up by themselves."""
    if run.task_id is not None:
        return run.task_id
    return str(position) if run.input is None else digest([run.input, run.expected])[:12]


def index_tasks(located: Iterable[Located]) -> Tasks:
    tasks: Tasks = {}
    for position, item in enumerate(located, start=1):
        task_id = task_id_of(item.run, position)
        if task_fields(tasks.setdefault(task_id, item.run)) != task_fields(item.run):
            raise InputError(
                f"{item.where}: task '{task_id}' is listed twice, with different content. "
                "Give each task an id of its own."
            )
    return tasks


def task_fields(task: Run) -> dict[str, object]:
    return {name: value for name in TASK_FIELDS if (value := getattr(task, name)) is not None}


def join_task(run: Run, task: Run, *, override: bool = False) -> None:
    for name, value in task_fields(task).items():
        # What the agent was really asked stays, whatever the task says now.
        if getattr(run, name) is None or (override and name != "input"):
            setattr(run, name, value)


class TaskFinder:
    """Finds each run's task, and can say afterwards how the two fitted."""

    def __init__(self, tasks: Tasks) -> None:
        self._by_id = tasks
        self._by_input = {task.input: task for task in tasks.values() if task.task_id is None}
        self._found = 0
        self._missing: list[str] = []

    def find(self, run: Run) -> Run | None:
        task = self._by_id.get(run.task_id or "")
        if task is None and run.input is not None:
            task = self._by_input.get(run.input)
        if task is not None:
            self._found += 1
        elif self._by_id:
            self._missing.append(run.task_id or "")
        return task

    def mismatch(self) -> str | None:
        """A notice if some runs had no task. If none had one, that is an error."""
        if not self._missing:
            return None
        if not self._found:
            raise InputError(
                f"None of the tasks fits a run: the runs have ids such as '{self._missing[0]}', "
                f"the tasks such as '{next(iter(self._by_id))}'. Give both the same task_id."
            )
        return f"No task was given for {len(self._missing):,} runs, such as '{self._missing[0]}'."
