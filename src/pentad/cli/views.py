"""`pentad views`: named choices of production traffic."""

from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import OPENED
from pentad.cli.terminal.output import print_json, print_list
from pentad.production.choice import Choice, delete_view, list_views, save_view
from pentad.workspace import Workspace

app = typer.Typer(help="Named choices of production traffic, for --view.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The view's name.")]


@app.command()
def save(
    name: Name,
    since: options.Since = None,
    until: options.Until = None,
    environment: options.Environment = None,
    where: options.Where = None,
    by: options.By = None,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Save a view, in place of any with that name. A time ago moves with the clock."""
    choice = Choice(since=since, until=until, environment=environment, where=where or (), by=by)
    saved = save_view(workspace, name, choice)
    if json:
        print_json(saved)
    workspace.progress.say(f"Saved the view '{name}'. Use it with --view.")


@app.command("list")
def list_(json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """List the saved views."""
    print_list(
        list_views(workspace),
        json,
        lambda view: {k: v or "" for k, v in view.items()} | {"where": "; ".join(view["where"])},
        "There is no view yet. Make one with `pentad views save NAME --where …`.",
    )


@app.command()
def delete(name: Name, workspace: Workspace = OPENED) -> None:
    """Delete a view. Its traces stay."""
    workspace.progress.say(f"Deleted the view '{delete_view(workspace, name)}'.")
