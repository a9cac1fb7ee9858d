"""A collection: what "good" means, under one name, for every place that evaluates."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pentad.model.aliased import Aliased, Flag, Listed, Name, Share, Table, Text, known_as
from pentad.model.custom_metric import CustomMetric
from pentad.model.names import name_key

MOST_METRICS = 500
LOCAL_JUDGE = "local"  # the entailment model, in place of an LLM
# Confident AI's service counts the bad items of these, and takes their threshold as a maximum.
HOSTED_MAXIMA = ("bias", "toxicity", "hallucination")
# Its keys that are kept under `hosted` and handed back, and never acted on.
HOSTED_COLLECTION_KEYS = ("inputTransformerId", "outputTransformerId")
HOSTED_SETTING_KEYS = (
    *("evaluationModelProvider", "evaluationModelName", "evaluationModelCredentialId"),
    *("decisionModelProvider", "decisionModelName", "evalMode"),
)


def _name_within(metric: Any) -> Any:
    """Confident AI writes `metric: {name: Bias}`."""
    entries = metric.items() if isinstance(metric, dict) else ()
    return next((name for key, name in entries if name_key(str(key)) == "name" and name), metric)


def _judge(name: str) -> str | None:
    return LOCAL_JUDGE if name_key(name) == LOCAL_JUDGE else name.strip() or None


@dataclass(frozen=True, kw_only=True)
class MetricSetting(Aliased):
    """How one collection uses one metric."""

    metric: Annotated[Name, BeforeValidator(_name_within)] = field(
        metadata=known_as("metric", "name")
    )
    threshold: Share | None = None  # passes at or above; validation fills in the metric's own
    # The threshold is 1, and any lower score counts as 0.
    strict_mode: Flag = field(default=False, metadata=known_as("strictMode", "strict"))
    include_reason: Flag = True
    activated: Flag = field(default=True, metadata=known_as("activated", "active"))
    sample_rate: Share = 1.0
    judge: Annotated[Text, AfterValidator(_judge)] | None = None  # None for the default judge
    arguments: Table = field(default_factory=dict)
    hosted: dict[str, Text] = field(default_factory=dict)

    _hosted = HOSTED_SETTING_KEYS
    _cleared_by_null = (
        *("threshold", "strictMode", "includeReason", "activated"),
        *("sampleRate", "judge", "arguments"),
    )

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"metric": {"name": self.metric}}


_MayBeName = BeforeValidator(lambda given: {"metric": given} if isinstance(given, str) else given)
_FEW = Field(max_length=MOST_METRICS)


@dataclass(frozen=True, kw_only=True)
class Collection(Aliased):
    name: Name
    description: Text | None = None
    multi_turn: Flag = False
    sample_rate: Share = 1.0
    hosted: dict[str, Text] = field(default_factory=dict)
    metrics: Annotated[tuple[Annotated[MetricSetting, _MayBeName], ...], _FEW, Listed] = field(
        default=(), metadata=known_as("metricSettings", "metricsSettings")
    )
    # Definitions that travel with the collection. The store keeps them apart, by name.
    custom_metrics: Annotated[tuple[CustomMetric, ...], _FEW, Listed] = ()

    id: str | None = None  # set by the store
    revision: int | None = None  # set by the store, and raised by every edit

    _hosted = HOSTED_COLLECTION_KEYS
    _cleared_by_null = ("description",)

    @property
    def active(self) -> tuple[MetricSetting, ...]:
        return tuple(setting for setting in self.metrics if setting.activated)

    def setting_of(self, metric: str) -> MetricSetting | None:
        key = name_key(metric)
        return next((each for each in self.metrics if name_key(each.metric) == key), None)

    def to_json(self) -> dict[str, Any]:
        written = super().to_json()
        return written | {"metricSettings": written.get("metricSettings", [])}
