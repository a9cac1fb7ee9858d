"""A project's G-Eval and DAG metrics, which any of its collections can name."""

from dataclasses import replace

from pentad.evaluation.workspace import Workspace
from pentad.formats.collection_file import custom_metric_from_mapping, custom_metric_to_mapping
from pentad.metrics.custom import metric_from
from pentad.metrics.registry import all_metrics, name_key
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.store.collections import COLLECTIONS, CUSTOM_METRICS, Stored, lock_definitions
from pentad.store.database import Tx
from pentad.store.measurements import respell_metric

MOST_NAME_CHARACTERS = 200


def check_name(name: str) -> None:
    if not name_key(name) or len(name) > MOST_NAME_CHARACTERS or not name.isprintable():
        raise InputError(
            f"{name[:60]!r} cannot be a name. Use 1 to {MOST_NAME_CHARACTERS} visible characters."
        )


def check_custom_metric(custom: CustomMetric) -> None:
    check_name(custom.name)
    for metric in all_metrics():
        if metric.builtin and name_key(metric.name) == name_key(custom.name):
            raise ConflictError(f"'{metric.name}' is a built-in metric. Give yours another name.")
    metric_from(custom)


def list_custom_metrics(workspace: Workspace) -> list[CustomMetric]:
    with workspace.store.read() as tx:
        return [_loaded(stored) for stored in CUSTOM_METRICS.all(tx, workspace.project_id)]


def get_custom_metric(workspace: Workspace, name_or_id: str) -> CustomMetric:
    with workspace.store.read() as tx:
        found = find_custom_metric(tx, workspace.project_id, name_or_id)
    if found is None:
        hint = did_you_mean(name_or_id, [custom.name for custom in list_custom_metrics(workspace)])
        raise NotFoundError(f"There is no custom metric '{name_or_id}'.{hint}")
    return found


def find_custom_metric(tx: Tx, project_id: int, name_or_id: str) -> CustomMetric | None:
    stored = CUSTOM_METRICS.find(tx, project_id, id=name_or_id, key=name_key(name_or_id))
    return None if stored is None else _loaded(stored)


def create_custom_metric(workspace: Workspace, custom: CustomMetric) -> CustomMetric:
    check_custom_metric(custom)
    with workspace.store.write() as tx:
        return save_custom_metric(tx, workspace.project_id, replace(custom, id=None))


def update_custom_metric(workspace: Workspace, custom: CustomMetric) -> CustomMetric:
    """The one with its id, or else its name. Scores already made keep the version they had."""
    check_custom_metric(custom)
    stored = get_custom_metric(workspace, custom.id or custom.name)
    with workspace.store.write() as tx:
        return save_custom_metric(tx, workspace.project_id, replace(custom, id=stored.id))


def delete_custom_metric(workspace: Workspace, name_or_id: str) -> None:
    custom = get_custom_metric(workspace, name_or_id)
    with workspace.store.write() as tx:
        _refuse_if_used(tx, workspace.project_id, custom.name, "be deleted")
        CUSTOM_METRICS.delete(tx, workspace.project_id, custom.id or "")


def save_custom_metric(tx: Tx, project_id: int, custom: CustomMetric) -> CustomMetric:
    """Write a checked definition: over the one with its id, or as a new one if it has none."""
    key, definition = name_key(custom.name), custom_metric_to_mapping(custom)
    if custom.id is None:
        return _loaded(CUSTOM_METRICS.insert(tx, project_id, key, definition))
    old = find_custom_metric(tx, project_id, custom.id)
    if old and (name_key(old.name), old.multi_turn) != (key, custom.multi_turn):
        _refuse_if_used(tx, project_id, old.name, "change its name or its turn type")
    elif old and old.name != custom.name:
        _respell(tx, project_id, old, custom.name)
    return _loaded(
        CUSTOM_METRICS.update(tx, project_id, key, definition, id=custom.id, revision=None)
    )


def _respell(tx: Tx, project_id: int, old: CustomMetric, name: str) -> None:
    """In another letter case or spacing it is the same metric, in its scores and collections."""
    lock_definitions(tx, project_id)
    versions = [metric_from(each).version for each in (old, replace(old, name=name))]
    respell_metric(tx, project_id, (old.name, versions[0]), (name, versions[1]))
    for stored in COLLECTIONS.all(tx, project_id):
        for setting in stored.definition["metricSettings"]:
            if name_key(setting["metric"]["name"]) == name_key(name):
                setting["metric"]["name"], key = name, name_key(stored.definition["name"])
                COLLECTIONS.update(
                    tx, project_id, key, stored.definition, id=stored.id, revision=None
                )


def _refuse_if_used(tx: Tx, project_id: int, name: str, change: str) -> None:
    lock_definitions(tx, project_id)
    users = [
        stored.definition["name"]
        for stored in COLLECTIONS.all(tx, project_id)
        for setting in stored.definition["metricSettings"]
        if name_key(setting["metric"]["name"]) == name_key(name)
    ]
    if users:
        raise ConflictError(
            f"'{name}' cannot {change} while collections use it. "
            f"Remove it from {', '.join(users)} first."
        )


def _loaded(stored: Stored) -> CustomMetric:
    return replace(custom_metric_from_mapping(stored.definition, "The store"), id=stored.id)
