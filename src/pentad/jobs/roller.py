"""Keep production's rollups made, so that the first to ask for a board need not make them."""

import logging
import os
import threading
from contextlib import closing

from pentad.ingest.child import Child, Receive
from pentad.model.errors import PentadError
from pentad.store.engine.store import Store
from pentad.store.rollups.kept import due_projects
from pentad.workspace import Workspace

log = logging.getLogger("pentad.jobs")

CHECK_SECONDS = 60.0


class Roller:
    """The work is a process's, which gives way to others and takes its memory with it."""

    def __init__(self, workspace: Workspace) -> None:
        self._store = workspace.store
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="rollups", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        child = None
        while not self._stopping.wait(CHECK_SECONDS):
            if child and child.is_alive:
                continue
            try:
                with self._store.read() as tx:
                    due = due_projects(tx)
                if due:
                    if child:
                        child.end()
                    child = Child(f"{__name__}:roll_up_projects")
                    child.send((self._store.full_location, due))
            except (PentadError, OSError) as error:
                log.debug("Rollups wait: %s", error)
        if child:
            child.end()


def roll_up_projects(receive: Receive) -> None:
    from pentad.board.rollups.days import roll_up

    os.nice(10)
    location, project_ids = receive()
    try:
        with closing(Store(location)) as store:
            for project_id in project_ids:
                roll_up(store, project_id)
    except PentadError as error:
        log.debug("Rollups wait: %s", error)
