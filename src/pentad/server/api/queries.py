"""The query keys that the list routes share."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasGenerator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pentad.model.selection import Selection
from pentad.server.api.wire import Instant
from pentad.store.columns import now
from pentad.store.paging import Paging

LARGEST_PAGE = 100
DEFAULT_WINDOW = timedelta(days=60)


class ListQuery(BaseModel):
    model_config = ConfigDict(alias_generator=AliasGenerator(alias=to_camel))

    page_size: Annotated[int, Field(ge=1, le=LARGEST_PAGE)] = 25
    start: Instant | None = None
    end: Instant | None = None

    @property
    def since(self) -> datetime:
        return self.start or (self.end or now()) - DEFAULT_WINDOW


class NumberedQuery(ListQuery):
    page: Annotated[int, Field(ge=1, le=10**9)] = 1

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.page_size

    def reply(self, name: str, items: list[Any], total: int) -> dict[str, Any]:
        """`name` is the key of the items, such as "testRuns"."""
        counted = {f"total{name[0].upper()}{name[1:]}": total}
        return {name: items, **counted, "page": self.page, "pageSize": self.page_size}


class CursorQuery(ListQuery):
    cursor: str | None = None
    page: Annotated[int, Field(ge=1, le=1000, description="As /v1 pages; a cursor is quicker.")] = 1
    ascending: bool = False
    environment: str | None = None

    @property
    def paging(self) -> Paging:
        skip = 0 if self.cursor else (self.page - 1) * self.page_size
        return Paging(size=self.page_size, cursor=self.cursor, skip=skip, ascending=self.ascending)

    def selection(self, project_id: int) -> Selection:
        return Selection(
            project_id=project_id,
            production=True,
            environment=self.environment,
            since=self.since,
            until=self.end,
        )
