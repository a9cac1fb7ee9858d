"""Several designs in the terminal, and what would settle a comparison."""

from collections.abc import Iterator, Mapping

from rich.text import Text

from pentad.board.ranking import Design, Ranking
from pentad.board.settling import Settlement
from pentad.board.wording import shown, shown_interval
from pentad.cli.terminal.columns import Line, aligned, one_line, print_lines


def print_ranking(ranking: Ranking) -> None:
    unsettled = {design.batch: design.settle for design in ranking.designs if design.settle}
    title = f"What would settle it, against {ranking.designs[0].batch}" if unsettled else ""
    print_lines(
        [Text(one_line(str(warning)), "yellow") for warning in ranking.warnings],
        _table(ranking),
        [Text(one_line(ranking.summary))],
        settling_lines(unsettled, title),
    )


def _table(ranking: Ranking) -> Iterator[Line]:
    def reading(design: Design) -> str:
        if design is ranking.designs[0]:
            return "leads"
        return "worse" if design.beaten_by else "no evidence"

    rows = [
        [
            design.batch,
            shown(design.quality.value, ranking.unit),
            shown_interval(design.low, design.high, ranking.unit, change=True),
            "-" if design.cost_usd.value is None else shown(design.cost_usd.value, "usd"),
            "-" if design.latency_ms.value is None else shown(design.latency_ms.value, "ms"),
            reading(design),
        ]
        for design in ranking.designs
    ]
    header = ["Designs", one_line(ranking.on, 12), "less the best", "cost", "time", ""]
    for line in aligned(header, rows, name_width=12):
        line.highlight_regex("leads$", "bold green")
        line.highlight_regex("worse$", "bold red")
        yield line
    if rows:
        yield (2, Text("The intervals hold together at 95%. Cost and time are a run's.", "dim"))


def settling_lines(
    settlements: Mapping[str, Settlement], title: str = "What would settle it"
) -> Iterator[Line]:
    if settlements:
        yield Text(one_line(title), "bold")
    for name, found in settlements.items():
        yield (2, Text.assemble((one_line(name, 60), "cyan"), f": {found}"))
