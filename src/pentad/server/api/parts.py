"""Shapes that cases and traces share, as they come in, with what they become."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from pentad.evaluation.on_demand import axis_of
from pentad.model.case import as_text
from pentad.model.run import EXTRAS, Source, ToolCall, Turn
from pentad.model.score import Score
from pentad.server.api.wire import Amount, Count, Id, Wire
from pentad.text.masking import digest

T = TypeVar("T")

Many = Annotated[list[T], Field(fail_fast=True)]  # or each of a million bad items is an error


def text_of(value: Any) -> str | None:
    return None if value is None else as_text(value)


Text = Annotated[str, BeforeValidator(text_of)]  # any JSON, kept as its text


class WireToolCall(Wire):
    name: str
    description: str | None = None
    input_parameters: Any = None
    output: Any = None
    reasoning: str | None = None


class WireTurn(Wire):
    role: Literal["user", "assistant"]
    content: Text
    user_id: str | None = None
    retrieval_context: Many[Text] | None = None
    tools_called: Many[WireToolCall] | None = None
    metadata: dict[str, Any] | None = None

    def turn(self) -> Turn:
        return replace(Turn(**dict(self)), tools_called=tool_calls(self.tools_called))


class WireMetricData(Wire):
    """A result that the client computed."""

    name: Id
    score: Annotated[float, Field(ge=-1e12, le=1e12)] | None = None
    threshold: float | None = None
    success: bool | None = None
    reason: str | None = None
    error: str | None = None
    strict_mode: bool | None = None
    flaky: bool | None = None
    evaluation_model: str | None = None
    evaluation_cost: Amount | None = None
    input_token_count: Count | None = None
    output_token_count: Count | None = None
    verbose_logs: str | None = None


class Evaluable(Wire):
    """The fields that metrics read, on a case, a trace or a span."""

    expected_output: Text | None = None
    context: Many[Text] | None = None
    retrieval_context: Many[Text] | None = None
    tools_called: Many[WireToolCall] | None = None
    expected_tools: Many[WireToolCall] | None = None

    def run_fields(self) -> dict[str, Any]:
        return {
            "expected": self.expected_output,
            "context": self.context,
            "sources": sources(self.retrieval_context),
            "tools_called": tool_calls(self.tools_called),
            "expected_tools": tool_calls(self.expected_tools),
        }


def tool_calls(calls: Sequence[WireToolCall] | None) -> list[ToolCall] | None:
    return None if calls is None else [ToolCall(**dict(call)) for call in calls]


def sources(passages: Sequence[str] | None) -> list[Source] | None:
    if passages is None:
        return None
    return [Source(str(number), text) for number, text in enumerate(passages, start=1)]


def stated(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def with_extras(metadata: dict[str, Any] | None, **extras: Any) -> dict[str, Any] | None:
    given = stated(**extras)
    return (metadata or {}) | {EXTRAS: given} if given else metadata


def reported_scores(
    results: Sequence[WireMetricData] | None, run_id: str | None = None, span_id: str | None = None
) -> list[Score]:
    """As the client computed them. A name that it used twice gets a number."""
    scores, uses = [], Counter[str]()
    for result in results or ():
        uses[result.name] += 1
        scored = result.score is not None and not result.error
        passed = result.success
        if passed is None and result.score is not None and result.threshold is not None:
            passed = result.score >= result.threshold
        score = Score(
            target="run" if span_id is None else "span",
            run_id=run_id,
            span_id=span_id,
            metric=result.name
            if uses[result.name] == 1
            else f"{result.name} ({uses[result.name]})",
            axis=axis_of(result.name),
            status="scored" if scored else "error" if result.error else "skipped",
            value=result.score if scored else None,
            passed=passed if scored else None,
            reason=result.error or result.reason,
            missing_field=not (scored or result.error) or None,  # all that deepeval skips for
            raw=result.verbose_logs,
            threshold=result.threshold,
            strict_mode=bool(result.strict_mode),
            settings={"reported": True, "flaky": bool(result.flaky)},
            judge=result.evaluation_model,
            fingerprint=digest(dict(result)),
            input_tokens=result.input_token_count,
            output_tokens=result.output_token_count,
            cost_usd=result.evaluation_cost,
        )
        scores.append(score)
    return scores
