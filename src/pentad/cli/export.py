"""`pentad export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import option
from pentad.cli.terminal.output import print_json, write_out
from pentad.formats.runs import export as writers
from pentad.formats.runs.export import Scored
from pentad.model.errors import InputError
from pentad.model.records import grouped_by
from pentad.model.selection import Selection
from pentad.store.runs.records import count_runs, run_pages
from pentad.store.scoring.scores import load_scores, scored_metrics
from pentad.text.wording import counted
from pentad.workspace import Workspace

_FORMATS = ("jsonl", "json", "csv")


def export(
    batch: Annotated[str | None, typer.Argument(metavar="[BATCH]")] = None,
    output: Annotated[
        Path | None, option("FILE", "Write here, not to standard output.", "--output", "-o")
    ] = None,
    format_: Annotated[
        str | None, option("jsonl|json|csv", "By default, the file's ending or jsonl.", "--format")
    ] = None,
    runs: options.Chosen = options.CHOSEN,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Write runs and their scores: JSON Lines that `eval` reads back, or CSV."""
    chosen = format_of(format_, output, as_json)
    workspace = options.workspace(db, project)
    selection = runs.typed(batch).named(workspace)
    with workspace.store.read() as tx:
        total = sum(count_runs(tx, selection).values())
        metrics = sorted(scored_metrics(tx, selection)) if chosen == "csv" else []
    scored = _scored_runs(workspace, selection, total)
    if chosen == "csv":
        pieces = writers.csv_lines(scored, metrics)
    else:
        pieces = writers.json_list(scored) if chosen == "json" else writers.json_lines(scored)
    write_out(output, pieces)
    if output:
        workspace.progress.say(f"Wrote {counted(total, 'run')} to {output}.")
        if as_json:
            print_json({"batch": selection.batch, "n_runs": total, "file": output})


def format_of(asked: str | None, output: Path | None, as_json: bool) -> str:
    ending = Path(output.name.removesuffix(".gz")).suffix[1:].lower() if output else ""
    if asked is None and ending in ("xlsx", "xls", "tsv", "db"):
        raise InputError(f"export writes no .{ending} files. For a spreadsheet, name a .csv file.")
    default = "json" if as_json and not output else ending if ending in _FORMATS else "jsonl"
    chosen = (asked or default).lower()
    if chosen not in _FORMATS:
        raise InputError(f"--format is one of {', '.join(_FORMATS)}, not '{asked}'.")
    if as_json and not output and chosen != "json":
        raise InputError(f"--json and --format {chosen} both want standard output. Add --output.")
    return chosen


def _scored_runs(workspace: Workspace, selection: Selection, total: int) -> Iterator[Scored]:
    with workspace.progress.task("Exporting", total) as advance:
        for page in run_pages(workspace.store, selection):
            of_page = workspace.runs([str(run.run_id) for run in page])
            with workspace.store.read() as tx:
                by_run = grouped_by("run_id", load_scores(tx, of_page))
            yield from ((run, by_run[run.run_id]) for run in page)
            advance(len(page))
