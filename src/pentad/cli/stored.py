"""`batches`, `show` and `sql`: look at what is stored."""

from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import OPENED, flag
from pentad.cli.terminal.output import print_json, print_list, print_rows
from pentad.cli.terminal.run_view import print_run
from pentad.formats.runs.run_file import run_to_mapping
from pentad.metrics.facts.cascade import passage_of
from pentad.store.engine.paging import EVERYTHING
from pentad.store.review.annotations import load_annotations
from pentad.store.runs.batches import list_batches
from pentad.store.runs.records import find_run
from pentad.store.runs.unfinished import unfinished
from pentad.store.sandbox.user_sql import run_query
from pentad.store.scoring.scores import load_scores
from pentad.workspace import Workspace


def batches(json: options.Json = False, workspace: Workspace = OPENED) -> None:
    """List the stored batches, latest first."""
    with workspace.store.read() as tx:
        found = list_batches(tx, workspace.project_id, EVERYTHING).items
        lacks = unfinished(tx, workspace.project_id, [batch.batch for batch in found])
    print_list(
        found,
        json,
        lambda batch: {
            "batch": batch.batch + " (unfinished)" * bool(lacks[batch.batch]),
            "runs": batch.n_runs,
            "tasks": batch.n_tasks,
            "pass@1": "not measured" if batch.pass_at_1 is None else f"{batch.pass_at_1:.1%}",
            "written (UTC)": f"{batch.updated_at:%Y-%m-%d %H:%M}",
        },
        "There is no batch yet. Run `pentad eval FILE`, or `pentad demo`.",
    )


def show(
    run: Annotated[str, typer.Argument(help="A run's id, its start, or BATCH/TASK/ATTEMPT.")],
    full: Annotated[bool, flag("--full", "Cut no text short.")] = False,
    json: options.Json = False,
    workspace: Workspace = OPENED,
) -> None:
    """Show one run: its steps, its scores, and each claim beside its evidence."""
    with workspace.store.read() as tx:
        found = find_run(tx, workspace.project_id, run)
        only = workspace.runs([str(found.run_id)])
        scores = load_scores(tx, only)
        earlier = [score for score in load_scores(tx, only, earlier=True) if score not in scores]
        labels = load_annotations(tx, only)
    if json:
        place = {"run_id": found.run_id, "batch_id": found.batch_id}
        beside = {"scores": scores, "earlier_scores": earlier, "labels": labels}
        print_json(place | run_to_mapping(found) | beside)
    else:
        print_run(found, scores, labels, passage=passage_of(found, workspace.settings), full=full)


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT, on runs, events or any other view.")],
    json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Run a read-only SQL query."""
    workspace = options.workspace(db)
    result = run_query(workspace.store, query, workspace.settings.limits)
    if json:
        print_json(result.records())
    else:
        print_rows(result.columns, result.rows)
