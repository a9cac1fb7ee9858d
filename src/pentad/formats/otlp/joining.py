"""Give spans the messages that came apart from them, as log records.

A span keeps its records among its notes, so that they can be read again with any that come later.
"""

from collections.abc import Iterable

from pentad.formats.otlp.notes import notes_of, set_note
from pentad.formats.otlp.raw import LogRecord, RawSpan
from pentad.formats.otlp.translate import translate
from pentad.model.errors import TooLargeError
from pentad.model.records import grouped_by
from pentad.model.run import Span

MOST_RECORDS = 10_000  # of one span
_OPERATIONS = {"llm": "chat", "tool": "execute_tool"}
_TOLD = (
    *("input", "content", "tool_args", "tool_result", "model_name"),
    *("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "tokens"),
)


def join_logs(spans: Iterable[Span], records: Iterable[LogRecord]) -> list[LogRecord]:
    """Returns the records whose span is not there."""
    by_span = grouped_by("span_id", records)
    for span in spans:
        if its := by_span.pop(span.span_id, None):
            _join(span, its)
    return [record for left in by_span.values() for record in left]


def _join(span: Span, records: list[LogRecord]) -> None:
    records = list({(r.time_ns, r.name, repr(r.fields)): r for r in records}.values())
    if len(records) > MOST_RECORDS:
        raise TooLargeError(f"Span {span.span_id} has over {MOST_RECORDS:,} log records.")
    records.sort(key=lambda record: record.time_ns)
    # A span that names no operation is a model call if messages are logged under it.
    operation = _OPERATIONS.get(span.kind, "chat" if span.kind == "other" else "invoke_agent")
    bare = RawSpan("", "", span.parent_id, "", 0, 0, {"gen_ai.operation.name": operation})
    bare.events = [(record.name, record.fields) for record in records]
    told = translate(bare).span
    taken = [n for n in _TOLD if getattr(span, n) is None and getattr(told, n) is not None]
    for name in taken:
        setattr(span, name, getattr(told, name))
    if "calls" in notes_of(told) and "calls" not in notes_of(span):
        set_note(span, "calls", notes_of(told)["calls"])
        taken.append("calls")
    kept = [[record.time_ns, record.name, record.fields] for record in records]
    set_note(span, "logs", {"records": kept, "gave": taken})


def take_logs(span: Span, trace_id: str) -> list[LogRecord]:
    """Undoes the joining."""
    if not (logs := notes_of(span).get("logs")):
        return []
    set_note(span, "logs", None)
    for name in logs["gave"]:
        if name == "calls":
            set_note(span, name, None)
        else:
            setattr(span, name, None)
    return [LogRecord(trace_id, str(span.span_id), *record) for record in logs["records"]]
