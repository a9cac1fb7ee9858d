"""What a span keeps so that its run can be put together again when more spans arrive.

A stored run is all that is kept of a trace. So whatever `assemble` adds to a span, `as_it_arrived`
can take away again, and whatever it reads is in the span's fields or in its notes:

    trace     what the span says of the whole trace, such as its thread
    agent     the agent that the span names itself, and does not inherit
    calls     the tool calls that a model asked for
    ran       the calls and results that a model's client worked through within this span
    filled    the fields that were taken from other spans
    was       the fields that other spans have changed, as they arrived
    twin      see conventions/anthropic.py
    clock     a start and an end that cannot be true, in nanoseconds
    remote    that its parent is in another service, and may never be sent
    dump      which of its input and output are a program's data, and not words
    stated    that the application itself gave a root its input, or else its output
    paused    that it waits for a person
    limit     that it ran out of steps
    check     that it is a guardrail, whose model calls give no answer
    logs      see joining.py
    set_up    that it only creates an agent, or opens a stream
    runtime, recipient, link, messages    see conventions/autogen.py
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pentad.model.run import Span
from pentad.text.masking import masked_json

NOTES = "_otel"  # among a span's attributes
_NONE: Mapping[str, Any] = {}
_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(slots=True)
class Arrived:
    trace_id: str
    span: Span


def notes_of(span: Span) -> Mapping[str, Any]:
    return span.attributes.get(NOTES, _NONE) if span.attributes else _NONE


def notes_in(spans: Iterable[Span]) -> list[Any]:
    """Of those that have any."""
    return [held[NOTES] for span in spans if (held := span.attributes) and NOTES in held]


def set_note(span: Span, name: str, value: Any) -> None:
    """None takes the note away."""
    notes = {key: note for key, note in {**notes_of(span), name: value}.items() if note is not None}
    others = {key: each for key, each in (span.attributes or {}).items() if key != NOTES}
    span.attributes = (others | {NOTES: notes} if notes else others) or None


def fill(span: Span, **values: Any) -> None:
    """Give a span those of the values that it lacks."""
    taken = [name for name, v in values.items() if v is not None and getattr(span, name) is None]
    for name in taken:
        setattr(span, name, values[name])
    if taken and span.span_id:
        set_note(span, "filled", [*notes_of(span).get("filled", ()), *taken])


def change(span: Span, **values: Any) -> None:
    was = {name: old for name, v in values.items() if (old := getattr(span, name)) != v}
    set_note(span, "was", was | notes_of(span).get("was", {}))
    for name in was:
        setattr(span, name, values[name])


def as_it_arrived(span: Span) -> Span:
    notes = notes_of(span)
    if "was" in notes:
        for name, value in notes["was"].items():
            setattr(span, name, value)
        set_note(span, "was", None)
    span.seq, span.result_seq, span.overhead = 0, None, False
    if span.kind != "agent":
        span.agent_name = notes.get("agent")
    if "filled" in notes:
        for name in notes["filled"]:
            setattr(span, name, None)
        set_note(span, "filled", None)
    return span


def is_root(span: Span) -> bool:
    """One with a remote parent is the root for as long as that parent has not arrived."""
    notes = notes_of(span)
    return (span.parent_id is None or "remote" in notes) and "link" not in notes


def start_of(span: Span) -> datetime:
    """To sort by: a span with no believable start comes last."""
    return span.started_at or _NEVER


def end_of(span: Span) -> datetime | None:
    return span.started_at and span.started_at + timedelta(0, 0, 0, span.latency_ms or 0)


def version_of(span: Span) -> tuple[float, int, bytes]:
    """Of two spans with one id the greater is kept: the longer, and then the fuller."""
    stored = masked_json(span)
    return span.latency_ms or 0.0, len(stored), stored
