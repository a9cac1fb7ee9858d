"""LangSmith's runs, a dataset's examples, and an experiment's table of results."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs import translated as t
from pentad.formats.runs.envelopes import ANSWER_KEYS, QUESTION_KEYS, opened, passages_in
from pentad.formats.tables.rows import Row
from pentad.model.records import stated
from pentad.model.score import reported_score

_KINDS = {"llm": "llm", "tool": "tool", "retriever": "retriever"}
_GROUPS = {"input": "inputs", "output": "outputs", "reference": "reference_outputs"}
_READ = {"id", "inputs", "outputs", "reference_outputs", "status", "error", "run", "total_cost"}
_FLATTENED = re.compile(r"(input|output|reference|feedback)s?\.(.+)|(input|output)_(.+)")
_OF_AN_EXAMPLE = re.compile(r"(?:inputs|outputs|id|split|splits|metadata.*|(?:in|out)put_.+)")


def recognises(columns: Mapping[str, str]) -> bool:
    names = set(columns.values())
    if names >= {"inputs", "outputs"} and names & {"run_type", "dataset_id", "reference_outputs"}:
        return True
    if names >= {"example_id", "execution_time"}:
        return any(name.startswith("outputs.") for name in names)
    has_inputs = "inputs" in names or any(name.startswith("input_") for name in names)
    return has_inputs and all(map(_OF_AN_EXAMPLE.fullmatch, names))


def prepared(rows: Iterable[Row], hold: Callable[[], None]) -> Iterator[Row]:
    rows = iter(rows)
    first = list(islice(rows, 1))
    if "run_type" not in first[0][1]:
        return chain(first, rows)
    hold()
    return t.under_roots(
        chain(first, rows),
        "child_runs",
        lambda row: (row.get("trace_id") or row.get("id"), row.get("parent_run_id")),
        "Export the root runs too.",
    )


def _nested(row: Mapping[str, Any]) -> dict[str, Any]:
    """A table has a column for each key, as in `inputs.question` or `input_question`."""
    nested = dict(row)
    is_dataset = not row.keys() & {"inputs", "example_id"}
    for name, cell in row.items():
        if (found := _FLATTENED.fullmatch(name)) and (found[1] or is_dataset):
            group = _GROUPS.get(found[1] or found[3], "feedback")
            nested[group] = v.part(nested, group) | {found[2] or found[4]: v.structure(cell)}
            del nested[name]
    return nested


def read(row: Mapping[str, Any]) -> t.Translated:
    row = _nested(row)
    metadata = v.part(row, "extra", "metadata") | v.part(row, "metadata")
    fields = {
        "input": opened(row.get("inputs"), QUESTION_KEYS),
        "sources": passages_in(row.get("outputs"), row.get("inputs")),
        "metadata": metadata,
    }
    if not row.keys() & {"run_type", "example_id", "reference_outputs"}:
        fields |= {"task_id": row.get("id"), "expected": opened(row.get("outputs"), ANSWER_KEYS)}
        why = "it reads as a dataset's example, whose outputs are the right answers, for --tasks"
        return t.Translated(fields | {"output": None}, unanswered=why, is_task=True)
    ending, unanswered = t.traced_answer("outputs", row.get("outputs"), row.get("error"))
    fields |= ending | {
        "task_id": row.get("example_id") or row.get("reference_example_id") or row.get("id"),
        "expected": opened(row.get("reference_outputs"), ANSWER_KEYS),
        "name": row.get("name"),
        "tags": row.get("tags") or None,
        "thread_id": next(
            filter(None, map(metadata.get, ("thread_id", "session_id", "conversation_id"))), None
        ),
        "user_id": metadata.get("user_id"),
        "started_at": row.get("start_time"),
        "latency_ms": v.take(row, "execution_time", v.milliseconds)
        or t.milliseconds_between(row, "start_time", "end_time"),
        **_usage(row),
    }
    if "reference_outputs" in row and "example_id" not in row:
        fields |= {name: row[name] for name in row if name not in (*fields, *_READ)}
    feedback = {
        n: v.part(row, "feedback_stats", n).get("avg") for n in v.part(row, "feedback_stats")
    }
    scores = []
    for name, given in (feedback | v.part(row, "feedback")).items():
        if (value := t.number_in(given)) is not None:
            scores.append(reported_score(name, value))
        elif given is not None:
            metadata[f"feedback.{name}"] = given
    steps = list(_steps(row)) if "run_type" in row else []
    return t.Translated(fields, scores, t.traced_steps(steps if steps[1:] else ()), unanswered)


def _usage(run: Mapping[str, Any]) -> dict[str, Any]:
    """It writes 0 for what it does not know."""
    given = dict(v.part(run, "extra", "metadata", "usage_metadata"))
    outputs = v.structure(run.get("outputs"))
    given |= v.part(outputs, "usage_metadata") if isinstance(outputs, dict) else {}
    given |= stated(
        input_tokens=run.get("prompt_tokens"), output_tokens=run.get("completion_tokens")
    )
    counts = {n: v.take(given, n, v.count) or None for n in ("input_tokens", "output_tokens")}
    return counts | {"cost_usd": v.take(run, "total_cost", v.amount) or None}


def _steps(run: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    kind = _KINDS.get(str(run.get("run_type")), "other")
    # A chain's usage is the sum of the calls within it.
    yield (_usage(run) if kind == "llm" else {}) | {
        "kind": kind,
        "span_id": v.take(run, "id", v.label),
        "parent_id": v.take(run, "parent_run_id", v.label),
        "name": v.take(run, "name", v.label),
        "model_name": v.take(v.part(run, "extra", "metadata"), "ls_model_name", v.label),
        "started_at": v.take(run, "start_time", v.moment),
        "latency_ms": t.milliseconds_between(run, "start_time", "end_time"),
        "input": run.get("inputs"),
        "output": run.get("outputs"),
        "error": run.get("error"),
    }
    for child in v.parts(run, "child_runs"):
        yield from _steps(child)
