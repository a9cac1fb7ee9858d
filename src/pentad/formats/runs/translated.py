"""Another tool's row, put into the run file's words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.chat import AGENT
from pentad.formats.runs.conversation import last_reply, messages_in
from pentad.formats.runs.envelopes import ANSWER_KEYS, documents, opened
from pentad.formats.runs.run_parts import sources
from pentad.formats.runs.timeline import Timeline, elapsed_ms
from pentad.formats.tables.rows import Row
from pentad.model.errors import InputError
from pentad.model.run import Span
from pentad.model.score import Score


@dataclass(slots=True)
class Translated:
    row: Mapping[str, Any]
    scores: list[Score] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    unanswered: str | None = None  # why it has no answer, unless --map names one
    is_task: bool = False  # a dataset's item, which is no run


def by_folded_name(row: Mapping[str, Any]) -> dict[str, Any]:
    return {v.folded(name): value for name, value in row.items()}


def number_in(value: Any) -> float | None:
    """A score's value, with true as 1. None for a label or a remark."""
    if isinstance(value, bool) or value in ("True", "False", "TRUE", "FALSE", "true", "false"):
        return float(bool(v.boolean(value)))
    try:
        return v.within("", v.real(-1e12, 1e12), value)
    except v.Unreadable:
        return None


def traced_answer(column: str, outputs: Any, error: Any) -> tuple[dict[str, Any], str | None]:
    """The fields for how a traced call ended, and what stands in place of an answer."""
    answer = opened(outputs, ANSWER_KEYS)
    is_state = isinstance(answer, dict | list) and not messages_in(answer)
    if error:
        ending = {"status": "crashed", "terminated_by": "error", "stop_reason": error}
        return {"output": None if is_state else answer, **ending}, None
    if is_state:
        held = f"the keys {list(answer)[:8]}" if isinstance(answer, dict) else "a list"
        return {"output": None}, f"'{column}' holds {held}, and no answer that pentad can tell"
    return {"output": answer}, f"'{column}' is empty" if answer is None else None


def milliseconds_between(row: Mapping[str, Any], start: str, end: str) -> float | None:
    return elapsed_ms(v.take(row, start, v.moment), v.take(row, end, v.moment))


def traced_steps(steps: Iterable[dict[str, Any]]) -> list[Span]:
    """From a tracer's records, each as `kind`, `input`, `output`, `error` and a span's fields."""
    timeline = Timeline()
    for step in sorted(steps, key=lambda step: str(step["started_at"])):
        given, made, error = (step.pop(key) for key in ("input", "output", "error"))
        span, error = Span(agent_name=AGENT, **step), v.within("error", v.text, error)
        if not span.is_call:
            span.error = error
            span.content = last_reply(opened(made, ANSWER_KEYS)) if span.kind == "llm" else None
            timeline.add(span)
            continue
        made = opened(made, ("output", "content", "documents"))
        span.tool_args, span.call_id = v.structure(given), span.span_id
        span.tool_name = span.name if span.kind == "tool" else None
        timeline.call(span)
        if span.kind == "retriever" and made is not None:
            span.documents, made = sources(documents(made)), None
        timeline.answer(span.call_id, result=v.within("output", v.text, made), error=error)
    return timeline.spans


def under_roots(
    rows: Iterable[Row], key: str, ids: Callable[[dict[str, Any]], tuple[Any, Any]], advice: str
) -> Iterator[Row]:
    """Each trace's top row, with the rest under `key`. `ids` gives a row's trace and parent."""
    traces: defaultdict[str, list[tuple[str, Any, Any]]] = defaultdict(list)
    for where, row in rows:
        with v.reading(where):
            trace, parent = ids(v.mapping(row) or {})
        traces[str(trace or where)].append((where, row, parent))
    for members in traces.values():
        roots = [(where, row) for where, row, parent in members if not parent]
        if len(roots) != 1:
            raise InputError(
                f"{members[0][0]}: this is a step of a trace that has {len(roots)} top steps in "
                f"the file, so its question and answer cannot be told. {advice}"
            )
        where, root = roots[0]
        steps = [row for _, row, parent in members if parent]
        yield where, {**root, key: steps} if steps else root
