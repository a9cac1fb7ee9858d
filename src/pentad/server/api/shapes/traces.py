"""Traces, spans and threads, with their results and annotations."""

from datetime import datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from pentad.model.annotation import FieldType
from pentad.model.run import SpanType
from pentad.server.api.shapes.common import Continued, Id, Numbered

Metadata = dict[str, Any]


class Call(TypedDict):
    name: str
    inputParameters: Metadata | None
    output: Any
    description: str | None
    reasoning: str | None


class Evaluated(TypedDict):
    expectedOutput: str | None
    context: list[str] | None
    retrievalContext: list[str] | None
    toolsCalled: list[Call] | None
    expectedTools: list[Call] | None


class _OnItem(Id):
    createdAt: datetime
    traceUuid: str | None
    spanUuid: str | None
    threadId: str | None
    testCaseId: str | None


class MetricData(_OnItem):
    name: str
    score: float | None
    reason: str | None
    success: bool | None
    threshold: float | None
    strictMode: bool
    skipped: bool
    flaky: bool
    evaluationModel: str | None
    evaluationCost: float | None
    error: str | None
    errorType: Literal["EVALUATION_MODEL_ERROR"] | None
    evaluatedAt: datetime
    multiTurn: bool
    testRunId: str | None


class MetricsData(Numbered):
    metricsData: list[MetricData]
    totalMetricsData: int


class Annotation(_OnItem):
    fieldType: FieldType
    value: bool | float | str | list[str] | None
    type: FieldType
    rating: bool | float | None
    name: str | None
    explanation: str | None
    expectedOutput: str | None
    expectedOutcome: str | None
    user: None
    userId: str | None


class Annotations(Numbered):
    annotations: list[Annotation]
    totalAnnotations: int
    total: int


class _Opinions(TypedDict):
    metricsData: list[MetricData]
    annotations: list[Annotation]


class _Previews(TypedDict):
    inputPreview: str | None
    outputPreview: str | None


class _Whole(Evaluated, _Opinions):
    input: str | None
    output: str | None


class _Step(TypedDict):
    uuid: str
    name: str | None
    status: Literal["SUCCESS", "ERRORED"]
    startTime: datetime
    endTime: datetime
    cost: float | None
    metadata: Metadata | None


class _Span(_Step):
    traceUuid: str
    parentUuid: str | None
    type: SpanType
    error: str | None
    model: str | None
    inputTokenCount: int | None
    outputTokenCount: int | None
    inputTokenCost: float | None
    outputTokenCost: float | None
    costPerInputToken: float | None
    costPerOutputToken: float | None
    metricCollectionName: str | None
    promptAlias: str | None
    promptVersion: str | None
    promptLabel: str | None
    promptCommitHash: str | None
    embedder: str | None
    topK: int | None
    chunkSize: int | None
    integration: str | None
    provider: str | None
    endpoint: str | None
    description: str | None
    agentHandoffs: list[str] | None
    availableTools: list[str] | None


class SpanRow(_Span, _Previews):
    pass


class Spans(Continued):
    spans: list[SpanRow]


class TraceSpan(_Span, _Whole):
    pass


class _Trace(_Step):
    latency: int
    threadId: str | None
    userId: str | None
    customerId: str | None
    environment: str
    tags: list[str] | None


class TraceRow(_Trace, _Previews):
    pass


class Traces(Continued):
    traces: list[TraceRow]


class Trace(_Trace, _Whole):
    testCaseId: str | None
    metricCollectionName: str | None
    labels: dict[str, str]
    spans: list[TraceSpan]


class StoredTrace(Id):
    uuid: str


class ThreadRow(Id):
    threadId: str
    createdAt: datetime
    lastActivity: datetime
    metadata: Metadata | None
    tags: list[str] | None
    labels: dict[str, str]
    metricCollectionName: str | None
    totalTraces: int


class Threads(Continued):
    threads: list[ThreadRow]


class Thread(ThreadRow, _Opinions):
    traces: list[Trace]


class PartialSuccess(TypedDict):
    rejectedSpans: NotRequired[str]
    rejectedLogRecords: NotRequired[str]
    errorMessage: str


class Exported(TypedDict):
    """OTLP's own reply, which has no envelope."""

    partialSuccess: NotRequired[PartialSuccess]
