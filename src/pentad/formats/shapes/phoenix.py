"""Phoenix's table of spans, which holds OpenTelemetry's and is read as those are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.otlp.raw import RawSpan
from pentad.formats.runs.run_file import run_to_mapping
from pentad.formats.runs.translated import Translated
from pentad.formats.tables.rows import Row
from pentad.model.records import stated

_ATTRIBUTE = "attributes."
_SPREAD = ("llm.input_messages", "llm.output_messages", "retrieval.documents")
_COUNTS = ("llm.token_count.", "gen_ai.usage.")
# `to_csv` writes the id twice, once as the index.
_SPAN_IDS = ("context.span_id", "context.span_id 1")


def recognises(columns: Mapping[str, str]) -> bool:
    return {"context.trace_id", "span_kind", "parent_id", "status_code"} <= {*columns.values()}


def prepared(rows: Iterable[Row], hold: Callable[[], None]) -> Iterator[Row]:
    """A trace's first row, with all of them under `spans`."""
    hold()
    traces: defaultdict[str, list[Row]] = defaultdict(list)
    for where, given in rows:
        with v.reading(where):
            row = v.mapping(given) or {}
            traces[v.need(row, "context.trace_id", v.label)].append((where, row))
    for members in traces.values():
        where, top = min(members, key=lambda member: bool(member[1].get("parent_id")))
        yield where, {**top, "spans": [row for _, row in members]}


def read(row: Mapping[str, Any]) -> Translated:
    from pentad.formats.otlp.assemble import runs_of
    from pentad.formats.otlp.translate import translate

    runs = runs_of(translate(_span(each)) for each in v.parts(row, "spans") or [dict(row)])
    if not runs:
        return Translated({"output": None}, unanswered="it only sets an agent up")
    run = runs[0]
    spans, run.spans = run.spans, []
    run.metadata, run.run_id = {"trace_id": run.run_id} | (run.metadata or {}), None
    return Translated(run_to_mapping(run), spans=spans)


def _span(row: Mapping[str, Any]) -> RawSpan:
    attributes = {"openinference.span.kind": row.get("span_kind")}
    for column, cell in row.items():
        if (key := column.removeprefix(_ATTRIBUTE)) == column or cell is None:
            continue
        if key.startswith(_COUNTS):  # pandas makes floats of them
            attributes[key] = v.within(column, v.count, cell)
        elif key in _SPREAD:
            attributes.update(_flattened(key, v.structure(cell)))
        else:
            attributes[key] = v.structure(cell) if key in ("metadata", "tag.tags") else cell
    start, end = (v.take(row, name, v.moment) for name in ("start_time", "end_time"))
    return RawSpan(
        trace_id=v.need(row, "context.trace_id", v.label),
        span_id=v.need(row, next((n for n in _SPAN_IDS if n in row), _SPAN_IDS[0]), v.label),
        parent_id=v.take(row, "parent_id", v.label),
        name=v.take(row, "name", v.text) or "",
        start_ns=round(start.timestamp() * 1e6) * 1000 if start else 0,
        end_ns=round(end.timestamp() * 1e6) * 1000 if end else 0,
        attributes=stated(**attributes),
        failed=row.get("status_code") == "ERROR",
        status_message=v.take(row, "status_message", v.text) or "",
        events=[
            (str(event.get("name")), stated(**v.part(event, "attributes")))
            for event in v.parts(row, "events")
        ],
    )


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and not key.endswith(".metadata"):
        for name, held in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{key}.{name}", held)
    elif value is not None:
        yield key, value
