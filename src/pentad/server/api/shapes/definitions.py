"""Collections, custom metrics and rules."""

from datetime import datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from pentad.model.filter import Filter
from pentad.model.run import SpanType
from pentad.server.api.shapes.common import Id, Numbered


class NamedMetric(TypedDict):
    id: int
    name: str


class MetricSetting(TypedDict):
    metric: NamedMetric
    threshold: NotRequired[float]
    strictMode: bool
    includeReason: bool
    activated: bool
    sampleRate: float
    judge: NotRequired[str]
    arguments: NotRequired[dict[str, Any]]
    evaluationModelProvider: str | None
    evaluationModelName: str | None
    evaluationModelCredentialId: str | None
    decisionModelProvider: str | None
    decisionModelName: str | None
    evalMode: str | None


class Collection(Id):
    """/v1 says `metricSettings`, and /v2 `metricsSettings`."""

    revision: int | None
    name: str
    description: str | None
    multiTurn: bool
    sampleRate: float
    inputTransformerId: str | None
    outputTransformerId: str | None
    metricSettings: NotRequired[list[MetricSetting]]
    metricsSettings: NotRequired[list[MetricSetting]]


class Collections(TypedDict):
    metricCollections: list[Collection]


class RubricBand(TypedDict):
    scoreRange: list[int]
    expectedOutcome: str


class CustomMetric(Id):
    name: str
    algorithm: Literal["GEVAL", "DAG"]
    multiTurn: bool
    criteria: str | None
    evaluationSteps: list[str] | None
    rubric: list[RubricBand] | None
    dag: dict[str, Any] | None
    requiredParameters: list[str]
    questions: None
    promptConfig: None


class CustomMetrics(TypedDict):
    metrics: list[CustomMetric]


class NewMetrics(CustomMetrics):
    ids: list[str]


class Rule(Id):
    name: str
    dataModel: Literal["TRACE", "SPAN", "THREAD"]
    metricCollectionId: str
    enabled: bool
    sampleRate: float
    spanType: SpanType | None
    filters: Filter | None
    threadTimelimit: int | None
    overwriteEvals: bool
    description: str | None
    createdAt: datetime
    updatedAt: datetime


class SavedRule(Rule):
    recentMatches: int
    recentItems: int


class Rules(Numbered):
    evaluationRules: list[Rule]
    totalEvaluationRules: int
