"""`label`, `calibrate` and `causes`: people's word on runs, and the judges held against it."""

import asyncio
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from pentad.accounts.people import clean_email, current_person
from pentad.board.build import build_board
from pentad.board.labelled import GRADER, VERIFIER
from pentad.cli import options
from pentad.cli.options import flag, option
from pentad.cli.terminal.labels_view import print_calibrations, print_causes, print_modes
from pentad.cli.terminal.output import print_json, write_out
from pentad.formats.label_file import read_labels
from pentad.formats.runs.export import csv_table
from pentad.model.cause import STAGES
from pentad.model.errors import InputError
from pentad.model.filter import FAILED
from pentad.review.causes import add_cause, causes_of, remove_cause, set_cause
from pentad.review.evidence import Evidence
from pentad.review.failures import group_failures
from pentad.review.label_files import LabelsStored, calibrate_file, store_labels
from pentad.store.runs.bulk import values_by_pk
from pentad.store.runs.failures import newest_ids
from pentad.text.wording import counted
from pentad.workspace import Workspace


def label(
    run: Annotated[
        str | None, typer.Argument(help="A run's id, the start of one, or BATCH/TASK/ATTEMPT.")
    ] = None,
    passes: Annotated[bool, flag("--pass", "It is right, or supported.")] = False,
    fails: Annotated[bool, flag("--fail", "It is wrong, or unsupported.")] = False,
    metric: Annotated[str | None, option("NAME", "Label it for this metric alone.")] = None,
    claim: Annotated[str | None, option("ID", "Label one claim, such as c2.")] = None,
    cause: Annotated[
        str | None, option("CAUSE", "Why it failed: a name or number.", "--cause", "--root-cause")
    ] = None,
    stage: Annotated[
        str | None, option("STAGE", "Where it failed.", "--stage", "--failure-stage")
    ] = None,
    note: Annotated[str | None, option("TEXT", "Your reason.")] = None,
    clear: Annotated[bool, flag("--clear", "Take the label back.")] = False,
    clear_cause: Annotated[bool, flag("--clear-cause", "Take the cause back.")] = False,
    file: Annotated[Path | None, option("FILE", "Store a file of labels.")] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Print N random items to label, as CSV.")
    ] = None,
    claims: Annotated[bool, flag("--claims", "Sample claims, not runs.")] = False,
    batch: Annotated[str | None, option("NAME", "The batch of --sample or --file.")] = None,
    by: Annotated[str | None, option("EMAIL", "The account whose labels these are.")] = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Say whether a run, a score or a claim should pass, or why a run failed."""
    verdicts, about_cause = passes + fails + clear, bool(cause or stage)
    if sum(given is not None for given in (run, file, sample)) != 1:
        raise InputError("Give one of these: a run, --file FILE, or --sample N.")
    if verdicts > 1 or (about_cause and clear_cause):
        raise InputError("Give one of --pass, --fail and --clear, and --cause or --clear-cause.")
    if run is None and (verdicts or about_cause or clear_cause or claim or (file and metric)):
        raise InputError("Those options are for one run. In a file, they are columns.")
    if run is not None and not verdicts and (metric or claim or not (about_cause or clear_cause)):
        raise InputError("Say what you found: --pass, --fail, or --cause CAUSE.")
    workspace = options.workspace(db, project)
    if by is not None:
        with workspace.store.write() as tx:
            author = current_person(tx, email=clean_email(by)).author
        workspace = replace(workspace, author=author)
    if sample is not None:
        _print_sample(workspace, batch, metric, claims, sample, as_json)
        return
    stored = LabelsStored(0, 0, 0)
    if file is not None:
        stored = store_labels(workspace, read_labels(file, workspace.settings, batch), str(file))
    elif verdicts or about_cause:
        row: dict[str, Any] = {"run": run, "metric": metric, "claim_id": claim, "note": note}
        row |= {"root_cause": cause, "failure_stage": stage}
        row |= {"passed": None if clear else passes} if verdicts else {}
        stored = store_labels(workspace, [("", row)], "label")
    if run is not None and clear_cause:
        set_cause(workspace, run, None)
    if as_json:
        print_json(asdict(stored))
    elif clear or clear_cause:
        print("Taken back.")
    else:
        parts = [
            counted(n, w) for n, w in ((stored.labels, "label"), (stored.causes, "cause")) if n
        ]
        blank = f" Rows with neither: {stored.blank:,}." if stored.blank else ""
        print(f"Stored {' and '.join(parts)}.{blank}")


def _print_sample(
    workspace: Workspace,
    batch: str | None,
    metric: str | None,
    claims: bool,
    count: int,
    as_json: bool,
) -> None:

    if metric and claims:
        raise InputError("Sample a metric's items or claims, not both.")
    subject = VERIFIER if claims else metric or GRADER
    evidence = Evidence(workspace, workspace.batch_selection(batch), subject)
    items = evidence.next_items(subject, count=count)
    rows = [
        {name: getattr(item, name) for name in ("run_id", "span_id", "thread_id", "claim_id")}
        | {"metric": metric and item.subject, "sampled": True, "label": "", "note": ""}
        | item.texts
        for item in items
    ]
    names = list(dict.fromkeys(name for row in rows for name in row if row[name] is not None))
    workspace.progress.say(
        f"{items[0].question} Put pass or fail under 'label', then run `pentad label --file FILE`."
        if items
        else "Every item has a label already."
    )
    if as_json:
        print_json([{name: row.get(name) for name in names} for row in rows])
    elif rows:
        write_out(None, csv_table(names, rows))


def calibrate(
    file: Annotated[
        Path | None, typer.Argument(help="Rows of claim, sources and supported.")
    ] = None,
    batch: Annotated[str | None, option("NAME", "Use this batch's scores and labels.")] = None,
    production: Annotated[
        bool, flag("--production", "Use those of the traces that are in no batch.")
    ] = False,
    labels_from: Annotated[
        str | None, option("BATCH", "Correct the rates by this other batch's labels.")
    ] = None,
    verifier: options.Verifier = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Measure a verifier, or a batch's judges, against labels."""
    if (file is not None) + (batch is not None) + production != 1:
        raise InputError("Give one of these: a file of labelled claims, --batch, --production.")
    if labels_from and file is not None:
        raise InputError("A file has its own labels. Use --labels-from with --batch.")
    if verifier and file is None:
        raise InputError("Stored runs keep their verdicts. Use `pentad rescore --verifier` first.")
    workspace = options.workspace(db, project, verifier=verifier)
    agreements = {}
    if file is not None:
        found = [asyncio.run(calibrate_file(workspace, file))]
        result = found[0].to_json()
    else:
        selection = workspace.traces if production else workspace.batch_selection(batch)
        other = None if labels_from is None else workspace.batch_selection(labels_from)
        evidence = Evidence(workspace, selection)
        found = evidence.calibrations(other)
        agreements = {s.name: s.agreement for s in evidence.subjects() if s.agreement}
        result = {"batch": selection.batch, "examiners": {c.subject: c.to_json() for c in found}}
        result["agreement"] = {name: asdict(each) for name, each in agreements.items()}
    if as_json:
        print_json(result)
        for warned in found:
            for warning in warned.warnings:
                workspace.progress.say(f"Warning, {warned.subject}: {warning}")
    else:
        print_calibrations(found, agreements)


def causes(
    batch: Annotated[str | None, typer.Argument(help="The latest by default.")] = None,
    ask: Annotated[
        bool, flag("--ask", "Ask the judge about failures that nobody has explained.")
    ] = False,
    modes: Annotated[bool, flag("--list", "List the causes and stages.")] = False,
    add: Annotated[str | None, option("NAME", "Add a cause of your own, beside MAST's.")] = None,
    meaning: Annotated[str | None, option("TEXT", "What it means, for people and judges.")] = None,
    stage: Annotated[str | None, option("STAGE", "Its usual stage; by default, reasoning.")] = None,
    remove: Annotated[str | None, option("NAME", "Remove a cause of your own.")] = None,
    chosen: options.Chosen = options.CHOSEN,
    judge: options.Judge = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Show why runs failed. With --ask or --judge, a judge says why."""
    if add is None and (meaning or stage):
        raise InputError("--meaning and --stage are for --add NAME.")
    workspace = options.workspace(db, project, judge=judge)
    if add is not None:
        add_cause(workspace, add, meaning or "", stage)
    if remove is not None:
        remove_cause(workspace, remove)
    if modes or add is not None or remove is not None:
        known = causes_of(workspace)
        print_json({"causes": known, "stages": STAGES}) if as_json else print_modes(known)
        return
    selection = chosen.selection(workspace, batch)
    if ask or judge:
        from pentad.review.causes import diagnose

        asyncio.run(diagnose(workspace, selection))
    board = build_board(workspace.store, selection, workspace.settings)
    if as_json:
        return print_json(board.causes)
    with workspace.store.read() as tx:
        found, failed = group_failures(tx, selection), newest_ids(tx, selection.where(FAILED))
        explained = set(values_by_pk(tx, board.totals.blamed["run_pk"], "run_id"))
    print_causes(board, failed, explained, found.groups)
