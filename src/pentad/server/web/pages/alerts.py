"""Alerts: how they stand, what they sent, and how a new one would have behaved."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from fastapi import Response

from pentad.alerts import alert as kept
from pentad.alerts.alert import Alert, Kind
from pentad.model.names import LONGEST_NAME
from pentad.production.choice import meeting
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import LONGEST_TEXT, Form, Posted, lines
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.words import _
from pentad.workspace import Workspace

if TYPE_CHECKING:
    from pentad.server.web.views.charts import Chart

router = page_router()


@router.get("/alerts")
def show_all(workspace: CallerWorkspace) -> Response:
    return render("alerts/list.html", alerts=kept.list_alerts(workspace))


@router.get("/alerts/new")
def new_form(workspace: CallerWorkspace) -> Response:
    given = {"figure": "claim_verified_rate", "notify": sorted(workspace.settings.channels)[:1]}
    return _editing(workspace, Form(given))


@router.post("/alerts/new")
def create(workspace: CallerWorkspace, form: Posted) -> Response:
    if "try" in form:
        return _trying(workspace, form)
    form.text("name", required=True, longest=LONGEST_NAME)
    alert = _typed(workspace, form)
    if not form.errors:
        with form.blaming():
            kept.create_alert(workspace, alert)
    if form.errors:
        return _editing(workspace, form)
    return redirect("/alerts", _("Saved {name}.", name=alert.name))


@router.get("/alerts/one")
def show(workspace: CallerWorkspace, name: str = "") -> Response:
    return render("alerts/one.html", alert=kept.get_alert(workspace, name))


@router.post("/alerts/delete")
def delete(workspace: CallerWorkspace, form: Posted) -> Response:
    deleted = kept.delete_alert(workspace, form["name"])
    return redirect("/alerts", _("Deleted {name}.", name=deleted))


def _typed(workspace: Workspace, form: Form) -> Alert:
    kind: Kind = next((each for each in get_args(Kind) if each == form["when"]), "figure")
    side = form["when"] if form["when"] in ("below", "above") else None
    bound = form.number("bound", required=True) if side else None
    where = [] if kind == "stalled" else lines(form.text("where", longest=LONGEST_TEXT))
    if "where" not in form.errors:
        with form.blaming("where"):
            meeting(workspace, workspace.traces, where)
    alert = Alert(name=form.text("name"), kind=kind, where=where, notify=form.all("notify"))
    return replace(
        alert,
        figure=form["figure"] if kind == "figure" else None,
        below=bound if side == "below" else None,
        above=bound if side == "above" else None,
        window=form.text("window") or None,
    )


def _trying(workspace: Workspace, form: Form) -> Response:
    from pentad.alerts.check import rehearse, traffic_of
    from pentad.server.web.views.alert_chart import alert_chart

    alert, traffic = _typed(workspace, form), traffic_of(workspace)
    if not form.errors:
        with form.blaming():
            past = rehearse(traffic, alert)
            return _editing(workspace, form, past, alert_chart(traffic, alert))
    return _editing(workspace, form)


def _editing(
    workspace: Workspace,
    form: Form,
    past: dict[str, Any] | None = None,
    chart: "Chart | None" = None,
) -> Response:
    from pentad.figures.figure import all_figures

    figures, metrics = kept.watchable(workspace)
    choices = [(name, f"{_(all_figures()[name].label)} ({name})") for name in figures]
    return render(
        "alerts/new.html",
        form=form,
        past=past,
        chart=chart,
        figures=choices + [(name, name) for name in metrics],
        channels=sorted(workspace.settings.channels),
    )
