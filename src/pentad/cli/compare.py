"""`pentad compare`."""

from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.board import Html, language, write_page
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import Place
from pentad.cli.terminal.compare_view import print_comparison
from pentad.cli.terminal.output import print_json
from pentad.cli.terminal.ranking_view import print_ranking
from pentad.model.errors import InputError
from pentad.server.commands import figures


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
    place: Place = OPENED,
) -> None:
    """Compare batch B with batch A, or rank several, or compare two selections of production."""
    choice, is_production = chosen.typed(), chosen.production or chosen.view is not None
    if is_production and (a is not None or html is not None):
        raise InputError("With --production, give neither batches nor --html.")
    if not is_production and (in_a or in_b):
        raise InputError("--a and --b choose traces, so they need --production.")
    if others or on:
        if is_production or against:
            raise InputError("Only batches are ranked. Leave out --production and --against.")
        names = list(filter(None, [a, b, *(others or ())]))
        ranking, page = place.do(
            figures.ranking,
            choice=choice,
            batches=names,
            on=on,
            detect=detect,
            language=language(html),
        )
        write_page(html, page, place)
        return print_json(ranking.to_json()) if as_json else print_ranking(ranking)
    found = place.do(
        figures.compare,
        choice=choice,
        a=[a] if a else in_a or [],
        b=[b] if b else in_b or [],
        against=against,
        detect=detect,
        language=language(html),
    )
    write_page(html, found.page, place)
    if as_json:
        print_json(found.as_json)
    else:
        print_comparison(found.comparison, found.settlements, everything=everything)
