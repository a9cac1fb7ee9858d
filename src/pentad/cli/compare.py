"""`pentad compare`."""

from typing import Annotated

import typer

from pentad.board import compare as comparing
from pentad.cli import options
from pentad.cli.board import Html
from pentad.cli.compare_view import print_comparison
from pentad.cli.output import print_json


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="The batch to compare against.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The batch that is judged.")],
    everything: Annotated[
        bool, typer.Option("--all", help="Show unchanged figures too, and every flipped task.")
    ] = False,
    html: Html = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Compare batch B with batch A, task by task."""
    workspace = options.workspace(db, project)
    selections = workspace.batch_selection(a), workspace.batch_selection(b)
    comparison = comparing.compare(workspace.store, *selections)
    if html is not None:
        from pentad.server.web.standalone import write_comparison

        write_comparison(html, comparison, workspace)
    if as_json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison, everything=everything)
