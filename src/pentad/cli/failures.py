"""`failures`: group what failed, give a group a cause, or keep it as a dataset."""

import asyncio
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import flag, option
from pentad.cli.terminal.columns import one_line
from pentad.cli.terminal.failures_view import print_failures
from pentad.cli.terminal.output import print_json
from pentad.model.errors import InputError
from pentad.model.filter import FAILED
from pentad.review.causes import set_causes
from pentad.review.failures import Failures, group_failures, named
from pentad.store.runs.failures import newest_ids
from pentad.text.wording import counted


def failures(
    batch: Annotated[str | None, typer.Argument(help="The latest by default.")] = None,
    chosen: options.Chosen = options.CHOSEN,
    group: Annotated[str | None, option("ID", "Only this group.")] = None,
    dataset: Annotated[
        str | None, option("NAME", "Add their questions and sources to this dataset.")
    ] = None,
    cause: Annotated[str | None, option("CAUSE", "Give every run of --group this cause.")] = None,
    ask: Annotated[bool, flag("--ask", "Have the judge name the groups that are shown.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many groups to show.")] = 10,
    judge: options.Judge = None,
    as_json: options.Json = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Group the runs that failed by what they share, the largest group first."""
    if cause is not None and (group is None or dataset is not None):
        raise InputError("--cause is for one --group, and goes without --dataset.")
    workspace = options.workspace(db, project, judge=judge)
    selection = chosen.selection(workspace, batch)
    with workspace.store.read() as tx:
        if dataset is not None and group is None:
            found, run_ids = Failures(0, 0, []), newest_ids(tx, selection.where(FAILED))
        else:
            found, run_ids = group_failures(tx, selection), []
    if group is not None:
        one = found.group(group)
        found, run_ids = Failures(found.n_failed, found.n_grouped, [one]), one.run_ids
    if dataset is not None:
        from pentad.cli.datasets import print_added
        from pentad.server.commands.datasets import add_runs

        print_added(dataset, add_runs(workspace, dataset, run_ids), as_json)
    elif cause is not None:
        set_causes(workspace, dict.fromkeys(run_ids, cause))
        said = f"Stored the cause '{one_line(cause)}' for {counted(len(run_ids), 'run')}."
        print_json({"causes": len(run_ids)}) if as_json else print(said)
    else:
        found = asyncio.run(named(workspace, found, limit)) if ask or judge else found
        print_json(found.to_json()) if as_json else print_failures(selection, found, limit)
