"""`claims`: list the claims that their sources do not support."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.claims_view import print_listing
from pentad.cli.terminal.output import print_json, write_out
from pentad.formats.runs.export import csv_table
from pentad.metrics.grounding.marking import places_of
from pentad.metrics.grounding.scores import claim_verdicts, is_supported, label_of
from pentad.model.run import Run, Verdict
from pentad.store.engine.statements import chunks
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import load_runs
from pentad.text.wording import counted
from pentad.workspace import Workspace

_EXAMPLES = 10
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
    csv: Annotated[Path | None, option("FILE", "Write them for a spreadsheet.")] = None,
    workspace: Workspace = OPENED,
) -> None:
    """List unsupported claims, each with its question and evidence."""
    selection = chosen.choice(workspace, batch).selection(workspace)
    listed: list[tuple[Run, list[Verdict]]] = []
    with workspace.store.read() as tx:
        facts = load_facts(tx, selection)
        unchecked = facts.ids(~(facts["n_claims"] > 0))
        first = replace(selection, run_ids=unchecked[:_EXAMPLES])
        examples = load_runs(tx, first, with_spans=False)
        facts = facts.take(facts["n_claims"] > 0)
        wanted = facts["n_claims"] > (0 if every else facts["n_supported"])
        for run_ids in chunks(facts.ids(wanted), 100):
            for run in load_runs(tx, replace(selection, run_ids=run_ids)):
                shown = [claim for claim in claim_verdicts(run) if every or not is_supported(claim)]
                listed.append((replace(run, spans=[], sources=None, verdicts=None), shown))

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
    name = selection.description if selection.production else f"batch '{selection.description}'"
    checked, supported = int(facts["n_claims"].sum()), int(facts["n_supported"].sum())
    summary = f"{checked - supported:,} of {checked:,} claims in {name} are not supported."
    if not checked:
        remedy = "run `pentad eval` or `pentad rescore` with --verifier local"
        if selection.production:
            remedy = "run `pentad score traces` with a collection that has Claim Verified Rate"
        summary = f"No claim in {name} has been checked. Give its runs their sources, and {remedy}."
    elif len(unchecked):
        names = ", ".join(
            f"{run.task_id}/{run.attempt}" if run.batch_id else str(run.run_id) for run in examples
        )
        summary += (
            f" Nothing was checked in {counted(len(unchecked), 'run')} "
            f"({names}{', …' * (len(unchecked) > _EXAMPLES)}): a run has no sources, or states "
            "nothing, as a refusal does, or its check was sampled out or interrupted."
        )
    workspace.progress.say(f"{summary} Wrote {csv}." if csv else summary)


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
