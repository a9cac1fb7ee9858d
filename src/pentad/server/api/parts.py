"""Shapes that cases and traces share, as they come in, with what they become."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pentad.metrics.registry import axis_of
from pentad.model.case import as_text
from pentad.model.constraint import Many
from pentad.model.records import stated
from pentad.model.run import EXTRAS, Source, ToolCall, Turn
from pentad.model.score import Score
from pentad.server.api.wire import Amount, Count, Id, Wire
from pentad.text.masking import digest


def text_of(value: Any) -> str | None:
    return None if value is None else as_text(value)


Text = Annotated[str, BeforeValidator(text_of)]  # any JSON, kept as its text


def _with_texts(turn: Any) -> Any:
    """A turn's content and passages are any JSON too."""
    if not isinstance(turn, dict):
        return turn
    passages = turn.get("retrievalContext", turn.get("retrieval_context"))
    texts = list(map(text_of, passages)) if isinstance(passages, list) else passages
    return turn | {"content": text_of(turn.get("content")), "retrievalContext": texts}


Turns = Many[Annotated[Turn, BeforeValidator(_with_texts)]]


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
    tools_called: Many[ToolCall] | None = None
    expected_tools: Many[ToolCall] | None = None

    def run_fields(self) -> dict[str, Any]:
        return {
            "expected": self.expected_output,
            "context": self.context,
            "sources": sources(self.retrieval_context),
            "tools_called": self.tools_called,
            "expected_tools": self.expected_tools,
        }


def sources(passages: Sequence[str] | None) -> list[Source] | None:
    if passages is None:
        return None
    return [Source(str(number), text) for number, text in enumerate(passages, start=1)]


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
