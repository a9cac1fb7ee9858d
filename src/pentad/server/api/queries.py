"""The query keys that the list routes share."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AliasGenerator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pentad.model.filter import equal
from pentad.model.selection import Selection
from pentad.server.api.wire import Instant
from pentad.store.engine.paging import Page, Paging
from pentad.store.runs.selection import Period
from pentad.store.schema.columns import now

LARGEST_PAGE = 100
DEFAULT_WINDOW = timedelta(days=60)


class ListQuery(BaseModel):
    model_config = ConfigDict(alias_generator=AliasGenerator(alias=to_camel))

    page_size: Annotated[int, Field(ge=1, le=LARGEST_PAGE)] = 25
    start: Instant | None = None
    end: Instant | None = None
    page: Annotated[int, Field(ge=1, le=10**9)] = 1

    @property
    def period(self) -> Period:
        return self.start or (self.end or now()) - DEFAULT_WINDOW, self.end

    @property
    def paging(self) -> Paging:
        skip = (self.page - 1) * self.page_size
        ascending = getattr(self, "ascending", False)  # not every list can be turned round
        return Paging(size=self.page_size, skip=skip, ascending=ascending, counted=True)

    def reply(self, name: str, page: Page[Any]) -> dict[str, Any]:
        """`name` is the key of the items, such as "testRuns"."""
        counted = {f"total{name[0].upper()}{name[1:]}": page.total}
        return {name: page.items, **counted, "page": self.page, "pageSize": self.page_size}


class CursorQuery(ListQuery):
    cursor: str | None = None
    page: Annotated[int, Field(ge=1, le=1000, description="As /v1 pages; a cursor is quicker.")] = 1
    ascending: bool = False
    environment: str | None = None

    @property
    def paging(self) -> Paging:
        numbered = replace(super().paging, counted=False)
        return replace(numbered, cursor=self.cursor, skip=0) if self.cursor else numbered

    def selection(self, project_id: int) -> Selection:
        since, until = self.period
        traces = Selection(project_id=project_id, production=True, since=since, until=until)
        return traces.where(equal({"Environment": self.environment}))
