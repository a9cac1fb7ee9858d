"""An evaluation rule: which arriving traces, spans or threads a collection is applied to."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pentad.model.aliased import Aliased, Name, Share, Text, known_as
from pentad.model.filter import Filter, equal
from pentad.model.run import SpanType
from pentad.model.score import Target

LONGEST_DESCRIPTION = 10_000
LONGEST_IDLE_SECONDS = 30 * 86_400

NOUNS: dict[Target, str] = {"run": "trace", "span": "span", "thread": "thread"}


def _target(given: Any) -> Target:
    for target, noun in NOUNS.items():
        if str(given).lower() in (target, noun):
            return target
    raise ValueError("it must be TRACE, SPAN or THREAD")


DataModel = Annotated[Target, BeforeValidator(_target, Literal["TRACE", "SPAN", "THREAD"])]
AnyCase = BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given)


@dataclass(frozen=True, kw_only=True)
class Rule(Aliased):
    name: Name
    target: DataModel = field(default="run", metadata=known_as("dataModel"))
    # A collection's name will do, until the rule is stored.
    collection_id: Text = field(metadata=known_as("metricCollectionId"))
    enabled: bool = True
    sample_rate: Annotated[Share, Field(ge=0, le=1)] = 1.0
    span_type: Annotated[SpanType, AnyCase] | None = None
    filters: Filter | None = None
    # Of a thread; None for the setting.
    idle_seconds: Annotated[int, Field(ge=1, le=LONGEST_IDLE_SECONDS)] | None = field(
        default=None, metadata=known_as("threadTimelimit")
    )
    # Also replace scores that came from elsewhere.
    overwrite: bool = field(default=False, metadata=known_as("overwriteEvals"))
    description: Annotated[str, Field(max_length=LONGEST_DESCRIPTION)] | None = None

    id: str | None = None  # these three are set by the store
    created_at: datetime | None = None
    updated_at: datetime | None = None

    _ignored = ("id", "createdAt", "updatedAt")
    _cleared_by_null = ("description", "spanType", "filters", "threadTimelimit")

    @property
    def where(self) -> list[Filter]:
        """All that an item must meet."""
        return list(filter(None, (self.filters, equal({"Span Type": self.span_type}))))

    def to_json(self) -> dict[str, Any]:
        return self.by_key() | {"dataModel": NOUNS[self.target].upper()}
