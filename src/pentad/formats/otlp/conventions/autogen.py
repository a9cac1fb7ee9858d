"""The spans of AutoGen's runtime, which carry a team's messages from one agent to the next.

Their attributes have names that anyone might use, so they are read on these spans only.
"""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.raw import TRACE_ID_BYTES, RawSpan

_ROUTING = (
    *("messaging.operation", "messaging.destination", "message_context"),
    *("sender_agent_type", "sender_agent_class", "recipient_agent_type"),
)


def is_runtime(raw: RawSpan) -> bool:
    return raw.name.startswith("autogen ") and "messaging.operation" in raw.attributes


def runtime_notes(raw: RawSpan) -> dict[str, Any]:
    """Take from the span's attributes what puts a team's run together."""
    attributes = raw.attributes
    for key in _ROUTING:  # the span's name says as much
        attributes.pop(key, None)
    notes: dict[str, Any] = {"runtime": v.text(attributes.pop("messaging.message.type", ""))}
    if recipient := attributes.pop("recipient_agent_class", None):
        notes["recipient"] = v.text(recipient)
    # Each delivery starts a trace of its own, and links to the span that sent the message.
    for linked in raw.links[:1]:
        if linked != raw.trace_id and len(linked) == 2 * TRACE_ID_BYTES and linked.strip("0"):
            notes["link"] = [raw.trace_id, linked]
    carried = v.parsed(attributes.get("message"))
    if messages := _dumped_messages(carried):
        notes["messages"] = messages
    if messages or carried in ({}, "No Message"):
        del attributes["message"]
    return notes


def _dumped_messages(carried: Any) -> list[dict[str, Any]]:
    if not isinstance(carried, dict):
        return []
    response = carried["response"] if isinstance(carried.get("response"), dict) else {}
    lists = (carried.get("messages"), response.get("inner_messages"))
    found = [item for items in lists if isinstance(items, list) for item in items]
    found += [carried.get("message"), response.get("chat_message")]
    return [
        item
        for item in found
        if isinstance(item, dict) and isinstance(item.get("id"), str) and "source" in item
        if item.get("type") != "ModelClientStreamingChunkEvent"
    ]
