"""Stored records in the shapes that the clients read.

The /v2 client checks every reply, so each of its keys is present and of the right type, whatever
format the run was read from.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from pydantic.alias_generators import to_camel

from pentad.model.annotation import RATINGS, Annotation
from pentad.model.case import Case, case_from_span
from pentad.model.records import grouped_by
from pentad.model.run import EXTRAS, Run, Span, ToolCall, Turn
from pentad.model.score import Score
from pentad.server.api.parts import text_of
from pentad.server.api.trace_input import KINDS, SPAN_ATTRIBUTES
from pentad.store.runs.listing import PREVIEW, Thread

Reply = dict[str, Any]

UNKNOWN_ENVIRONMENT = "unknown"
_TYPES = {kind: name for name, kind in KINDS.items()}
_ATTRIBUTE_TYPES: dict[str, Any] = dict.fromkeys(SPAN_ATTRIBUTES, (str,)) | {
    **dict.fromkeys(("cost_per_input_token", "cost_per_output_token"), (int, float)),
    **dict.fromkeys(("top_k", "chunk_size"), (int,)),
    **dict.fromkeys(("agent_handoffs", "available_tools"), (list,)),
    "metadata": (dict,),
}
_camel = cache(to_camel)
_NO_RUN = Run()


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        return None
    return [text_of(item) or "" for item in value] if isinstance(value, list) else value


def extra(run: Run, name: str, *types: type) -> Any:
    extras = _typed((run.metadata or {}).get(EXTRAS), dict) or {}
    return _typed(extras.get(name), *types)


def own_metadata(run: Run) -> dict[str, Any] | None:
    if run.metadata is None or EXTRAS not in run.metadata:
        return run.metadata
    return {key: value for key, value in run.metadata.items() if key != EXTRAS} or None


def _times(start: datetime | None, latency_ms: float | None) -> Reply:
    assert start is not None
    try:
        end = start + timedelta(milliseconds=latency_ms or 0)
    except OverflowError:
        end = datetime.max.replace(tzinfo=UTC)
    return {"startTime": start, "endTime": end}


def _calls(calls: Sequence[ToolCall] | None) -> list[Reply] | None:
    return None if calls is None else [_call(call) for call in calls]


def _call(call: ToolCall) -> Reply:
    parameters = call.input_parameters
    if parameters is not None and not isinstance(parameters, dict):
        parameters = {"input": parameters}
    shown = replace(call, input_parameters=parameters, description=text_of(call.description))
    return in_camel_case(shown)


def turn_reply(turn: Turn) -> Reply:
    return in_camel_case(turn) | {"toolsCalled": _calls(turn.tools_called)}


def in_camel_case(record: Any) -> Reply:
    """A dataclass's fields."""
    return {_camel(field.name): getattr(record, field.name) for field in fields(record)}


def evaluation_fields(item: Run | Case) -> Reply:
    if isinstance(item, Case):
        retrieved = item.retrieval_context
    else:
        retrieved = None if item.sources is None else [source.text for source in item.sources]
    return {
        "expectedOutput": text_of(item.expected),
        "context": item.context,
        "retrievalContext": retrieved,
        "toolsCalled": _calls(item.tools_called),
        "expectedTools": _calls(item.expected_tools),
    }


def metric_data(score: Score, test_run_id: str | None = None, multi_turn: bool = False) -> Reply:
    failed = score.status == "error"
    is_trace = test_run_id is None and score.target != "thread"
    return {
        "id": str(score.score_id),
        "name": score.metric,
        "score": score.value,
        "reason": None if failed else score.reason,
        "success": False if failed else score.passed,
        "threshold": score.threshold,
        "strictMode": score.strict_mode,
        "skipped": score.status == "skipped",
        "flaky": bool((score.settings or {}).get("flaky")),
        "evaluationModel": score.judge,
        "evaluationCost": score.cost_usd,
        "error": score.reason if failed else None,
        "errorType": "EVALUATION_MODEL_ERROR" if failed and score.judge else None,
        "createdAt": score.created_at,
        "evaluatedAt": score.created_at,
        "multiTurn": multi_turn or score.target == "thread",
        "traceUuid": score.run_id if is_trace or score.span_id else None,
        "spanUuid": score.span_id,
        "threadId": score.thread_id if score.target == "thread" else None,
        "testCaseId": score.run_id if test_run_id else None,
        "testRunId": test_run_id,
    }


def annotation_reply(annotation: Annotation) -> Reply:
    on_thread = annotation.thread_id is not None
    return {
        "id": annotation.id,
        "fieldType": annotation.field_type,
        "value": annotation.value,
        "type": annotation.field_type,  # these two as /v1 calls them
        "rating": annotation.value if annotation.field_type in RATINGS else None,
        "name": annotation.name,
        "explanation": annotation.explanation,
        "expectedOutput": None if on_thread else annotation.expected,
        "expectedOutcome": annotation.expected if on_thread else None,
        "createdAt": annotation.created_at,
        "user": None,  # a member of a team, which pentad does not have
        "userId": annotation.user_id,
        "traceUuid": annotation.run_id,
        "spanUuid": annotation.span_id,
        "threadId": annotation.thread_id,
        "testCaseId": None,
    }


def _trace(run: Run) -> Reply:
    return {
        "uuid": run.run_id,
        "name": run.name,
        "status": "ERRORED" if run.status in ("crashed", "timeout") else "SUCCESS",
        **_times(run.started_at, run.latency_ms),
        "latency": round(run.latency_ms or 0),  # the contract allows no null
        "cost": run.cost_usd,
        "threadId": run.thread_id,
        "userId": run.user_id,
        "customerId": extra(run, "customer_id", str),
        "environment": run.environment or UNKNOWN_ENVIRONMENT,
        "tags": run.tags,
        "metadata": own_metadata(run),
    }


def trace_row(run: Run) -> Reply:
    return _trace(run) | {"inputPreview": run.input, "outputPreview": run.output}


def trace_detail(run: Run, scores: Sequence[Score], annotations: Sequence[Annotation]) -> Reply:
    """`scores` and `annotations` are those of the run and of its spans."""
    results, notes = grouped_by("span_id", scores), grouped_by("span_id", annotations)

    def opinions(span_id: str | None) -> Reply:
        return {
            "metricsData": list(map(metric_data, results[span_id])),
            "annotations": list(map(annotation_reply, notes[span_id])),
        }

    return _trace(run) | {
        "input": run.input,
        "output": run.output,
        **evaluation_fields(run),
        "testCaseId": extra(run, "test_case_id", str),
        "metricCollectionName": run.metric_collection,
        "labels": {},
        "spans": [_span_detail(run, s) | opinions(s.span_id) for s in run.spans if s.span_id],
        **opinions(None),
    }


def _span(run_id: str | None, span: Span, started_at: datetime | None) -> Reply:
    given, error = span.attributes or {}, span.error or span.tool_error
    known = {_camel(n): _typed(given.get(n), *types) for n, types in _ATTRIBUTE_TYPES.items()}
    return known | {
        "uuid": span.span_id,
        "traceUuid": run_id,
        "parentUuid": span.parent_id,
        "name": span.name,
        "type": _TYPES.get(span.kind, "SPAN"),
        "status": "SUCCESS" if error is None else "ERRORED",
        **_times(started_at, span.latency_ms),
        "error": error,
        "model": span.model_name,
        "cost": span.cost_usd,
        "inputTokenCount": span.input_tokens,
        "outputTokenCount": span.output_tokens,
        "inputTokenCost": _product(span.input_tokens, known["costPerInputToken"]),
        "outputTokenCost": _product(span.output_tokens, known["costPerOutputToken"]),
        "metricCollectionName": span.metric_collection,
    }


def _product(tokens: int | None, price: float | None) -> float | None:
    return None if tokens is None or price is None else float(tokens) * price


def span_row(run_id: str, span: Span) -> Reply:
    case = case_from_span(_NO_RUN, span)
    return _span(run_id, span, span.started_at) | {
        "inputPreview": case.input and case.input[:PREVIEW],
        "outputPreview": case.output,
    }


def _span_detail(run: Run, span: Span) -> Reply:
    case = case_from_span(_NO_RUN, span)  # with no run, it takes nothing from other spans
    read = evaluation_fields(case)
    if "tools_called" not in (span.attributes or {}):
        read["toolsCalled"] = None
    detail = {"input": case.input, "output": case.output}
    return _span(run.run_id, span, span.started_at or run.started_at) | read | detail


def thread_row(thread: Thread) -> Reply:
    return {
        "id": thread.thread_id,
        "threadId": thread.thread_id,  # as /v1 calls it
        "createdAt": thread.started_at,
        "lastActivity": thread.last_activity,
        "metadata": extra(thread.run, "thread_metadata", dict),
        "tags": extra(thread.run, "thread_tags", list),
        "labels": {},
        "metricCollectionName": None,
        "totalTraces": thread.n_runs,
    }
