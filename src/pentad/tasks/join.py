"""Join what a task knows, such as its expected answer, to the runs that attempted it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from pentad.model.dataset import TASK_FIELDS
from pentad.model.errors import InputError
from pentad.model.run import Located, Run
from pentad.text.masking import digest, mask
from pentad.text.task_ids import as_given, is_number, question_in, set_apart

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
        if task_id in tasks and is_number(task_id):
            question = question_in(item.run.input)
            if question and question_in(tasks[task_id].input) not in (None, question):
                task_id = set_apart(task_id, question)
        if task_fields(tasks.setdefault(task_id, item.run)) != task_fields(item.run):
            raise InputError(
                f"{item.where}: task '{task_id}' is listed twice, with different content. "
                "Give each task an id of its own."
            )
    return tasks


def task_fields(task: Run) -> dict[str, object]:
    return {name: value for name in TASK_FIELDS if (value := getattr(task, name)) is not None}


def retrieves_afresh(run: Run, task: Run) -> bool:
    """Whether the task's sources are what another run retrieved, and this one has its own."""
    return task.output is not None and any(span.documents for span in run.spans)


def join_task(run: Run, task: Run, *, override: bool = False) -> None:
    lent = task_fields(task)
    if retrieves_afresh(run, task):
        lent.pop("sources", None)
    for name, value in lent.items():
        # What the agent was really asked stays, whatever the task says now.
        if getattr(run, name) is None or (override and name != "input"):
            setattr(run, name, value)


class TaskFinder:
    """Finds each run's task, and can say afterwards how the two fitted."""

    def __init__(self, tasks: Tasks) -> None:
        # Either side may be stored, and so masked, while the other is not.
        self._by_id = tasks = {mask(id_): task for id_, task in tasks.items()}
        self._asks = {id_: question_in(task.input) for id_, task in tasks.items()}
        self._by_question: defaultdict[str | None, dict[str, Run]] = defaultdict(dict)
        for id_, task in tasks.items():
            self._by_question[self._asks[id_]].setdefault(digest(task_fields(task)), task)
        self._shared_numbers = {as_given(id_) for id_ in tasks if as_given(id_) != id_}
        self._found = 0
        self._missing: list[str] = []
        self._doubtful: list[str] = []

    def find(self, run: Run) -> Run | None:
        if not self._by_id:
            return None
        task_id = mask(run.task_id or "")
        if (task := self._fitting(task_id, question_in(run.input))) is not None:
            self._found += 1
        else:
            (self._doubtful if task_id in self._by_id else self._missing).append(task_id)
        return task

    def _fitting(self, task_id: str, question: str | None) -> Run | None:
        named, asks = self._by_id.get(task_id), self._asks.get(task_id)
        if question is None:
            return None if task_id in self._shared_numbers else named
        if named and asks in (None, question):
            return named
        if alike := list(self._by_question.get(question, {}).values()):
            apart = self._by_id.get(set_apart(as_given(task_id), question))
            return apart or (alike[0] if len(alike) == 1 else None)
        # A run's input is often its task's question within a prompt.
        return named if not is_number(task_id) or _holds(question, asks) else None

    def mismatch(self) -> str | None:
        """A notice if some runs had no task. If none had one, that is an error."""
        said = []
        if self._doubtful:
            said.append(
                f"No task was joined to {len(self._doubtful):,} runs, such as "
                f"'{self._doubtful[0]}', whose number also belongs to another question. Give runs "
                "and tasks the same questions or, to join by number alone, tasks with none."
            )
        if self._missing and self._found:
            said.append(
                f"No task was given for {len(self._missing):,} runs, such as '{self._missing[0]}'."
            )
        elif self._missing:
            said.append(
                f"None of the tasks fits a run: the runs have ids such as '{self._missing[0]}', "
                f"the tasks such as '{next(iter(self._by_id))}'. Give both the same task_id."
            )
        if said and not self._found:
            raise InputError(" ".join(said))
        return " ".join(said) or None


def _holds(prompt: str, question: str | None) -> bool:
    if question is None or question not in prompt:
        return False
    return re.search(rf"(?<!\w){re.escape(question)}(?!\w)", prompt) is not None
