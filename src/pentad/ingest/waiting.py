"""What a read does first, so that it shows all that was acknowledged before it, or says so."""

from dataclasses import replace

from pentad.store.runs import arrivals
from pentad.workspace import Workspace


def caught_up(workspace: Workspace) -> Workspace:
    """The same, with `unsettled` set if the project's spans could not all be settled in time."""
    with workspace.store.read() as tx:
        reach = arrivals.reach_of(tx, workspace.project_id)
    if reach is None:
        return workspace
    from pentad.ingest.settle import catch_up  # which most reads need not load

    return replace(workspace, unsettled=catch_up(workspace, reach))
