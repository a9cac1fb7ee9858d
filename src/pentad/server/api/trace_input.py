"""A trace as JSON, in deepeval's layout or that of /v2, and the run that it becomes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from pentad.model.constraint import Many
from pentad.model.records import stated
from pentad.model.rule import AnyCase
from pentad.model.run import (
    ABSURD_CLOCK,
    MISSING_ROOT,
    PARENT_CYCLE,
    Run,
    Span,
    SpanKind,
    children_by_parent,
)
from pentad.model.score import Score
from pentad.server.api.parts import (
    Evaluable,
    Text,
    WireMetricData,
    reported_scores,
    sources,
    text_of,
    with_extras,
)
from pentad.server.api.wire import Amount, Count, Id, Instant, Wire
from pentad.text.prompt_versions import version_in

MOST_SPANS = 100_000

_blank_is_none = BeforeValidator(lambda value: None if value == "" else value)
OptionalId = Annotated[Id | None, _blank_is_none]
WireSpanType = Annotated[Literal["SPAN", "BASE", "AGENT", "LLM", "RETRIEVER", "TOOL"], AnyCase]

KINDS: dict[str, SpanKind] = {
    "AGENT": "agent",
    "LLM": "llm",
    "RETRIEVER": "retriever",
    "TOOL": "tool",
}


class _Step(Evaluable):
    uuid: Id
    name: str | None = None
    start_time: Instant
    end_time: Instant
    status: Annotated[Literal["SUCCESS", "ERRORED"], AnyCase] | None = None
    input: Any = None
    output: Text | None = None
    metadata: dict[str, Any] | None = None
    metric_collection: str | None = None
    metrics_data: Many[WireMetricData] | None = None

    @property
    def latency_ms(self) -> float | None:
        elapsed = (self.end_time - self.start_time).total_seconds() * 1000
        return elapsed if elapsed >= 0 else None


class SpanSetup(BaseModel):
    """The attributes that a list of spans can be narrowed by."""

    prompt_alias: str | None = None
    prompt_version: str | None = None
    prompt_label: str | None = None
    prompt_commit_hash: str | None = None
    embedder: str | None = None
    top_k: Count | None = None
    chunk_size: Count | None = None


class _SpanAttributes(SpanSetup, Wire):
    """What a span keeps among its attributes, under these names."""

    integration: str | None = None
    provider: str | None = None
    endpoint: str | None = None
    cost_per_input_token: Amount | None = None
    cost_per_output_token: Amount | None = None
    description: str | None = None
    agent_handoffs: Many[str] | None = None
    available_tools: Many[str] | None = None


SPAN_ATTRIBUTES = tuple(_SpanAttributes.model_fields)


class WireSpan(_Step, _SpanAttributes):
    type: WireSpanType | None = None
    parent_uuid: OptionalId = None
    error: str | None = None
    model: str | None = None
    input_token_count: Count | None = None
    output_token_count: Count | None = None

    def span(self, kind: SpanKind) -> Span:
        error = self.error or ("The span is marked ERRORED." if self.status == "ERRORED" else None)
        attributes = stated(
            **{name: getattr(self, name) for name in SPAN_ATTRIBUTES},
            metadata=self.metadata,
            expected=self.expected_output,
            context=self.context,
            retrieval_context=None if kind == "retriever" else self.retrieval_context,
            tools_called=self.tools_called,
            expected_tools=self.expected_tools,
        )
        if not self.prompt_version and (version := version_in(self.prompt_commit_hash)):
            attributes["prompt_version"] = version
        span = Span(
            kind=kind,
            span_id=self.uuid,
            parent_id=self.parent_uuid,
            name=self.name,
            model_name=self.model,
            input_tokens=self.input_token_count,
            output_tokens=self.output_token_count,
            cost_usd=self._cost(),
            started_at=self.start_time,
            latency_ms=self.latency_ms,
            metric_collection=self.metric_collection,
            attributes=attributes or None,
        )
        if not span.is_call:
            span.input, span.content, span.error = text_of(self.input), self.output, error
            return span
        span.call_id, span.tool_args = self.uuid, self.input
        span.tool_result, span.tool_error = self.output, error
        if kind == "tool":
            span.tool_name = self.name
        else:
            span.documents = sources(self.retrieval_context)
        return span

    def _cost(self) -> float | None:
        """At the span's own prices, if it has one for each count that it gives."""
        priced = [
            (self.input_token_count, self.cost_per_input_token),
            (self.output_token_count, self.cost_per_output_token),
        ]
        costs = [None if price is None else n * price for n, price in priced if n is not None]
        return None if not costs or None in costs else sum(cost or 0.0 for cost in costs)


class _Party(Wire):
    id: OptionalId = None
    name: str | None = None


class _Thread(Wire):
    id: OptionalId = None
    metadata: dict[str, Any] | None = None
    tags: Many[str] | None = None


Spans = Annotated[list[WireSpan], Field(fail_fast=True, max_length=MOST_SPANS)]


class WireTrace(_Step):
    environment: Annotated[str, Field(max_length=64)] | None = None
    tags: Many[str] | None = None
    thread_id: OptionalId = None
    user_id: OptionalId = None
    customer_id: OptionalId = None
    thread: _Thread | None = None
    user: _Party | None = None
    customer: _Party | None = None
    test_run_id: OptionalId = None
    test_case_id: OptionalId = None
    turn_id: OptionalId = None
    spans: Spans | None = None
    base_spans: Spans | None = None
    agent_spans: Spans | None = None
    retriever_spans: Spans | None = None
    tool_spans: Spans | None = None
    llm_spans: Spans | None = None

    def run(self) -> Run:
        thread, user = self.thread or _Thread(), self.user or _Party()
        customer = self.customer or _Party()
        spans, marks = _arranged([wire.span(kind) for wire, kind in self._spans()])
        root = next((wire for wire, _ in self._spans() if wire.parent_uuid is None), self)
        if self.latency_ms is None or any(span.latency_ms is None for span in spans):
            marks.append(ABSURD_CLOCK)
        return Run(
            run_id=self.uuid,
            name=self.name,
            status="crashed" if self.status == "ERRORED" else "completed",
            input=text_of(root.input if self.input is None else self.input),
            output=root.output if self.output is None else self.output,
            spans=spans,
            started_at=self.start_time,
            latency_ms=self.latency_ms,
            environment=self.environment,
            thread_id=self.thread_id or thread.id,
            user_id=self.user_id or user.id,
            metric_collection=self.metric_collection,
            tags=self.tags,
            marks=marks or None,
            metadata=with_extras(
                self.metadata,
                customer_id=self.customer_id or customer.id,
                customer_name=customer.name,
                user_name=user.name,
                thread_metadata=thread.metadata,
                thread_tags=thread.tags,
                test_case_id=self.test_case_id,
                turn_id=self.turn_id,
            ),
            **self.run_fields(),
        )

    def span_scores(self) -> list[Score]:
        return [
            score
            for span, _ in self._spans()
            for score in reported_scores(span.metrics_data, self.uuid, span.uuid)
        ]

    def _spans(self) -> list[tuple[WireSpan, SpanKind]]:
        """Of spans with one id, the last. One with no type has that of its list."""
        found = {
            span.uuid: (span, KINDS.get(span.type or prefix.upper()[:-1], "other"))
            for prefix in ("", "base_", "agent_", "retriever_", "tool_", "llm_")
            for span in getattr(self, f"{prefix}spans") or ()
        }
        return list(found.values())


def _arranged(spans: list[Span]) -> tuple[list[Span], list[str]]:
    """In order of starting, numbered, each under its nearest agent; and what is odd about them."""
    ids = {span.span_id for span in spans}
    children = children_by_parent(spans, ids)
    depth: dict[str | None, int] = {}
    walk: list[tuple[Span, int, str | None]] = [(top, 0, None) for top in children[None]]
    for span, level, agent in walk:
        span.agent_name = (span.name or agent) if span.kind == "agent" else agent
        depth[span.span_id] = level
        walk.extend((child, level + 1, span.agent_name) for child in children[span.span_id])

    def beginning(span: Span) -> tuple[datetime | None, int]:
        return span.started_at, depth.get(span.span_id, 0)

    spans.sort(key=beginning)
    seq = 0
    for span in spans:
        span.seq, span.result_seq = seq, seq + 1 if span.is_call else None
        seq += 1 + span.is_call
    marks = [PARENT_CYCLE] if len(depth) < len(spans) else []
    if spans and all(span.parent_id for span in spans):
        marks.append(MISSING_ROOT)
    return spans, marks
