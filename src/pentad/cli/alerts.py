"""`pentad alerts`: be told when production gets worse."""

import uuid
from typing import Annotated, Any

import typer

from pentad.alerts import alert as kept
from pentad.alerts.alert import Alert, Kind
from pentad.alerts.channels import DeliveryError, channel_named, send
from pentad.alerts.check import check_project, rehearse, traffic_of
from pentad.alerts.deliver import as_sent, deliver_project
from pentad.alerts.words import in_english
from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.output import print_json, print_list
from pentad.formats.settings_file import load_settings
from pentad.model.errors import InputError, PentadError
from pentad.model.settings import USUAL_ADDRESS
from pentad.text.terminal import printable
from pentad.text.wording import counted, listed
from pentad.workspace import Workspace

app = typer.Typer(
    help="Be told when production gets worse, and when it recovers.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The alert's name.")]
_NONE = "There is no alert yet. Make one with `pentad alerts create NAME --figure F --notify …`."


@app.command()
def create(
    name: Name,
    figure: Annotated[str | None, option("NAME", "A figure or a metric.", "--figure")] = None,
    below: Annotated[float | None, option("X", "Fire under this.", "--below")] = None,
    above: Annotated[float | None, option("X", "Fire over this.", "--above")] = None,
    silence: Annotated[bool, flag("--silence", "Fire when no trace comes.")] = False,
    stalled: Annotated[bool, flag("--stalled", "Fire when scoring is held up.")] = False,
    where: options.Where = None,
    window: Annotated[
        str | None, option("LENGTH", "What counts as now, such as 1h.", "--window")
    ] = None,
    notify: Annotated[
        list[str] | None, option("CHANNEL", "A [channels.NAME] of pentad.toml.", "--notify")
    ] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only try it on past traffic.")] = False,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Create an alert. With no bound, it watches for any real worsening."""
    if silence and stalled:
        raise InputError("Give --silence or --stalled. For both, make two alerts.")
    kind: Kind = "silence" if silence else "stalled" if stalled else "figure"
    alert = Alert(
        name=name,
        kind=kind,
        figure=figure,
        below=below,
        above=above,
        where=where or (),
        window=window,
        notify=notify or (),
    )
    if dry_run:
        return _print_rehearsal(rehearse(traffic_of(workspace), alert), json)
    made = kept.create_alert(workspace, alert)
    if json:
        print_json(made)
    workspace.progress.say(
        f"Created the alert '{name}'. A server or worker checks it, as does `pentad alerts check`."
    )
    if workspace.settings.server.url is None:
        workspace.progress.say("For links that open on other machines, set `url` under [server].")


def _print_rehearsal(found: dict[str, Any], json: bool) -> None:
    if json:
        return print_json(found)
    print(f"It would have fired {counted(found['count'], 'time')}.")
    for each in found["episodes"]:
        print(f"\nFired {each['fired']}, cleared {each['cleared'] or 'not yet'}.\n{each['text']}")
    if found["status"] != "firing":
        print(f"\n{in_english(found['said'])}")


@app.command("list")
def list_(json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """List the alerts, as they stood at their last check."""

    def cells(each: dict[str, Any]) -> dict[str, object]:
        bound = [f"{side} {each[side]:g}" for side in ("below", "above") if each[side] is not None]
        watches = [each["figure"] or each["kind"], *bound, each["window"], *each["where"]]
        return {
            "name": each["name"],
            "status": each["status"],
            "watches": ", ".join(filter(None, watches)),
            "notifies": ", ".join(each["notify"]),
            "undelivered": ", ".join(each["undelivered"]),
        }

    print_list(kept.list_alerts(workspace), json, cells, _NONE)


@app.command()
def check(json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """Check every alert and send what is owed, once. Exits 3 if any of that failed."""
    check_project(workspace)
    sent, found = deliver_project(workspace), kept.list_alerts(workspace)
    if json:
        print_json({"alerts": found, "deliveries": sent})
    else:
        lines = [f"{each['name']}: {each['status']}. {in_english(each['said'])}" for each in found]
        lines += [
            f"{each['alert']} {each['event']}. To {each['channel']}: {each['error'] or 'Sent.'}"
            for each in sent
        ]
        print(printable("\n".join(lines or [_NONE])))
    if failed := sorted({each["channel"] for each in sent if each["error"]}):
        raise DeliveryError(f"Not delivered to {listed(failed)}. The next check tries again.")
    if broken := [each["name"] for each in found if each["status"] == "error"]:
        raise PentadError(f"Not checked: {listed(broken)}.")


@app.command()
def test(channel: Annotated[str, typer.Argument(help="The channel's name.")]) -> None:
    """Send a channel a message that says it is a test."""
    settings = load_settings()
    channel_named(settings, channel)
    body = {"id": str(uuid.uuid4()), "event": "test", "title": "pentad alert test"}
    body |= {"text": "This channel works. Nothing is wrong.", "page": "/alerts"}
    send(settings, channel, as_sent(settings, body, USUAL_ADDRESS))
    print("Sent.")


@app.command()
def delete(name: Name, workspace: Workspace = OPENED) -> None:
    """Delete an alert, with the messages that it still owes."""
    workspace.progress.say(f"Deleted the alert '{kept.delete_alert(workspace, name)}'.")
