"""MLflow's table of traces, from `search_traces` or as an evaluation's `result_df`."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from pentad.formats import values as v
from pentad.formats.otlp.conventions.mlflow import KINDS
from pentad.formats.otlp.values import parsed
from pentad.formats.runs import translated as t
from pentad.formats.runs.envelopes import QUESTION_KEYS, opened, passages_in
from pentad.model.records import stated
from pentad.model.score import Score, reported_score

_VERDICTS = {"yes": True, "no": False}  # of its judges


def recognises(columns: Mapping[str, str]) -> bool:
    return {"trace_id", "state", "request", "response", "trace_metadata"} <= {*columns.values()}


def read(row: Mapping[str, Any]) -> t.Translated:
    about = stated(**v.part(row, "trace_metadata"))
    tags = stated(**v.part(row, "tags"))
    metadata = {k: held for k, held in (about | tags).items() if not k.startswith("mlflow.")}
    steps = [_step(span) for span in v.parts(row, "spans")]
    top = next((step for step in steps if step["parent_id"] is None), {})
    error = (top.get("error") or "error") if row["state"] == "ERROR" else None
    ending, unanswered = t.traced_answer("response", row["response"], error)
    assessments = [one for one in v.parts(row, "assessments") if one.get("valid") is not False]
    expected = {
        one.get("assessment_name"): v.part(one, "expectation").get("value") for one in assessments
    }
    usage = v.part(about, "mlflow.trace.tokenUsage")
    fields = ending | {
        "input": opened(row["request"], QUESTION_KEYS),
        "expected": expected.get("expected_response"),
        "sources": passages_in(row["response"], row["request"]),
        "name": tags.get("mlflow.traceName"),
        "thread_id": about.get("mlflow.trace.session"),
        "user_id": about.get("mlflow.trace.user"),
        "started_at": row.get("request_time"),
        "latency_ms": row.get("execution_duration"),
        "input_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
        "cost_usd": v.part(about, "mlflow.trace.cost").get("total_cost") or None,
        "metadata": metadata,
    }
    metadata["trace_id"] = row["trace_id"]
    scores = _scores(assessments, row, metadata)
    return t.Translated(fields, scores, t.traced_steps(steps), unanswered)


def _step(span: Mapping[str, Any]) -> dict[str, Any]:
    """Each of a span's attributes is JSON."""
    said = {key: parsed(held) for key, held in v.part(span, "attributes").items()}
    status, kind = v.part(span, "status"), KINDS.get(str(said.get("mlflow.spanType")), "other")
    usage = v.part(said, "mlflow.chat.tokenUsage") if kind == "llm" else {}
    start, end = (
        v.take(span, f"{side}_time_unix_nano", v.real(0, 1e19)) for side in ("start", "end")
    )
    return {
        "kind": kind,
        "span_id": v.take(span, "span_id", v.label),
        "parent_id": v.take(span, "parent_span_id", v.label),
        "name": v.take(span, "name", v.label),
        "model_name": v.take(said, "mlflow.llm.model", v.label),
        "started_at": v.within("start_time_unix_nano", v.moment, start and start / 1e9),
        "latency_ms": (end - start) / 1e6 if start and end and end >= start else None,
        "input_tokens": v.take(usage, "input_tokens", v.count),
        "output_tokens": v.take(usage, "output_tokens", v.count),
        "input": said.get("mlflow.spanInputs"),
        "output": said.get("mlflow.spanOutputs"),
        "error": (status.get("message") or "error") if "ERROR" in str(status.get("code")) else None,
    }


def _scores(
    assessments: list[dict[str, Any]], row: Mapping[str, Any], metadata: dict[str, Any]
) -> list[Score]:
    """Several of one name give their mean. Labels go into `metadata`."""
    given: defaultdict[str, list[Any]] = defaultdict(list)
    for one in assessments:
        if (value := v.part(one, "feedback").get("value")) is not None:
            given[v.need(one, "assessment_name", v.label)].append(_VERDICTS.get(str(value), value))
    scores = []
    for name, values in given.items():
        numbers = [t.number_in(value) for value in values]
        if None in numbers:
            metadata[name] = values
        else:
            # Parquet makes numbers of an assessment's true and false, but not of its own column's.
            is_verdict = any(isinstance(one, bool) for one in (*values, row.get(f"{name}/value")))
            passed = all(numbers) if is_verdict else None
            scores.append(reported_score(name, fmean(n or 0 for n in numbers), passed=passed))
    return scores
