"""Stored datasets as tasks, and tasks or runs as goldens."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pentad.evaluation.tasks import task_id_of
from pentad.evaluation.workspace import Workspace
from pentad.model.dataset import Golden, is_conversation
from pentad.model.errors import InputError, NotFoundError
from pentad.model.run import Located, Run
from pentad.store import datasets
from pentad.store.runs import find_run
from pentad.text.masking import digest, mask


class Imported(NamedTuple):
    added: int
    updated: int


def named_tasks(
    workspace: Workspace, name: str | os.PathLike[str], *, columns: Mapping[str, str] | None = None
) -> list[Located]:
    """What `--tasks` means: a file if there is one, or else a stored dataset."""
    from pentad.formats.read import read_tasks

    if isinstance(name, str) and (Path(name).is_dir() or not Path(name).exists()):
        try:
            return dataset_tasks(workspace, name)
        except NotFoundError as error:
            raise NotFoundError(f"There is no file '{name}'. {error}") from None
    return read_tasks(os.fspath(name), workspace.settings, columns=columns)


def dataset_tasks(workspace: Workspace, name: str) -> list[Located]:
    """The finalized goldens of `NAME` or `NAME@VERSION`."""
    alias, at, version = name.rpartition("@")
    with workspace.store.read() as tx:
        try:
            dataset, chosen = datasets.find_dataset(tx, workspace.project_id, name), None
        except NotFoundError:
            if not at:
                raise
            dataset, chosen = datasets.find_dataset(tx, workspace.project_id, alias), version
        goldens = datasets.load_goldens(tx, dataset, chosen)
    if not goldens:
        raise InputError(f"Dataset '{name}' has no finalized goldens. Add or finalize some.")
    return [
        Located(golden.task, f"Dataset '{name}', golden {number}")
        for number, golden in enumerate(goldens, start=1)
    ]


def import_tasks(
    workspace: Workspace, alias: str, located: Iterable[Located], *, replace: bool = False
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
        if replace:
            datasets.delete_goldens(tx, dataset)
        stored = datasets.load_goldens(tx, dataset, finalized=None)
        ids = {_identity(golden.task): golden.id for golden in stored}
        goldens = [Golden(task, id=ids.get(identity)) for identity, task in given.items()]
        datasets.save_goldens(tx, dataset, goldens)
    updated = len(given.keys() & ids.keys())
    return Imported(len(given) - updated, updated)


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
