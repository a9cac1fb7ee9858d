"""Which runs a page is about, as its address says."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query

from pentad.model.selection import Selection
from pentad.server.access import CallerWorkspace

PAGE_SIZE = 50
Number = Annotated[int, Query(ge=1, le=10**7)]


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
        from pentad.board.window import parse_window

        start, end = parse_window(since or None, until or None)
        self.selection = Selection(
            project_id=workspace.project_id,
            batch=batch or None,
            production=production and not batch,
            task_id=task or None,
            environment=environment or None,
            since=start,
            until=end,
        )
        # The same choice, for a link to another page.
        self.query: dict[str, object] = {"batch": batch, "production": "1" if production else None}
        self.query |= {"task": task, "environment": environment, "since": since, "until": until}

    def narrow(self, batch: str | None) -> None:
        """To a batch, or with None to production."""
        self.selection = replace(self.selection, batch=batch, production=batch is None)
        self.query |= {"batch": batch, "production": "1" if batch is None else None}


Chosen = Annotated[Choice, Depends()]
