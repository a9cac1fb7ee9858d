"""Anthropic's client, which traces itself. Other tracers often do not make its span their child, so
one call starts two traces. The API's own id ties them.
"""

import hashlib
import re

from pentad.formats.otlp.raw import TRACE_ID_BYTES, RawSpan

RESPONSE_ID = "gen_ai.response.id"
_NAMES = ("anthropic.", "messages.stream", "beta.messages.stream")
_ID = re.compile(r"\b(?:msg|req)_(?:[a-z]+_)?[0-9A-Za-z]{20,}")  # a stand-in's `msg_1` ties nothing
_OPENING = 200  # characters
# A cache gives the same id again, so the two must also end together.
_STRETCH_NS, _APART_NS = 2 * 10**9, 5 * 10**8


def twins_of(raw: RawSpan) -> list[str] | None:
    """Of a root: its trace's id, and then those that stand for its call."""
    sent = raw.attributes
    told = sent.get(RESPONSE_ID)
    if told is None and raw.name.startswith(_NAMES):
        logged = str(sent.get("output.value", ""))[:_OPENING]
        told = sent.get("anthropic.request.id") or logged or raw.status_message
    if type(told) is not str or not (found := _ID.search(told)):
        return None
    stretches = {raw.end_ns // _STRETCH_NS, (raw.end_ns - _APART_NS) // _STRETCH_NS}
    hashed = (hashlib.sha256(f"{found[0]} {each}".encode()) for each in sorted(stretches))
    return [raw.trace_id, *(each.digest()[:TRACE_ID_BYTES].hex() for each in hashed)]
