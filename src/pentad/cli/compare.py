"""`pentad compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pentad.board.ranking import Ranking, rank
from pentad.board.settling import Settlements, comparison_json
from pentad.cli import options
from pentad.cli.board import Html
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.compare_view import print_comparison
from pentad.cli.terminal.output import print_json
from pentad.cli.terminal.ranking_view import print_ranking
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
    others: Annotated[
        list[str] | None, typer.Argument(metavar="[C]...", help="More batches, to rank up to 20.")
    ] = None,
    on: Annotated[
        str | None, option("METRIC", "Rank on this metric, and not on the pass rate.", "--on")
    ] = None,
    detect: Annotated[
        float | None, option("POINTS", "The difference that matters; 5 by default.", "--detect")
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
    """Compare batch B with batch A, or rank several, or compare two selections of production."""
    choice = chosen.choice(workspace)
    if choice.production and (a is not None or html is not None):
        raise InputError("With --production, give neither batches nor --html.")
    if not choice.production and (in_a or in_b):
        raise InputError("--a and --b choose traces, so they need --production.")
    if others or on:
        if choice.production or against:
            raise InputError("Only batches are ranked. Leave out --production and --against.")
        names = filter(None, [a, b, *(others or ())])
        selections = [replace(choice, batch=name).selection(workspace) for name in names]
        ranking = rank(workspace.store, selections, on=on, detect=detect)
        return _show_ranking(ranking, workspace, html, as_json)
    sides = [[a] if a else in_a or [], [b] if b else in_b or []]
    comparison = compared(workspace, choice, sides[0], sides[1], against)
    if html is not None:
        from pentad.server.web.standalone import write_comparison

        write_comparison(html, comparison, workspace, detect)
    if as_json:
        print_json(comparison_json(comparison, detect))
    else:
        print_comparison(comparison, Settlements.of(comparison, detect), everything=everything)


def _show_ranking(ranking: Ranking, workspace: Workspace, html: Path | None, as_json: bool) -> None:
    if html is not None:
        from pentad.server.web.standalone import write_ranking

        write_ranking(html, ranking, workspace)
    if as_json:
        print_json(ranking.to_json())
    else:
        print_ranking(ranking)
