"""Which runs a page is about, as its address says."""

from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query

from pentad.model.filter import equal
from pentad.model.selection import Selection
from pentad.production.choice import Choice as Typed
from pentad.server.access import CallerWorkspace
from pentad.store.engine.paging import Paging

T = TypeVar("T")

PAGE_SIZE = 50
Number = Annotated[int, Query(ge=1, le=10**7)]


def numbered(page: int) -> Paging:
    return Paging(size=PAGE_SIZE, skip=(page - 1) * PAGE_SIZE)


def on_page(items: list[T], page: int) -> list[T]:
    return items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]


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
        where: Annotated[list[str] | None, Query()] = None,
        view: str = "",
    ) -> None:
        typed = Typed(
            production=production,
            since=since or None,
            until=until or None,
            environment=environment or None,
            where=[each for each in where or () if each.strip()],
        ).within(workspace, view or None)
        self.typed = typed
        place = Selection(
            project_id=workspace.project_id,
            batch=batch or None,
            production=typed.production and not batch,
        )
        self.selection = typed.narrowed(workspace, place.where(equal({"Task Id": task or None})))
        # The same choice, for a link to another page.
        self.query: dict[str, Any] = {
            "batch": batch,
            "production": "1" if typed.production else None,
        }
        self.query |= {"task": task, "environment": typed.environment, "where": list(typed.where)}
        self.query |= {"since": typed.since, "until": typed.until}

    def narrow(self, batch: str | None) -> None:
        """To a batch, or with None to production."""
        self.selection = replace(self.selection, batch=batch, production=batch is None)
        self.query |= {"batch": batch, "production": "1" if batch is None else None}


Chosen = Annotated[Choice, Depends()]
