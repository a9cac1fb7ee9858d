"""`pentad compare`."""

from typing import Annotated

import typer

from pentad.board import compare as comparing
from pentad.cli import options
from pentad.cli.board import Html
from pentad.cli.compare_view import print_comparison
from pentad.cli.options import OPENED, flag
from pentad.cli.output import print_json
from pentad.workspace import Workspace


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="The batch to compare against.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The batch that is judged.")],
    everything: Annotated[
        bool, flag("--all", "Show unchanged figures too, and every flipped task.")
    ] = False,
    html: Html = None,
    as_json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Compare batch B with batch A, task by task."""
    selections = workspace.batch_selection(a), workspace.batch_selection(b)
    comparison = comparing.compare(workspace.store, *selections)
    if html is not None:
        from pentad.server.web.standalone import write_comparison

        write_comparison(html, comparison, workspace)
    if as_json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison, everything=everything)
