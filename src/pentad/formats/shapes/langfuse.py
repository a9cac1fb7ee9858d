"""Langfuse's exports of traces, observations and dataset items, in JSON, JSON Lines or CSV."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from statistics import fmean
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs import translated as t
from pentad.formats.runs.envelopes import ANSWER_KEYS, QUESTION_KEYS, opened, passages_in
from pentad.formats.tables.rows import Row
from pentad.model.records import stated
from pentad.model.score import Score, reported_score

LISTS = ("data",)
_KINDS = {"GENERATION": "llm", "TOOL": "tool", "RETRIEVER": "retriever", "AGENT": "agent"}
_OBSERVATION = {"traceid", "type", "starttime", "parentobservationid"}
_NO_SCORES = ("input", "output", "tags", "tracetags", "metadata", "comments", "observations")


def recognises(columns: Mapping[str, str]) -> bool:
    names = columns.keys()
    is_trace = names >= {"id", "timestamp"} and bool(names & {"bookmarked", "htmlpath"})
    return is_trace or names >= _OBSERVATION or names >= {"datasetid", "sourcetraceid", "input"}


def prepared(rows: Iterable[Row], hold: Callable[[], None]) -> Iterator[Row]:
    rows = ((where, _decoded(row)) for where, row in rows)
    first = list(islice(rows, 1))
    if not t.by_folded_name(first[0][1]).keys() >= _OBSERVATION:
        return chain(first, rows)
    hold()
    advice = "Export the traces, or all their observations."
    return t.under_roots(chain(first, rows), "observations", _ids, advice)


def _decoded(row: Any) -> Any:
    """Some versions write every cell of CSV as JSON, text included."""
    if not isinstance(row, dict) or not str(row.get("id")).startswith('"'):
        return row
    decoded = dict(row)
    for name, cell in row.items():
        with suppress(ValueError, AttributeError):
            decoded[name] = json.loads(cell) if cell.startswith(('"', "null")) else cell
    return decoded


def _ids(row: dict[str, Any]) -> tuple[Any, Any]:
    named = t.by_folded_name(row)
    return named.get("traceid"), named.get("parentobservationid")


def read(row: Mapping[str, Any]) -> t.Translated:
    named = t.by_folded_name(row)
    own = v.structure(named.get("metadata"))
    fields = {
        "task_id": named.get("traceid") or named.get("id"),
        "input": opened(named.get("input"), QUESTION_KEYS),
        "sources": passages_in(named.get("output"), named.get("input")),
        "metadata": (own if isinstance(own, dict) else stated(metadata=own))
        | stated(release=named.get("release"), version=named.get("version")),
    }
    if "datasetid" in named:
        expected = opened(named.get("expectedoutput"), ANSWER_KEYS)
        why = "it is a dataset's item, to be passed with --tasks"
        return t.Translated(
            fields | {"expected": expected, "output": None}, unanswered=why, is_task=True
        )
    # A trace's level is the worst of its steps', which it may have got over.
    failed = "type" in named and named.get("level") == "ERROR"
    error = (named.get("statusmessage") or "error") if failed else None
    ending, unanswered = t.traced_answer("output", named.get("output"), error)
    listed = v.structure(named.get("observations"))
    steps = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    fields |= ending | {
        "name": named.get("tracename") or named.get("name") or None,
        "started_at": named.get("starttime") or named.get("timestamp"),
        "user_id": named.get("userid"),
        "thread_id": named.get("sessionid"),
        "environment": named.get("environment"),
        "tags": named.get("tags") or named.get("tracetags") or None,
    }
    if "type" in named:
        fields["latency_ms"] = t.milliseconds_between(named, "starttime", "endtime")
        steps = [dict(row), *steps]
    else:
        fields |= _usage(named)
        seconds = v.take(named, "latency", v.signed) or 0  # its API writes -1 for unknown
        fields["latency_ms"] = seconds * 1000 if seconds > 0 else None
    spans = t.traced_steps(_step(t.by_folded_name(step)) for step in steps)
    return t.Translated(fields, _scores(row, fields["metadata"]), spans, unanswered)


def _usage(named: dict[str, Any]) -> dict[str, Any]:
    """It writes 0 for what it does not know."""

    def first(*names: str) -> float | None:
        given = (v.take(named, name, v.signed) or 0 for name in names)
        return next((number for number in given if number > 0), None)

    counts = {
        "input_tokens": first("inputtokens", "inputusage", "prompttokens"),
        "output_tokens": first("outputtokens", "outputusage", "completiontokens"),
    }
    cost = first("totalcost", "calculatedtotalcost")
    return {name: v.within(name, v.count, n) for name, n in counts.items()} | {"cost_usd": cost}


def _step(named: dict[str, Any]) -> dict[str, Any]:
    details = v.part(named, "usagedetails")
    counted = {"inputusage": details.get("input"), "outputusage": details.get("output")}
    return _usage(counted | stated(**named)) | {
        "kind": _KINDS.get(str(named.get("type")), "other"),
        "span_id": v.take(named, "id", v.label),
        "parent_id": v.take(named, "parentobservationid", v.label),
        "name": v.take(named, "name", v.label),
        "model_name": v.take(named, "model", v.label)
        or v.take(named, "providedmodelname", v.label),
        "started_at": v.take(named, "starttime", v.moment),
        "latency_ms": t.milliseconds_between(named, "starttime", "endtime"),
        "input": named.get("input"),
        "output": named.get("output"),
        "error": (named.get("statusmessage") or "error") if named.get("level") == "ERROR" else None,
    }


def _scores(row: Mapping[str, Any], metadata: dict[str, Any]) -> list[Score]:
    """A score's column lists each value that it was given. Labels go into `metadata`."""
    given = {n: v.structure(cell) for n, cell in row.items() if v.folded(n) not in _NO_SCORES}
    listed = given.pop("scores", None)
    if isinstance(listed, dict):
        given |= listed
    for one in listed if isinstance(listed, list) else ():  # as the API gives them
        if isinstance(one, dict):
            is_label = one.get("dataType") not in (None, "NUMERIC", "BOOLEAN")
            earlier = given.get(name := v.need(one, "name", v.label))
            value = one.get("stringValue" if is_label else "value")
            given[name] = [*earlier, value] if isinstance(earlier, list) else [value]
    scores = []
    for name, values in given.items():
        if values and isinstance(values, list):
            numbers = [t.number_in(one) for one in values]
            if None in numbers:
                metadata[name] = values
            else:
                scores.append(reported_score(name, fmean(n or 0 for n in numbers)))
    return scores
