"""A collection: what "good" means, under one name, for every place that evaluates."""

from dataclasses import dataclass, field
from typing import Any

from pentad.model.custom_metric import CustomMetric

LOCAL_JUDGE = "local"  # the entailment model, in place of an LLM
# Confident AI's service counts the bad items of these, and takes their threshold as a maximum.
HOSTED_MAXIMA = ("bias", "toxicity", "hallucination")


@dataclass(frozen=True, kw_only=True)
class MetricSetting:
    """How one collection uses one metric."""

    metric: str
    threshold: float | None = None  # passes at or above; validation fills in the metric's own
    strict_mode: bool = False  # the threshold is 1, and any lower score counts as 0
    include_reason: bool = True
    activated: bool = True
    sample_rate: float = 1.0
    judge: str | None = None  # None for the default judge
    arguments: dict[str, Any] = field(default_factory=dict)
    # Confident AI's model keys, under their own names: kept and handed back, never acted on.
    hosted: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Collection:
    name: str
    multi_turn: bool = False
    sample_rate: float = 1.0
    metrics: tuple[MetricSetting, ...] = ()
    description: str | None = None
    # Definitions that travel with the collection. The store keeps them apart, by name.
    custom_metrics: tuple[CustomMetric, ...] = ()
    hosted: dict[str, Any] = field(default_factory=dict)  # Confident AI's transformer ids

    id: str | None = None  # set by the store
    revision: int | None = None  # set by the store, and raised by every edit

    @property
    def active(self) -> tuple[MetricSetting, ...]:
        return tuple(setting for setting in self.metrics if setting.activated)
