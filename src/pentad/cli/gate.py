"""`pentad gate`."""

from pathlib import Path
from typing import Annotated

import typer

from pentad.board.gating import gate as gating
from pentad.board.gating import gate_reports
from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import Place
from pentad.cli.terminal.compare_view import print_gate
from pentad.cli.terminal.output import print_json
from pentad.formats.output_file import whole_file
from pentad.model.errors import InputError
from pentad.server.commands import figures


def gate(
    batch: Annotated[str | None, typer.Argument(metavar="[BATCH]")] = None,
    minimums: Annotated[
        list[str] | None, option("FIGURE=X", "A figure or metric is at least X.", "--min")
    ] = None,
    maximums: Annotated[
        list[str] | None, option("FIGURE=X", "A figure or metric is at most X.", "--max")
    ] = None,
    baseline: Annotated[
        str | None,
        option(
            "BATCH|FILTER",
            "Nothing is worse than in this batch, or in the "
            "traces that meet this filter in place of --where.",
        ),
    ] = None,
    watch: Annotated[
        list[str] | None, option("FIGURE", "Hold only these against the baseline.")
    ] = None,
    allow_chance: Annotated[
        bool, flag("--allow-chance", "Let metrics and headlines, too, be `worse` by chance.")
    ] = False,
    chosen: options.Chosen = options.CHOSEN,
    against: options.Against = None,
    junit: Annotated[Path | None, option("FILE", "Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, option("FILE", "Write a summary for a pull request.")] = None,
    as_json: options.Json = False,
    place: Place = OPENED,
) -> None:
    """Exit 1 unless a batch, or production, meets every condition. For CI."""
    limits = [gating.parse_limit("min", text) for text in minimums or ()]
    limits += [gating.parse_limit("max", text) for text in maximums or ()]
    for name in () if chosen.production or chosen.view else filter(None, (batch, baseline)):
        place.let_finish(name)
    result = place.do(
        figures.gate,
        choice=chosen.typed(batch),
        limits=limits,
        baseline=baseline,
        against=against,
        watch=watch or [],
        allow_chance=allow_chance,
    )
    if junit:
        _write(junit, gate_reports.junit_xml(result))
    if markdown:
        _write(markdown, gate_reports.markdown(result).encode())
    if as_json:
        print_json(result.to_json())
    else:
        print_gate(result)
    raise typer.Exit(0 if result.passed else 1)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another file.") from error
