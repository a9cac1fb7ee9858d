"""Whether the process that claimed an attempt is alive. One that works through a server can hold
no lock of the store's, and renews a lease instead.
"""

from datetime import timedelta

from pentad.store.engine.database import Tx
from pentad.store.projects import requests
from pentad.store.runs.presence import is_present
from pentad.workspace import Workspace

LEASED = "lease-"  # how the name of such a process starts
LEASE_SECONDS = 15


def renew_lease(tx: Tx, project_id: int, owner: str, *, leaving: bool = False) -> None:
    requests.hold(tx, project_id, owner)
    requests.keep(tx, project_id, owner, {}, timedelta(seconds=0 if leaving else LEASE_SECONDS))


def is_alive(workspace: Workspace, tx: Tx, owner: str) -> bool:
    if owner.startswith(LEASED):
        return requests.is_kept(tx, workspace.project_id, owner)
    return is_present(workspace.store, tx, int(owner))
