"""`claims`: list the claims that their sources do not support."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.place import Place
from pentad.cli.terminal.claims_view import print_listing
from pentad.cli.terminal.output import print_json, write_out
from pentad.formats.runs.export import csv_table
from pentad.metrics.grounding.marking import places_of
from pentad.metrics.grounding.scores import label_of
from pentad.model.errors import InputError
from pentad.model.run import Run, Verdict
from pentad.server.commands import claims as commands

COLUMNS = (
    *("task_id", "attempt", "question", "claim", "label", "confidence", "confident"),
    *("cited_ids", "evidence", "answer_correct", "claim_id", "run_id", "verifier"),
    *("start", "end", "unsupported", "excerpted"),
)


def claims(
    batch: Annotated[str | None, typer.Argument(help="The latest by default.")] = None,
    every: Annotated[bool, flag("--all", "List supported claims too.")] = False,
    chosen: options.Chosen = options.CHOSEN,
    json: options.Json = False,
    csv: Annotated[Path | None, option("FILE", "Write them to this file, as CSV.")] = None,
    place: Place = OPENED,
) -> None:
    """List unsupported claims, each with its question and evidence."""
    if csv:
        _spare_other_files(csv)
    listed, summary = place.do(commands.claims, choice=chosen.typed(batch), every=every)
    rows = [
        _row(run, claim, place)
        for run, shown in listed
        for claim, place in zip(shown, places_of(shown, run.output or ""), strict=True)
    ]
    if csv:
        write_out(csv, csv_table(COLUMNS, map(_for_spreadsheet, rows)))
    if json:
        print_json(rows)
    elif not csv:
        print_listing(listed)
    place.progress.say(f"{summary} Wrote {csv}." if csv else summary)


def _spare_other_files(path: Path) -> None:
    """`--csv` is easily taken for the sheet to check, which would then be written over."""
    if not path.is_file() or path.suffix == ".gz":
        return
    with path.open("rb") as file:
        start = file.read(4096)
    if start.strip() and b"cited_ids" not in start.splitlines()[0]:
        raise InputError(
            f"{path} is no list of claims, and --csv would write over it. Name another file. "
            f"To check the answers in it, first run: pentad eval {shlex.quote(str(path))}"
        )


def _row(run: Run, claim: Verdict, place: tuple[int, int] | None) -> dict[str, Any]:
    evidence = [f"[{source.id}] {source.text}" for source in claim.evidence]
    words = [
        {"start": start, "end": end, "text": (run.output or "")[start:end]}
        for start, end in claim.unsupported or ()
    ]
    cells = (
        *(run.task_id, run.attempt, run.input, claim.claim_text, label_of(claim)),
        *(claim.confidence, claim.confident is not False, claim.cited_ids, evidence),
        *(run.success, claim.claim_id, run.run_id, claim.verifier),
        *(*(place or (None, None)), words, bool(claim.excerpted)),
    )
    return dict(zip(COLUMNS, cells, strict=True))


def _for_spreadsheet(row: dict[str, Any]) -> dict[str, Any]:
    return row | {
        # In brackets, since a spreadsheet reads "1, 2" as a date or a number.
        "cited_ids": "".join(f"[{id_}]" for id_ in row["cited_ids"]),
        "evidence": "\n".join(row["evidence"]),
        "unsupported": "\n".join(word["text"] for word in row["unsupported"]),
        "confidence": row["confidence"] and round(row["confidence"], 3),
    }
