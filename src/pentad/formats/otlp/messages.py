"""A model's messages in one shape: {role, content, tool_calls, tool_call_id, name}."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from pentad.formats.chat_words import ROLES
from pentad.formats.otlp.values import parsed, text
from pentad.model.case import as_text

Message = dict[str, Any]

_WRITTEN_START = '[{"role":'
_TRANSCRIPT = re.compile("(?:system|System|developer|user|Human): ")
_SPEAKER = re.compile(
    r"^(system|developer|user|assistant|tool|System|Human|AI|Tool): ?", re.MULTILINE
)


def message(
    role: Any,
    content: Any,
    calls: Sequence[Message] = (),
    call_id: Any = None,
    name: Any = None,
) -> Message:
    role = role if type(role) is str and role else text(role or "user")
    found: Message = {"role": ROLES.get(role) or ROLES.get(role.lower(), role)}
    if content is not None:
        found["content"] = text(content)
    if calls:
        found["tool_calls"] = calls
    if call_id:
        found["tool_call_id"] = text(call_id)
    if name:
        found["name"] = text(name)
    return found


def tool_call(call_id: Any, name: Any, arguments: Any) -> Message:
    return {
        "id": text(call_id) if call_id else None,
        "name": text(name) if name else None,
        "arguments": parsed(arguments),
    }


def written(messages: list[Message]) -> str:
    """A span's input: a user's lone message as its text, and a conversation as JSON."""
    if len(messages) == 1 and messages[0]["role"] == "user" and "content" in messages[0]:
        return str(messages[0]["content"])
    return as_text(messages)


def read_back(written_input: str | None) -> list[Message]:
    """The conversation that `written` wrote. Empty for any other text."""
    if not written_input or not written_input.startswith(_WRITTEN_START):
        return []
    found = parsed(written_input)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def transcript(logged: str | None) -> list[Message]:
    """Of a chat that a tracer wrote as lines of `role: text`. Empty for any other text."""
    if not logged or not _TRANSCRIPT.match(logged):
        return []
    _, *pieces = _SPEAKER.split(logged)
    return [message(r, said.strip()) for r, said in zip(pieces[::2], pieces[1::2], strict=True)]


def said(messages: list[Message]) -> str | None:
    contents = [m["content"] for m in messages if "content" in m and m["role"] != "tool"]
    return "\n".join(filter(None, contents)) if contents else None


def last_words(messages: list[Message] | None) -> str | None:
    return messages[-1].get("content") if messages else None


def last_reply(messages: list[Message]) -> str | None:
    """None where the chat ends otherwise: with the user, a call or its result."""
    reply = None
    for each in reversed(messages):
        if each["role"] != "assistant" or "tool_calls" in each:
            break
        if reply := each.get("content", reply):
            break
    return reply


def since_request(messages: list[Message]) -> list[Message]:
    return [*takewhile(lambda each: each.get("role") != "user", reversed(messages))][::-1]


def last_request(messages: list[Message]) -> str | None:
    asked = (each.get("content") for each in reversed(messages) if each.get("role") == "user")
    return next((text(content) for content in asked if content), None)
