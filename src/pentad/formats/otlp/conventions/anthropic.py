"""Anthropic's client, which traces itself. Under OpenInference, its span for `messages.stream` is
not that tracer's child, and so starts a second trace. The API's own id ties the two.
"""

import hashlib
import re

from pentad.formats.otlp.raw import TRACE_ID_BYTES, RawSpan

NAMES = frozenset({"messages.stream", "beta.messages.stream", "anthropic.messages.create"})
_ID = re.compile(r"\b(?:msg|req)_(?:[a-z]+_)?[0-9A-Za-z]{20,}")  # a stand-in's `msg_1` ties nothing
_OPENING = 200  # characters


def twin_of(raw: RawSpan) -> list[str] | None:
    """Of a root: its trace's id, and one that stands for its call."""
    sent = raw.attributes
    is_clients = raw.name.startswith("anthropic.")
    if is_clients and not sent.get("gen_ai.request.stream"):
        return None
    if is_clients:
        told = str(sent.get("gen_ai.response.id") or sent.get("anthropic.request.id"))
    else:
        told = str(sent.get("output.value", ""))[:_OPENING] or raw.status_message
    if not (found := _ID.search(told)):
        return None
    return [raw.trace_id, hashlib.sha256(found[0].encode()).digest()[:TRACE_ID_BYTES].hex()]
