"""Shapes that cases and traces share, as they come in, with what they become."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pentad.ingest.reported import as_stored
from pentad.model.case import as_text
from pentad.model.constraint import Many
from pentad.model.records import stated
from pentad.model.run import EXTRAS, Source, ToolCall, Turn
from pentad.model.score import Score, reported_score
from pentad.server.api.wire import Amount, Count, Id, Wire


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
    """As the client computed them."""
    scores = (
        reported_score(
            result.name,
            result.score,
            passed=result.success,
            threshold=result.threshold,
            reason=result.reason,
            error=result.error,
            flaky=bool(result.flaky),
            raw=result.verbose_logs,
            strict_mode=bool(result.strict_mode),
            judge=result.evaluation_model,
            input_tokens=result.input_token_count,
            output_tokens=result.output_token_count,
            cost_usd=result.evaluation_cost,
        )
        for result in results or ()
    )
    return as_stored(scores, run_id, span_id)
