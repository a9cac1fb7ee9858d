"""Which stored runs are meant."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from pentad.model.filter import Filter

DEFAULT_PROJECT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The runs of one project that are in this place and time, and that meet every filter."""

    project_id: int = DEFAULT_PROJECT
    batch: str | None = None
    production: bool = False  # only runs that are in no batch
    run_ids: Sequence[str] | None = None
    thread_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    filters: tuple[Filter, ...] = ()
    # The keys of its finished runs, once found, so that no query has to find them again.
    pks: Sequence[int] | None = field(default=None, repr=False)

    def where(self, *more: Filter | None) -> Self:
        return replace(self, filters=(*self.filters, *filter(None, more)))

    @property
    def description(self) -> str:
        """A batch's name or "production", with any conditions and times."""
        return (self.batch or "production") + self.narrowing

    @property
    def narrowing(self) -> str:
        said = " AND ".join(each.on_one_line() for each in self.filters)
        times = (("from", self.since), ("until", self.until))
        said = said and f" where {said}"
        return said + "".join(f" {word} {time:%Y-%m-%d %H:%M %Z}" for word, time in times if time)
