"""Which runs a page is about, as its address says."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query

from pentad.board.window import parse_window
from pentad.model.filter import equal
from pentad.model.selection import Selection
from pentad.server.access import CallerWorkspace
from pentad.store.engine.paging import Paging

PAGE_SIZE = 50
Number = Annotated[int, Query(ge=1, le=10**7)]


def numbered(page: int) -> Paging:
    return Paging(size=PAGE_SIZE, skip=(page - 1) * PAGE_SIZE)


class Choice:
    def __init__(
        self,
        workspace: CallerWorkspace,
        batch: str = "",
        production: bool = False,
        task: str = "",
        environment: str = "",
        since: str = "",
        until: str = "",
    ) -> None:
        start, end = parse_window(since or None, until or None)
        self.selection = Selection(
            project_id=workspace.project_id,
            batch=batch or None,
            production=production and not batch,
            since=start,
            until=end,
        ).where(equal({"Task Id": task or None, "Environment": environment or None}))
        # The same choice, for a link to another page.
        self.query: dict[str, object] = {"batch": batch, "production": "1" if production else None}
        self.query |= {"task": task, "environment": environment, "since": since, "until": until}

    def narrow(self, batch: str | None) -> None:
        """To a batch, or with None to production."""
        self.selection = replace(self.selection, batch=batch, production=batch is None)
        self.query |= {"batch": batch, "production": "1" if batch is None else None}


Chosen = Annotated[Choice, Depends()]
