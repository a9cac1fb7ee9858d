"""`pentad datasets`."""

from typing import Any, NamedTuple

from pentad.ingest.waiting import caught_up
from pentad.model.dataset import Dataset, DatasetChange, DatasetSummary
from pentad.production.choice import Choice
from pentad.server.commands import offered
from pentad.server.commands.wire import Row, Task
from pentad.store.engine.database import Tx
from pentad.store.projects import dataset_changes, datasets
from pentad.store.runs.failures import newest_ids
from pentad.tasks.datasets import Imported, dataset_tasks, find_version, save_tasks, task_mapping
from pentad.tasks.from_runs import Collected, collect_runs, next_commands
from pentad.workspace import Workspace


class Shown(NamedTuple):
    dataset: Dataset
    version: str | None
    versions: list[str]
    goldens: list[dict[str, Any]]


@offered("read")
def list_datasets(workspace: Workspace) -> list[DatasetSummary]:
    with workspace.store.read() as tx:
        return datasets.list_datasets(tx, workspace.project_id)


@offered("read")
def show_dataset(workspace: Workspace, *, name: str) -> Shown:
    with workspace.store.read() as tx:
        dataset, version = find_version(tx, workspace.project_id, name)
        versions = [each.version for each in datasets.list_versions(tx, dataset)]
        goldens = datasets.load_goldens(tx, dataset, version, finalized=None)
    rows = [{"id": g.id, "finalized": g.finalized, "task": task_mapping(g.task)} for g in goldens]
    return Shown(dataset, version, versions, rows)


@offered("read")
def export_dataset(workspace: Workspace, *, name: str) -> list[Row]:
    return [task_mapping(item.run) for item in dataset_tasks(workspace, name)]


@offered("read")
def list_changes(workspace: Workspace, *, name: str | None) -> list[DatasetChange]:
    with workspace.store.read() as tx:
        return dataset_changes.list_changes(tx, workspace.project_id, name)


@offered("edit")
def import_dataset(
    tx: Tx, workspace: Workspace, *, name: str, tasks: list[Task], replace: bool, new_version: bool
) -> Imported:
    return save_tasks(tx, workspace, name, tasks, replace=replace, new_version=new_version)


class Added(NamedTuple):
    done: Collected
    next_commands: list[str]


@offered("edit")
def add_to_dataset(workspace: Workspace, *, name: str, choice: Choice) -> Added:
    caught_up(workspace).require_settled()  # the only change here that reads runs
    selection = choice.named(workspace)
    with workspace.store.read() as tx:
        run_ids = newest_ids(tx, selection)
    return add_runs(workspace, name, run_ids)


def add_runs(workspace: Workspace, name: str, run_ids: list[str]) -> Added:
    done = collect_runs(workspace, name, run_ids)
    return Added(done, next_commands(name, [item.run for item in dataset_tasks(workspace, name)]))


@offered("edit")
def delete_dataset(tx: Tx, workspace: Workspace, *, name: str) -> Dataset:
    dataset = datasets.find_dataset(tx, workspace.project_id, name, to_change=True)
    datasets.delete_dataset(tx, dataset)
    return dataset


@offered("edit")
def undo_change(tx: Tx, workspace: Workspace, *, name: str, redo: bool) -> DatasetChange:
    return dataset_changes.undo(tx, workspace.project_id, name, redo=redo)


@offered("edit")
def forget_changes(tx: Tx, workspace: Workspace, *, name: str) -> int:
    return dataset_changes.forget_changes(tx, workspace.project_id, name)
