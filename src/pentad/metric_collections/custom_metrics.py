"""A project's G-Eval and DAG metrics, which any of its collections can name."""

from dataclasses import replace

from pentad.metrics.custom import metric_from
from pentad.metrics.registry import all_metrics
from pentad.model.collection import Collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import ConflictError, NotFoundError, did_you_mean
from pentad.model.names import check_name, name_key
from pentad.store.engine.database import Tx
from pentad.store.scoring.collections import COLLECTIONS, CUSTOM_METRICS, lock_definitions
from pentad.store.scoring.measurements import respell_metric
from pentad.workspace import Workspace


def check_custom_metric(custom: CustomMetric) -> None:
    check_name("A metric's", custom.name)
    for metric in all_metrics():
        if metric.builtin and name_key(metric.name) == name_key(custom.name):
            raise ConflictError(f"'{metric.name}' is a built-in metric. Give yours another name.")
    metric_from(custom)


def list_custom_metrics(workspace: Workspace) -> list[CustomMetric]:
    with workspace.store.read() as tx:
        return CUSTOM_METRICS.all(tx, workspace.project_id)


def get_custom_metric(workspace: Workspace, name_or_id: str) -> CustomMetric:
    with workspace.store.read() as tx:
        found = CUSTOM_METRICS.find(tx, workspace.project_id, name_or_id)
    if found is None:
        hint = did_you_mean(name_or_id, [custom.name for custom in list_custom_metrics(workspace)])
        raise NotFoundError(f"There is no custom metric '{name_or_id}'.{hint}")
    return found


def store_custom_metric(workspace: Workspace, custom: CustomMetric) -> CustomMetric:
    """Over the one with its id, or as a new one. Scores already made keep the version they had."""
    check_custom_metric(custom)
    with workspace.store.write() as tx:
        return save_custom_metric(tx, workspace.project_id, custom)


def delete_custom_metric(workspace: Workspace, name_or_id: str) -> None:
    custom = get_custom_metric(workspace, name_or_id)
    with workspace.store.write() as tx:
        _refuse_if_used(tx, workspace.project_id, custom.name, "be deleted")
        CUSTOM_METRICS.delete(tx, workspace.project_id, custom.id or "")


def save_custom_metric(tx: Tx, project_id: int, custom: CustomMetric) -> CustomMetric:
    """Write a checked definition: over the one with its id, or as a new one if it has none."""
    old = custom.id and CUSTOM_METRICS.find(tx, project_id, custom.id)
    if old and (name_key(old.name), old.multi_turn) != (name_key(custom.name), custom.multi_turn):
        _refuse_if_used(tx, project_id, old.name, "change its name or its turn type")
    elif old and old.name != custom.name:
        _respell(tx, project_id, old, custom.name)
    return CUSTOM_METRICS.save(tx, project_id, custom)


def _respell(tx: Tx, project_id: int, old: CustomMetric, name: str) -> None:
    """In another letter case or spacing it is the same metric, in its scores and collections."""
    users = _users(tx, project_id, name)
    versions = [metric_from(each).version for each in (old, replace(old, name=name))]
    respell_metric(tx, project_id, (old.name, versions[0]), (name, versions[1]))
    for user in users:
        metrics = tuple(
            replace(setting, metric=name) if name_key(setting.metric) == name_key(name) else setting
            for setting in user.metrics
        )
        COLLECTIONS.save(tx, project_id, replace(user, metrics=metrics))


def _refuse_if_used(tx: Tx, project_id: int, name: str, change: str) -> None:
    if users := [user.name for user in _users(tx, project_id, name)]:
        raise ConflictError(
            f"'{name}' cannot {change} while collections use it. "
            f"Remove it from {', '.join(users)} first."
        )


def _users(tx: Tx, project_id: int, name: str) -> list[Collection]:
    lock_definitions(tx, project_id)
    return [each for each in COLLECTIONS.all(tx, project_id) if each.setting_of(name)]
