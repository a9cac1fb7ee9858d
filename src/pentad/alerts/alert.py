"""What an alert watches, and keeping alerts."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from pentad.alerts.channels import channel_named
from pentad.figures.figure import all_figures
from pentad.metric_collections.stored import list_collections
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.model.names import check_name, name_key
from pentad.production.choice import meeting
from pentad.production.window import parse_length
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.projects import alerts as stored
from pentad.store.projects.alerts import Message, StoredAlert
from pentad.store.scoring.scores import metric_names
from pentad.text.wording import listed
from pentad.workspace import Workspace

Kind = Literal["figure", "silence", "stalled"]

MOST_ALERTS = 100
_MESSAGES_SHOWN = 50
_USUAL_WINDOWS = {"silence": "1h", "stalled": "15m"}
_LONGEST_WINDOW = 7 * 86400


@dataclass(frozen=True, kw_only=True)
class Alert:
    name: str
    kind: Kind = "figure"
    figure: str | None = None  # or a metric
    below: float | None = None
    above: float | None = None
    where: Sequence[str] = ()
    window: str | None = None
    notify: Sequence[str] = ()  # the names of channels

    @property
    def seconds(self) -> int | None:
        length = parse_length(self.window or "")
        return int(length.total_seconds()) if length else None


def watchable(workspace: Workspace) -> tuple[list[str], list[str]]:
    """Figures, and the metrics that have scores or are in a collection."""
    with workspace.store.read() as tx:
        metrics = set(metric_names(tx, workspace.project_id))
    metrics |= {
        m.metric for each in list_collections(workspace, builtin=True) for m in each.metrics
    }
    figures = [
        name for name, each in all_figures().items() if each.method not in ("count", "total")
    ]
    return figures, sorted(metrics - all_figures().keys())


def checked(workspace: Workspace, alert: Alert) -> Alert:
    """With its figure spelt as it is stored. Its name and channels are not looked at."""
    alert = replace(alert, window=alert.window or _USUAL_WINDOWS.get(alert.kind))
    if alert.window and not 1 <= (alert.seconds or 0) <= _LONGEST_WINDOW:
        raise InputError(
            f"A window is a length up to 7d, such as 30m or 1h, not '{alert.window[:100]}'."
        )
    meeting(workspace, workspace.traces, alert.where)
    if alert.kind == "figure":
        return _with_figure(workspace, alert)
    if (alert.figure, alert.below, alert.above) != (None, None, None):
        raise InputError("An alert for silence or stalled scoring takes no figure and no bound.")
    if alert.kind == "stalled" and alert.where:
        raise InputError("Stalled scoring is that of the whole project, so it takes no condition.")
    return alert


def _with_figure(workspace: Workspace, alert: Alert) -> Alert:
    if not (typed := alert.figure):
        raise InputError("Name a figure or a metric to watch, or watch for silence or a stall.")
    figures, metrics = watchable(workspace)
    known = [*all_figures(), *metrics]
    alike = (each for each in known if name_key(each) == name_key(typed))
    if (name := typed if typed in known else next(alike, None)) is None:
        raise InputError(
            f"There is no figure or metric '{typed[:200]}'.{did_you_mean(typed, known)} "
            f"The metrics are {listed(metrics, 30)}. The figures are {listed(figures, 100)}."
        )
    figure, bounds = (
        all_figures().get(name),
        [b for b in (alert.below, alert.above) if b is not None],
    )
    if figure and name not in figures:
        raise InputError(f"'{name}' is a sum, which grows with traffic. Watch a rate or a mean.")
    if bounds[1:]:
        raise InputError("Give one bound, below or above. For both, make two alerts.")
    if figure and not bounds and figure.better is None:
        raise InputError(f"Neither direction of '{name}' is worse, so give a bound.")
    for bound in bounds:
        if not math.isfinite(bound) or bound < 0 or alert.below == 0:
            raise InputError(f"Nothing could cross a bound of {bound:g}, or everything would.")
        if figure and figure.unit in ("share", "score") and (bound > 1 or alert.above == 1):
            raise InputError(f"'{name}' goes from 0 to 1, so write 85% as 0.85.")
    return replace(alert, figure=name)


def create_alert(workspace: Workspace, alert: Alert) -> dict[str, Any]:
    check_name("An alert's", alert.name)
    for channel in alert.notify or [""]:
        channel_named(workspace.settings, channel)
    alert = replace(checked(workspace, alert), notify=list(dict.fromkeys(alert.notify)))
    project_id = workspace.project_id
    with workspace.store.write() as tx:
        lock(tx, f"alerts {project_id}")
        known = stored.load_alerts(tx, project_id)
        if any(name_key(each.name) == name_key(alert.name) for each in known):
            raise ConflictError(f"There is an alert '{alert.name}' already. Delete it first.")
        if len(known) >= MOST_ALERTS:
            raise InputError(f"A project can have {MOST_ALERTS} alerts. Delete one first.")
        stored.insert_alert(tx, project_id, alert.name, asdict(alert))
        return summary_of(tx, _find(tx, project_id, alert.name))


def list_alerts(workspace: Workspace) -> list[dict[str, Any]]:
    with workspace.store.read() as tx:
        return [summary_of(tx, each) for each in stored.load_alerts(tx, workspace.project_id)]


def get_alert(workspace: Workspace, name: str) -> dict[str, Any]:
    with workspace.store.read() as tx:
        found = _find(tx, workspace.project_id, name)
        messages = stored.load_messages(tx, found.alert_id, _MESSAGES_SHOWN)
        return summary_of(tx, found) | {"messages": list(map(delivery_of, messages))}


def delete_alert(workspace: Workspace, name: str) -> str:
    with workspace.store.write() as tx:
        found = _find(tx, workspace.project_id, name)
        stored.remove_alert(tx, found.alert_id)
    return found.name


def summary_of(tx: Tx, alert: StoredAlert) -> dict[str, Any]:
    latest = {m.channel: m for m in reversed(stored.load_messages(tx, alert.alert_id, 20))}
    return alert.spec | {
        "status": alert.state.get("status", "unchecked"),
        "said": alert.state.get("said", []),
        "created_at": alert.created_at,
        "checked_at": alert.checked_at,
        "undelivered": sorted(name for name, each in latest.items() if not each.delivered_at),
    }


def delivery_of(message: Message) -> dict[str, Any]:
    status = "delivered" if message.delivered_at else "owed" if message.due_at else "given up"
    names = ("channel", "created_at", "attempts", "delivered_at", "error")
    return {name: getattr(message, name) for name in names} | {
        "delivery": status,
        "message": message.body,
    }


def _find(tx: Tx, project_id: int, name: str) -> StoredAlert:
    known = {each.name: each for each in stored.load_alerts(tx, project_id)}
    if found := next((known[each] for each in known if name_key(each) == name_key(name)), None):
        return found
    there = f"There are {listed(list(known), 30)}." if known else "This project has none yet."
    raise NotFoundError(f"There is no alert '{name[:200]}'.{did_you_mean(name, known)} {there}")
