"""GenAI messages that come as a span's events, or as log records that were joined to it."""

from typing import Any

from pentad.formats.otlp.raw import RawSpan
from pentad.formats.otlp.values import parsed

DETAILS = "gen_ai.client.inference.operation.details"  # holds attributes of its span
CHOICE = "gen_ai.choice"
ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# The first conventions' events, each with one attribute of the span.
_HOLD_ATTRIBUTES = (DETAILS, "gen_ai.content.prompt", "gen_ai.content.completion")
READ = frozenset({*_HOLD_ATTRIBUTES, CHOICE, *ROLES})
_ELIDED = "<elided>"  # where capturing is off


def with_events(raw: RawSpan) -> dict[str, Any]:
    """The span's attributes, and those that its events stand for."""
    found: dict[str, Any] = {}
    prompt, reply = [], []
    for name, fields in raw.events:
        if name in _HOLD_ATTRIBUTES:
            found = fields | found
        elif name == CHOICE:
            sent = _body(fields)
            said = _content(sent.get("message", sent.get("content")))
            # A message is empty where it has no text, or none was captured.
            if type(said) is dict and (not said or said.keys() & {"role", "tool_calls", "content"}):
                reply.append({"role": "assistant"} | said)
            else:
                reply.append({"role": "assistant", "content": said})
            reply[-1]["finish_reason"] = sent.get("finish_reason")
        elif name in ROLES:
            sent = _body(fields)
            said = _content(sent.get("content", sent.get("body")))
            whole = said if type(said) is dict and "parts" in said else sent | {"content": said}
            prompt.append(whole | {"role": ROLES[name], "tool_call_id": sent.get("id")})
    if any(each.get("content") or each.get("parts") for each in prompt):
        found.setdefault("gen_ai.input.messages", prompt)
    if reply:
        found.setdefault("gen_ai.output.messages", reply)
    return found | raw.attributes


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    """Some senders write the whole body as JSON text."""
    body = parsed(fields.get("gen_ai.event.content", fields.get("body")))
    return fields | body if type(body) is dict else fields


def _content(sent: Any) -> Any:
    """A span's event can hold only text, so a list of parts is written as JSON."""
    if type(sent) is str and sent.startswith("[{") and type(parts := parsed(sent)) is list:
        keys = {"type", "text", "toolUse", "toolResult", "reasoningContent", "image", "cachePoint"}
        return parts if all(type(p) is dict and not keys.isdisjoint(p) for p in parts) else sent
    return None if sent == _ELIDED else sent
