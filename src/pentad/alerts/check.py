"""Check alerts, and keep what came of it. However many do so at once, each change is told once."""

import logging
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pentad.alerts.alert import Alert, checked
from pentad.alerts.figures import Traffic, check_figure, past_falls
from pentad.alerts.outcome import Outcome, Report
from pentad.alerts.standstill import check_silence, check_stall, past_silences
from pentad.alerts.words import in_english, sentence
from pentad.board.series import iso_time
from pentad.model.errors import BusyError, InputError, described
from pentad.store.engine.statements import clock
from pentad.store.projects.alerts import StoredAlert, keep_check, load_alerts, postpone
from pentad.store.projects.names import project_names
from pentad.workspace import Workspace

log = logging.getLogger("pentad.alerts")

_REST = 10  # times as long as a check took, so that checks never take much of a server
_MOST_REHEARSED = 50


def traffic_of(workspace: Workspace) -> Traffic:
    with workspace.store.read() as tx:
        return Traffic(workspace, clock(tx))


def check_project(workspace: Workspace) -> None:
    with workspace.store.read() as tx:
        found = load_alerts(tx, workspace.project_id)
    traffic = traffic_of(workspace)
    for alert in sorted(found, key=lambda alert: alert.spec["where"]):
        _check(traffic, alert)


def check_due(workspace: Workspace, due: list[StoredAlert]) -> Iterator[None]:
    """Of any project. It yields after each, and leaves out those that another process took."""
    traffic = None
    for alert in sorted(due, key=lambda alert: (alert.project_id, alert.spec["where"])):
        with workspace.store.write() as tx:
            is_mine = postpone(tx, alert, workspace.settings.alerts.check_seconds)
        if is_mine:
            if traffic is None or traffic.workspace.project_id != alert.project_id:
                traffic = traffic_of(replace(workspace, project_id=alert.project_id))
            _check(traffic, alert)
        yield


def _check(traffic: Traffic, stored: StoredAlert) -> None:
    """The traffic was read after the alert, so a check that is kept is never the staler one."""
    workspace, alert, began = traffic.workspace, Alert(**stored.spec), time.monotonic()
    memory = stored.state.get("memory", {})
    try:
        if alert.kind == "silence":
            outcome = check_silence(traffic, alert, memory, stored.created_at)
        elif alert.kind == "stalled":
            outcome = check_stall(traffic, alert, memory)
        else:
            outcome = check_figure(traffic, alert, memory)
    except BusyError:
        raise
    except Exception as error:  # one alert's trouble must not stop the others
        if not isinstance(error, InputError):
            log.exception("The alert %s could not be checked.", alert.name)
        said = str(error) if isinstance(error, InputError) else described(error)
        outcome = Outcome("error", [sentence("error", error=said)], memory)
    pause = max(workspace.settings.alerts.check_seconds, _REST * (time.monotonic() - began))
    state = {"status": outcome.status, "said": outcome.said, "memory": outcome.memory}
    event = "fired" if outcome.status == "firing" else "cleared"
    bodies = [message_of(traffic, alert, event, outcome.report)] if outcome.report else []
    with workspace.store.write() as tx:
        keep_check(tx, stored, state, bodies, pause)


def message_of(traffic: Traffic, alert: Alert, event: str, report: Report) -> dict[str, Any]:
    with traffic.workspace.store.read() as tx:
        project = project_names(tx)[traffic.workspace.project_id]
    said = [*report.said]
    if alert.where:
        said.append(sentence("where", conditions="; ".join(alert.where)))
    names = ("kind", "figure", "below", "above", "where", "window")
    return {
        "id": str(uuid.uuid4()),
        "event": event,
        "alert": alert.name,
        "project": project,
        "at": iso_time(traffic.seconds),
        "title": f"pentad alert {event}: {alert.name} ({project})",
        "text": in_english(said),
        "said": said,
        "page": report.page,
        **{name: getattr(alert, name) for name in names},
        **report.numbers,
    }


def rehearse(traffic: Traffic, alert: Alert) -> dict[str, Any]:
    """How an alert would have behaved on the stored traffic. Nothing is kept or sent."""
    alert = checked(traffic.workspace, alert)
    if alert.kind == "stalled":
        raise InputError("Finished jobs leave no record, so a stall cannot be tried on the past.")
    if alert.kind == "silence":
        found = past_silences(traffic, alert)
        today = check_silence(traffic, alert, {}, traffic.now)
    else:
        found = [(each.fired, each.cleared, report) for each, report in past_falls(traffic, alert)]
        today = check_figure(traffic, alert, {})
    episodes = [
        {"fired": iso_time(fired), "cleared": cleared and iso_time(cleared), "page": report.page}
        | {"said": report.said, "text": in_english(report.said), **report.numbers}
        for fired, cleared, report in found[-_MOST_REHEARSED:]
    ]
    return {"status": today.status, "said": today.said, "count": len(found), "episodes": episodes}
