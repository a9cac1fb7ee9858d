"""A collection: what "good" means, under one name, for every place that evaluates."""

from dataclasses import dataclass, field
from typing import Any

LOCAL_JUDGE = "local"  # the entailment model, in place of an LLM


@dataclass(frozen=True, kw_only=True)
class MetricSetting:
    """How one collection uses one metric."""

    metric: str
    threshold: float = 0.5  # a score passes at or above it
    strict_mode: bool = False  # the threshold is 1, and any lower score counts as 0
    include_reason: bool = True
    activated: bool = True
    sample_rate: float = 1.0
    judge: str | None = None  # None for the default judge
    arguments: dict[str, Any] = field(default_factory=dict)
    # Confident AI's model keys, under their own names: kept and handed back, never acted on.
    hosted: dict[str, Any] = field(default_factory=dict)

    @property
    def passing_score(self) -> float:
        return 1.0 if self.strict_mode else self.threshold


@dataclass(frozen=True, kw_only=True)
class Collection:
    name: str
    multi_turn: bool = False
    sample_rate: float = 1.0
    metrics: tuple[MetricSetting, ...] = ()
    description: str | None = None
    hosted: dict[str, Any] = field(default_factory=dict)  # Confident AI's transformer ids

    id: str | None = None  # set by the store
    revision: int | None = None  # set by the store, and raised by every edit

    @property
    def active(self) -> tuple[MetricSetting, ...]:
        return tuple(setting for setting in self.metrics if setting.activated)
