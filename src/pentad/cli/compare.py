"""`pentad compare`."""

from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.board import Html
from pentad.cli.compare_view import print_comparison
from pentad.cli.options import OPENED, flag, option
from pentad.cli.output import print_json
from pentad.model.errors import InputError
from pentad.production.choice import compared
from pentad.workspace import Workspace


def compare(
    a: Annotated[
        str | None, typer.Argument(metavar="[A]", help="The batch to compare against.")
    ] = None,
    b: Annotated[
        str | None, typer.Argument(metavar="[B]", help="The batch that is judged.")
    ] = None,
    chosen: options.Chosen = options.CHOSEN,
    in_a: Annotated[
        list[str] | None, option("FILTER", "The traces to compare against.", "--a")
    ] = None,
    in_b: Annotated[
        list[str] | None, option("FILTER", "The traces that are judged.", "--b")
    ] = None,
    against: options.Against = None,
    everything: Annotated[
        bool, flag("--all", "Show unchanged figures too, and every flipped task.")
    ] = False,
    html: Html = None,
    as_json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Compare batch B with batch A, task by task, or two selections of production."""
    choice = chosen.choice(workspace)
    if choice.production and (a is not None or html is not None):
        raise InputError("With --production, give neither batches nor --html.")
    if not choice.production and (in_a or in_b):
        raise InputError("--a and --b choose traces, so they need --production.")
    sides = [[a] if a else in_a or [], [b] if b else in_b or []]
    comparison = compared(workspace, choice, sides[0], sides[1], against)
    if html is not None:
        from pentad.server.web.standalone import write_comparison

        write_comparison(html, comparison, workspace)
    if as_json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison, everything=everything)
