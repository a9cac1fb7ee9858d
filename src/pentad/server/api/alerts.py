"""Alerts. A request names channels, and never an address."""

from typing import Annotated

from pydantic import Field

from pentad.alerts import alert as kept
from pentad.alerts.alert import Alert, Kind
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import Ok, Strict, api_router, ok

router = api_router("Alerts")

Bound = Annotated[float | None, Field(strict=True)]


class NewAlert(Strict):
    name: str
    kind: Kind = "figure"
    figure: str | None = None
    below: Bound = None
    above: Bound = None
    where: tuple[str, ...] = ()
    window: str | None = None
    notify: tuple[str, ...] = ()


@router.get("/api/alerts")
def list_alerts(workspace: CallerWorkspace) -> Ok[shapes.alerts.Alerts]:
    """With the names of the channels."""
    channels = sorted(workspace.settings.channels)
    return ok({"alerts": kept.list_alerts(workspace), "channels": channels})


@router.post("/api/alerts")
def create_alert(
    body: NewAlert, workspace: CallerWorkspace, dry_run: bool = False
) -> Ok[shapes.alerts.AlertRow | shapes.alerts.Rehearsal]:
    """With `dry_run`, it is only tried on past traffic."""
    from pentad.alerts.check import rehearse, traffic_of

    alert = Alert(**body.model_dump())
    if dry_run:
        return ok(rehearse(traffic_of(workspace), alert))
    return ok(kept.create_alert(workspace, alert))


@router.get("/api/alerts/{name:path}")
def get_alert(name: str, workspace: CallerWorkspace) -> Ok[shapes.alerts.Alert]:
    """With its latest messages, and how their delivery went."""
    return ok(kept.get_alert(workspace, name))


@router.delete("/api/alerts/{name:path}")
def delete_alert(name: str, workspace: CallerWorkspace) -> Ok[shapes.runs.Name]:
    return ok({"name": kept.delete_alert(workspace, name)})
