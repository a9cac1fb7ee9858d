"""Stored datasets as tasks, and tasks or runs as goldens."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pentad.evaluation.tasks import task_id_of
from pentad.evaluation.workspace import Workspace
from pentad.formats.read import read_tasks
from pentad.formats.run_file import run_to_mapping
from pentad.model.dataset import GOLDEN_FIELDS, Dataset, Golden, is_conversation, version_name
from pentad.model.errors import InputError, NotFoundError
from pentad.model.run import Located, Run
from pentad.store import datasets
from pentad.store.database import Tx
from pentad.store.runs import find_run
from pentad.text.masking import digest, mask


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
    return read_tasks(os.fspath(name), workspace.settings, columns=columns)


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
    return dataset, version_name(datasets.version_number(dataset, version))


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
    workspace: Workspace,
    alias: str,
    located: Iterable[Located],
    *,
    replace: bool = False,
    new_version: bool = False,
) -> Imported:
    """Into the latest version, in one commit. A task that is there already is updated."""
    given: dict[str, Run] = {}
    for item in located:
        if item.run.input is None and item.run.task_id is None and not is_conversation(item.run):
            raise InputError(
                f"{item.where}: a task needs an 'input', a 'task_id' or a 'scenario'. "
                "If a column holds the question, name it with --map input=COLUMN."
            )
        if given.setdefault(_identity(item.run), item.run) != item.run:
            raise InputError(
                f"{item.where}: this task is listed twice, with different content. "
                "Give each task an id of its own."
            )
    multi_turn = any(map(is_conversation, given.values()))
    with workspace.store.write() as tx:
        dataset = datasets.ensure_dataset(tx, workspace.project_id, alias, multi_turn=multi_turn)
        if new_version:
            dataset = _with_new_version(tx, workspace.project_id, dataset)
        if replace:
            datasets.delete_goldens(tx, dataset)
        stored = datasets.load_goldens(tx, dataset, finalized=None)
        ids = {_identity(golden.task): golden.id for golden in stored}
        goldens = [Golden(task, id=ids.get(identity)) for identity, task in given.items()]
        datasets.save_goldens(tx, dataset, goldens)
    updated = len(given.keys() & ids.keys())
    return Imported(len(given) - updated, updated)


def _with_new_version(tx: Tx, project_id: int, dataset: Dataset) -> Dataset:
    """Goldens that have no version yet first get one of their own, so that they are kept."""
    unversioned = not dataset.latest and datasets.load_goldens(tx, dataset, finalized=None, limit=1)
    for _ in range(2 if unversioned else 1):
        datasets.create_version(tx, dataset)
        dataset = datasets.find_dataset(tx, project_id, dataset.id)
    return dataset


def add_run(
    workspace: Workspace, alias: str, run_id: str, *, expected: str | None = None
) -> Imported:
    """Keep a stored run's task as a golden, with `expected` as its right answer if given."""
    with workspace.store.read() as tx:
        run = find_run(tx, workspace.project_id, run_id)
    task = replace(run, expected=expected or run.expected)
    with suppress(InputError):  # raised where the dataset is new or empty
        stored = (item.run for item in dataset_tasks(workspace, alias))
        if any(other.task_id == run.task_id and other.input != run.input for other in stored):
            task.task_id = None  # another batch used that id for another question
    return import_tasks(workspace, alias, [Located(task, f"Run {run.run_id}")])


def _identity(task: Run) -> str:
    if task.task_id is None and is_conversation(task):
        return digest([task.scenario, task.turns])
    return mask(task_id_of(task, 0))
