"""Test runs and datasets."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from pentad.server.api.shapes.common import Id, Numbered
from pentad.server.api.shapes.traces import Call, Evaluated, Metadata, MetricData
from pentad.store.queue.state import Wait


class Started(Id):
    testCaseCount: NotRequired[int]


class Contestants(TypedDict):
    testRunIds: list[str]


class MetricScores(TypedDict):
    metric: str
    scores: list[float]
    passes: int
    fails: int
    errors: int
    errorType: None


class TestRunRow(Id):
    batch: str
    createdAt: datetime
    identifier: str | None
    status: Literal["IN_PROGRESS", "COMPLETED", "ERRORED"]
    multiTurn: bool
    testsPassed: int
    testsFailed: int
    totalTests: int
    metricsScores: list[MetricScores]
    expectationsScores: None
    runDuration: float
    evaluationCost: float | None
    hyperparameters: Metadata | None
    datasetAlias: str | None
    testFile: str | None
    summary: None


class TestRuns(Numbered):
    testRuns: list[TestRunRow]
    totalTestRuns: int


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str
    retrievalContext: list[str] | None
    toolsCalled: list[Call] | None
    userId: str | None
    metadata: Metadata | None


class _Case(Id):
    name: str
    success: bool | None
    runDuration: float | None
    evaluationCost: float | None
    comments: str | None
    additionalMetadata: Metadata | None
    metricsData: list[MetricData]
    expectationsData: None


class TestCase(_Case, Evaluated):
    input: str | None
    actualOutput: str | None


class Conversation(_Case):
    turns: list[Message]
    scenario: str | None
    expectedOutcome: str | None
    userDescription: str | None
    context: list[str] | None


class TestRun(TestRunRow):
    error: str | None
    waiting: list[Wait]
    testCases: list[TestCase | Conversation]


class Golden(Id, total=False):
    """It has an `input`, or else a `scenario`, and no key that is unknown."""

    finalized: bool
    input: str
    actualOutput: str
    expectedOutput: str
    context: list[str]
    retrievalContext: list[str]
    toolsCalled: list[Call]
    expectedTools: list[Call]
    tokenCost: float
    inputTokenCount: int
    outputTokenCount: int
    scenario: str
    expectedOutcome: str
    userDescription: str
    chatbotRole: str
    turns: list[Message]
    name: str
    tags: list[str]
    additionalMetadata: Metadata
    comments: str
    sourceFile: str
    sourceFiles: list[str]
    customColumnKeyValues: Metadata


class DatasetRow(Id):
    alias: str
    multiTurn: bool


class Datasets(TypedDict):
    datasets: list[DatasetRow]


class Dataset(DatasetRow):
    """Only /v1 has `conversationalGoldens`, in place of a multi-turn dataset's `goldens`."""

    version: str | None
    goldens: NotRequired[list[Golden]]
    conversationalGoldens: NotRequired[list[Golden]]


class NewVersion(Id):
    version: str


class Version(NewVersion):
    createdAt: datetime


class Versions(TypedDict):
    versions: list[Version]
