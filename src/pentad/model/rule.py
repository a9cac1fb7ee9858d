"""An evaluation rule: which arriving traces, spans or threads a collection is applied to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pentad.model.score import Target

SpanType = Literal["SPAN", "AGENT", "LLM", "RETRIEVER", "TOOL"]

NOUNS: dict[Target, str] = {"run": "trace", "span": "span", "thread": "thread"}


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    target: Target = "run"
    collection_id: str  # a collection's name will do, until the rule is stored
    enabled: bool = True
    sample_rate: float = 1.0
    span_type: SpanType | None = None
    filters: dict[str, Any] | None = None  # see `evaluation.production.filters`
    idle_seconds: int | None = None  # of a thread; None for the setting
    overwrite: bool = False  # also replace scores that came from elsewhere
    description: str | None = None

    id: str | None = None  # these three are set by the store
    created_at: datetime | None = None
    updated_at: datetime | None = None
