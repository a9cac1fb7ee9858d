"""The question or the answer at the place that `[traces]` names in the settings."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pentad.formats.otlp.chat import messages_in
from pentad.formats.otlp.conventions.rules import RULES
from pentad.formats.otlp.messages import last_reply, last_request
from pentad.formats.otlp.values import parsed, text
from pentad.model.run import Span

Side = Literal["input", "output"]

_STEP = re.compile(r"\.([^.\[]+)|\[(-?\d{1,9})\]")


def text_at(places: Sequence[str], side: Side, spans: Sequence[Span]) -> str | None:
    """From the first place that any span has. The first of `spans` to have it gives it."""
    for place in places:
        attribute, dollar, path = place.partition("$")
        for span in spans:
            value = _held(span, attribute.strip(), side)
            if dollar and not attribute and span.kind not in ("agent", "other"):
                continue
            for key, index in _STEP.findall(path):
                value = _step(parsed(value), key, index)
            if value is not None:
                said = messages_in(parsed(value))
                return (last_request if side == "input" else last_reply)(said) or text(value)
    return None


def _held(span: Span, attribute: str, side: Side) -> Any:
    """An attribute that is understood has become the span's input or output."""
    if attribute in (span.attributes or ()):
        return (span.attributes or {})[attribute]
    field = RULES[attribute].field if attribute in RULES else "" if attribute else side
    if field in ("input", "raw_input", "input_messages"):
        return span.input
    return span.content if field in ("output", "raw_output", "output_messages") else None


def _step(value: Any, key: str, index: str) -> Any:
    if key:
        return value.get(key) if type(value) is dict else None
    in_range = type(value) is list and -len(value) <= int(index) < len(value)
    return value[int(index)] if in_range else None
