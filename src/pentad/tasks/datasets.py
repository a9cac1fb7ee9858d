"""Stored datasets as tasks, and tasks or runs as goldens."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pentad.formats.read import read_tasks
from pentad.formats.runs.run_file import run_to_mapping
from pentad.metrics.grounding.sources import citable_sources
from pentad.model.dataset import GOLDEN_FIELDS, Dataset, Golden, is_conversation
from pentad.model.errors import InputError, NotFoundError
from pentad.model.run import Located, Run
from pentad.store.engine.database import Tx
from pentad.store.projects import datasets
from pentad.store.runs.records import find_run
from pentad.tasks.counterparts import asked_by, counterparts, identity
from pentad.tasks.join import task_fields, task_id_of
from pentad.text.masking import digest
from pentad.text.task_ids import is_number, set_apart
from pentad.workspace import Workspace


class Imported(NamedTuple):
    added: int
    updated: int


def named_tasks(
    workspace: Workspace, name: str | os.PathLike[str], *, columns: Mapping[str, str] | None = None
) -> list[Located]:
    """What `--tasks` means: a file if there is one, or else a stored dataset."""
    if isinstance(name, str) and not names_a_file(name):
        try:
            return dataset_tasks(workspace, name)
        except NotFoundError as error:
            raise NotFoundError(f"There is no file '{name}'. {error}") from None
    return read_tasks(
        os.fspath(name), workspace.settings, columns=columns, progress=workspace.progress
    )


def names_a_file(name: str) -> bool:
    return os.path.lexists(name) and not Path(name).is_dir()


def find_version(tx: Tx, project_id: int, name: str) -> tuple[Dataset, str | None]:
    """From `NAME` or `NAME@VERSION`. The version is None where the dataset has none."""
    alias, at, version = name.rpartition("@")
    try:
        dataset, version = datasets.find_dataset(tx, project_id, name), "latest"
    except NotFoundError:
        if not at:
            raise
        dataset = datasets.find_dataset(tx, project_id, alias)
    return dataset, datasets.version_name(datasets.version_number(dataset, version))


def task_mapping(task: Run) -> dict[str, Any]:
    """As a row of a task file."""
    row = run_to_mapping(task)
    return {name: row[name] for name in GOLDEN_FIELDS if row.get(name) is not None}


def dataset_tasks(workspace: Workspace, name: str) -> list[Located]:
    """The finalized goldens of `NAME` or `NAME@VERSION`."""
    with workspace.store.read() as tx:
        goldens = datasets.load_goldens(tx, *find_version(tx, workspace.project_id, name))
    if not goldens:
        raise InputError(f"Dataset '{name}' has no finalized goldens. Add or finalize some.")
    return [
        Located(golden.task, f"Dataset '{name}', golden {number}")
        for number, golden in enumerate(goldens, start=1)
    ]


def import_tasks(
    workspace: Workspace, alias: str, located: Iterable[Located], **how: bool
) -> Imported:
    with workspace.store.write() as tx:
        return save_tasks(tx, workspace, alias, located, **how)


def save_tasks(
    tx: Tx,
    workspace: Workspace,
    alias: str,
    located: Iterable[Located],
    *,
    replace: bool = False,
    new_version: bool = False,
) -> Imported:
    """Into the latest version. A task that is there already is updated."""
    given = _distinct(located)
    multi_turn = any(map(is_conversation, given))
    dataset = datasets.ensure_dataset(tx, workspace.project_id, alias, multi_turn=multi_turn)
    if new_version:
        dataset = _with_new_version(tx, dataset)
    stored = datasets.load_goldens(tx, dataset, finalized=None)
    if not replace:
        return _merge(tx, workspace, dataset, stored, given)
    goldens = [Golden(task) for task in _with_free_ids(workspace, given, [])]
    if list(map(_content, goldens)) != list(map(_content, stored)):
        datasets.delete_goldens(tx, dataset)
        datasets.save_goldens(tx, dataset, goldens)
    return Imported(len(given), 0)


def add_run(
    workspace: Workspace, alias: str, run_id: str, *, expected: str | None = None
) -> Imported:
    """Keep a stored run's task as a golden, with `expected` as its right answer if given.

    What the dataset says of that task already stands.
    """
    with workspace.store.read() as tx:
        run = find_run(tx, workspace.project_id, run_id)
    unnamed = replace(run, task_id=None)
    made_up = {task_id_of(each, 0) for each in (unnamed, replace(unnamed, expected=None))}
    task = unnamed if run.task_id in made_up else run
    task.sources = citable_sources(run, workspace.settings) or run.sources
    _distinct([Located(task, f"Run {run.run_id}")])
    with workspace.store.write() as tx:
        multi_turn = is_conversation(task)
        dataset = datasets.ensure_dataset(tx, workspace.project_id, alias, multi_turn=multi_turn)
        stored = datasets.load_goldens(tx, dataset, finalized=None)
        (old,) = counterparts([task], stored)
        if old:
            task = replace(task, **task_fields(old.task))  # type: ignore[arg-type]
            task.task_id = old.task.task_id
        elif task.task_id in {golden.task.task_id for golden in stored}:
            task.task_id = None  # the number is another question's, and stays that alone
        task.expected = expected or task.expected
        datasets.save_goldens(tx, dataset, [_over(old, task) if old else Golden(task)])
    return Imported(int(not old), int(bool(old)))


def add_new_tasks(workspace: Workspace, alias: str, tasks: list[Run]) -> int:
    """How many were new. What the dataset says of the others stands."""
    with workspace.store.write() as tx:
        dataset = datasets.ensure_dataset(tx, workspace.project_id, alias, multi_turn=False)
        stored = datasets.load_goldens(tx, dataset, finalized=None)
        new = [
            task for task, old in zip(tasks, counterparts(tasks, stored), strict=True) if not old
        ]
        datasets.save_goldens(
            tx, dataset, list(map(Golden, _with_free_ids(workspace, new, stored)))
        )
    return len(new)


def _distinct(located: Iterable[Located]) -> list[Run]:
    given: dict[object, Run] = {}
    for item in located:
        task = item.run
        if task.input is None and task.task_id is None and not is_conversation(task):
            raise InputError(
                f"{item.where}: a task needs an 'input', a 'task_id' or a 'scenario'. "
                "If a column holds the question, name it with --map input=COLUMN."
            )
        if given.setdefault(identity(task), task) != task:
            raise InputError(
                f"{item.where}: this task is listed twice, with different content. "
                "Give each task an id of its own."
            )
    return list(given.values())


def _merge(
    tx: Tx, workspace: Workspace, dataset: Dataset, stored: list[Golden], given: list[Run]
) -> Imported:
    pairs = list(zip(given, counterparts(given, stored), strict=True))
    new = _with_free_ids(workspace, [task for task, old in pairs if old is None], stored)
    updates = [(old, _over(old, task)) for task, old in pairs if old]
    changed = [golden for old, golden in updates if _content(golden) != _content(old)]
    datasets.save_goldens(tx, dataset, [*changed, *map(Golden, new)])
    return Imported(len(new), len(updates))


def _over(old: Golden, task: Run) -> Golden:
    """A task erases nothing by leaving it out, and keeps the id that runs know it by."""
    stated = {name: value for name in GOLDEN_FIELDS if (value := getattr(task, name)) is not None}
    if old.task.task_id or is_number(task.task_id or ""):
        stated.pop("task_id", None)
    return Golden(replace(old.task, **stated), id=old.id)


def _content(golden: Golden) -> str:
    return digest([golden.finalized, task_mapping(golden.task)])


def _with_free_ids(workspace: Workspace, new: list[Run], stored: list[Golden]) -> list[Run]:
    taken, freed, apart = {golden.task.task_id for golden in stored}, [], []
    for task in new:
        if task.task_id is not None and task.task_id in taken:
            task = replace(task, task_id=set_apart(task.task_id, asked_by(task) or ""))
            apart.append(task.task_id)
        taken.add(task.task_id)
        freed.append(task)
    if apart:
        workspace.progress.say(
            f"Tasks whose number another question has: {len(apart):,}. They were added as tasks "
            f"of their own, such as '{apart[0]}'."
        )
    return freed


def _with_new_version(tx: Tx, dataset: Dataset) -> Dataset:
    """Goldens that have no version yet first get one of their own, so that they are kept."""
    unversioned = not dataset.latest and datasets.load_goldens(tx, dataset, finalized=None, limit=1)
    for _ in range(2 if unversioned else 1):
        datasets.create_version(tx, dataset)
        dataset = replace(dataset, latest=dataset.latest + 1)
    return dataset
