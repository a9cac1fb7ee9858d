"""A test case as it comes in, and the run that it becomes."""

from typing import Any, Self

from pydantic import model_validator

from pentad.model.constraint import Many
from pentad.model.run import REPORTED, Run
from pentad.model.score import Score
from pentad.server.api.parts import (
    Evaluable,
    Text,
    Turns,
    WireMetricData,
    reported_scores,
    with_extras,
)
from pentad.server.api.trace_input import WireTrace
from pentad.server.api.wire import Amount, Count


class WireCase(Evaluable):
    """Single-turn with an `input`, or multi-turn with `turns`."""

    name: str | None = None
    input: Text | None = None
    actual_output: Text | None = None
    turns: Turns | None = None
    scenario: str | None = None
    expected_outcome: str | None = None
    user_description: str | None = None
    chatbot_role: str | None = None
    tags: Many[str] | None = None
    comments: str | None = None
    metadata: dict[str, Any] | None = None
    additional_metadata: dict[str, Any] | None = None
    custom_column_key_values: dict[str, Any] | None = None
    token_cost: Amount | None = None
    input_token_count: Count | None = None
    output_token_count: Count | None = None
    completion_time: Amount | None = None  # seconds

    @model_validator(mode="after")
    def _is_of_a_kind(self) -> Self:
        if self.input is None and not self.turns:
            raise ValueError("A test case needs an `input`, or `turns` if it is a conversation")
        return self

    def run(self) -> Run:
        given = (self.custom_column_key_values, self.additional_metadata, self.metadata)
        metadata = {key: value for part in given if part for key, value in part.items()}
        return Run(
            name=self.name,
            input=self.input,
            output=self.actual_output,
            turns=self.turns or None,
            scenario=self.scenario,
            expected_outcome=self.expected_outcome,
            user_description=self.user_description,
            chatbot_role=self.chatbot_role,
            tags=self.tags,
            metadata=with_extras(metadata or None, comments=self.comments),
            cost_usd=self.token_cost,
            input_tokens=self.input_token_count,
            output_tokens=self.output_token_count,
            latency_ms=None if self.completion_time is None else self.completion_time * 1000,
            **self.run_fields(),
        )


class ScoredCase(WireCase):
    """A case with the results that the client computed."""

    order: Count | None = None
    success: bool | None = None
    run_duration: Amount | None = None  # seconds of scoring
    metrics_data: Many[WireMetricData] | None = None
    trace: WireTrace | None = None

    @property
    def place(self) -> str | None:
        """deepeval numbers a run's conversations apart from its other cases."""
        kind = "conversation" if self.turns else "case"
        return None if self.order is None else f"{kind} {self.order}"

    def run(self) -> Run:
        run = super().run()
        run.metadata = with_extras(
            run.metadata, comments=self.comments, run_duration=self.run_duration
        )
        if self.success is not None:
            run.success, run.graded_by = self.success, REPORTED
        if self.trace:
            traced = self.trace.run()
            run.spans, run.marks, run.started_at = traced.spans, traced.marks, traced.started_at
            run.latency_ms = traced.latency_ms if run.latency_ms is None else run.latency_ms
        return run

    def scores(self) -> list[Score]:
        if self.trace is None:
            return reported_scores(self.metrics_data)
        # deepeval lists a trace's own results on its case too.
        own = {result.name for result in self.metrics_data or ()}
        of_trace = [result for result in self.trace.metrics_data or () if result.name not in own]
        return reported_scores([*(self.metrics_data or ()), *of_trace]) + self.trace.span_scores()
